import { setMaxListeners } from 'node:events';
import { WeirError } from '../../../shared/model/errors.ts';
import { sleep } from '../../async/flow.ts';
import { Log } from '../../log/log.ts';
import { leadershipOf } from './client/cluster-info.ts';
import type { JetStreamApi, StreamInfo } from './client/stream.ts';

const log = new Log('nats');

const SAMPLE_MS = 1000;
const SETTLED_SAMPLES = 3;
/** Two of the leader's heartbeats. */
const IN_CONTACT_NS = 2e9;

/** It can commit, and is either idle or applies messages as they come. So it is not sitting on any. */
function holdsNothing(before: StreamInfo, { cluster, state, ts }: StreamInfo): boolean {
  const replicas = cluster?.replicas ?? [];
  const inContact = replicas.filter(({ current, active = 0 }) => current && active > 0 && active < IN_CONTACT_NS);
  const hasQuorum = 2 * (1 + inContact.length) > 1 + replicas.length;
  const keepsUp =
    state.last_seq === before.state.last_seq || Date.parse(ts ?? '') - Date.parse(state.last_ts) < SAMPLE_MS;
  return hasQuorum && keepsUp && leadershipOf(cluster) === leadershipOf(before.cluster);
}

/**
 * A leader that steps down answers none of the sends that it had. An election alone does not show that a send is lost,
 * since the new leader may have it and be slow. So this waits until that leader has settled and still confirms nothing.
 */
export class ElectionWatch {
  readonly #stream: Pick<JetStreamApi, 'name' | 'info'>;
  readonly #leadership: string;
  readonly #lost = new AbortController();
  #idle: AbortController | undefined;
  #waiting = 0;
  /** Counts each send and each reply. */
  #events = 0;
  /** What the stream has told since the last event, for as long as it held nothing. */
  #samples: StreamInfo[] = [];

  constructor(stream: Pick<JetStreamApi, 'name' | 'info'>, { cluster }: StreamInfo) {
    this.#stream = stream;
    this.#leadership = leadershipOf(cluster);
    setMaxListeners(0, this.#lost.signal);
  }

  /** The sends that were waiting are in the stream by now, or never will be. */
  get hasLostSends(): boolean {
    return this.#lost.signal.aborted;
  }

  /** The signal that `send` gets aborts with TIMEOUT once no receipt will come. */
  async during<T>(send: (signal: AbortSignal) => Promise<T>): Promise<T> {
    this.#noteEvent();
    if (this.#waiting++ === 0) {
      // It ends only by being aborted.
      this.#watch((this.#idle = new AbortController()).signal).catch(() => undefined);
    }
    try {
      return await send(this.#lost.signal);
    } finally {
      this.#noteEvent();
      if (--this.#waiting === 0) this.#idle?.abort();
    }
  }

  #noteEvent(): void {
    this.#events++;
    this.#samples.length = 0;
  }

  async #watch(signal: AbortSignal): Promise<void> {
    for (;;) {
      const events = this.#events;
      await sleep(SAMPLE_MS, signal);
      if (events !== this.#events) continue;
      // A request that falls into an election gets no answer. One that is slow shows a leader that has not settled.
      const info = await this.#stream
        .info(AbortSignal.any([signal, AbortSignal.timeout(SAMPLE_MS)]))
        .catch(log.drop('Could not ask who leads a stream that confirms nothing'));
      if (events === this.#events) this.#judge(info);
    }
  }

  #judge(info: StreamInfo | undefined): void {
    const isNewLeader = info !== undefined && leadershipOf(info.cluster) !== this.#leadership;
    if (isNewLeader && holdsNothing(this.#samples.at(-1) ?? info, info)) this.#samples.push(info);
    else this.#samples.length = 0;
    if (this.#samples.length < SETTLED_SAMPLES) return;
    const cause = `The leader of ${this.#stream.name} changed before it confirmed the message.`;
    this.#lost.abort(new WeirError('TIMEOUT', cause));
  }
}
