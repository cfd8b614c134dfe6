import { hasCode, isTransient, toFailure } from '../../../shared/model/errors.ts';
import type { Diagnosis } from '../../../shared/model/finding.ts';
import type { Watched } from '../../../shared/model/topic.ts';
import { Notifier, scope } from '../../async/flow.ts';
import { Log } from '../../log/log.ts';
import type { Connection } from '../connections/connection.ts';
import type { TopicHealth } from './topic-health.ts';
import { ClusterSampler } from './cluster-sampler.ts';
import type { FindingsContext } from './observe-contents.ts';

const log = new Log('findings');

const PACE = {
  patienceMs: 30_000,
  roundMs: 5000,
  /** Between the rounds of the first sweep. */
  firstSweepMs: 250,
  quietMs: 15_000,
  listMs: 30_000,
  /** A topic's messages are read only once it has been open for this long. */
  readAfterMs: 10_000,
  readEveryMs: 120_000,
  mostRestMs: 120_000,
};
/** After a round, the monitor waits this many times as long as the round took. */
const REST_PER_WORK = { firstSweep: 2, later: 5 };

export function restAfter(workMs: number, isBehind: boolean): number {
  const [leastMs, perWork] = isBehind
    ? [PACE.firstSweepMs, REST_PER_WORK.firstSweep]
    : [PACE.roundMs, REST_PER_WORK.later];
  return Math.min(PACE.mostRestMs, Math.max(leastMs, workMs * perWork));
}

export function restAfterFailures(count: number): number {
  return Math.min(PACE.mostRestMs / 4, 1000 * 2 ** (count - 1));
}

/** Samples one connection's topics in rounds, for as long as anyone watches. */
export class Monitor {
  readonly #scanContext: FindingsContext;
  readonly #sampler: ClusterSampler;
  readonly #changed = new Notifier();
  #listedAt = 0;
  #restUntil = 0;
  #failures = 0;
  /** Rises with each change that watchers must report, so that one which was busy does not miss the notification. */
  #revision = 0;

  constructor(scanContext: FindingsContext) {
    this.#scanContext = scanContext;
    this.#sampler = new ClusterSampler({ ...scanContext, isBackground: true }, PACE.patienceMs);
  }

  get #isBehind(): boolean {
    return this.#listedAt === 0 || [...this.#sampler.healthByTopic.values()].some(({ dueSince }) => dueSince === 0);
  }

  /** Has the watchers report again, as after a mute. */
  readonly announce = (): void => {
    this.#revision++;
    this.#changed.notify();
  };

  async refresh(topic: string | undefined, read: boolean, signal: AbortSignal): Promise<void> {
    const sampler = this.#sampler;
    if (topic === undefined) this.#listedAt = 0;
    for (const topicHealth of topic === undefined
      ? sampler.healthByTopic.values()
      : [await sampler.open(topic, signal)]) {
      topicHealth.dueSince = 0;
      if (read) sampler.toRead.add(topicHealth);
    }
    this.#restUntil = 0;
    this.announce();
  }

  async *watch(topic: string | undefined, sweep: boolean, parent: AbortSignal): AsyncGenerator<Watched<Diagnosis>> {
    using watching = scope(parent);
    const { signal } = watching;
    const readFrom = Date.now() + PACE.readAfterMs;
    let reading: Promise<void> | undefined;
    // The open topic is examined at once. The others keep their schedule, however often the operator changes topic.
    for (let isFirst = true; ; isFirst = false) {
      const revision = this.#revision;
      const isDue = Date.now() >= this.#restUntil || (isFirst && sweep && this.#isBehind);
      try {
        if (isDue || isFirst) {
          const focus = await this.#round(topic, sweep && isDue, signal);
          reading ??= this.#read(Date.now() >= readFrom ? focus : undefined, signal)
            .catch(log.drop('Could not read the topics that were asked for'))
            .finally(() => (reading = undefined));
        }
        if (this.#failures === 0) yield { current: await this.#sampler.report() };
      } catch (error) {
        if (signal.aborted || !isTransient(error)) throw error;
        this.#restUntil = Date.now() + restAfterFailures(++this.#failures);
        yield { stale: toFailure(error) };
      }
      if (revision === this.#revision)
        await this.#changed.waitAtMost(Math.max(0, this.#restUntil - Date.now()) + 1, signal);
    }
  }

  async #round(topic: string | undefined, sweep: boolean, signal: AbortSignal): Promise<TopicHealth | undefined> {
    const [sampler, began, revision] = [this.#sampler, Date.now(), this.#revision];
    await this.#scanContext.connection.adapter.connect(signal);
    const unlessUnknown = (error: unknown): undefined => {
      if (isTransient(error) || hasCode(error, 'CANCELLED')) throw error;
    };
    const focus = topic === undefined ? undefined : await sampler.open(topic, signal).catch(unlessUnknown);
    if (sweep && began - this.#listedAt >= PACE.listMs) {
      await sampler.list(undefined, focus, signal);
      this.#listedAt = Date.now();
    }
    const due = [...(focus ? [focus] : []), ...(sweep ? sampler.due(PACE.roundMs / 2, PACE.quietMs) : [])];
    await sampler.examine(due, (topicHealth) => topicHealth === focus, signal);
    this.#failures = 0;
    const isBehind = sweep && this.#isBehind;
    // A refresh that was requested during this round needs another round soon.
    const isAskedAgain = revision !== this.#revision && this.#restUntil === 0;
    const until = Date.now() + restAfter(Date.now() - began, isBehind || isAskedAgain);
    if (sweep || this.#restUntil <= began) this.#restUntil = until;
    return focus;
  }

  async #read(focus: TopicHealth | undefined, signal: AbortSignal): Promise<void> {
    const onRead = (): void => {
      if (this.#sampler.toRead.size === 0) this.#restUntil = 0;
      this.announce();
    };
    await this.#sampler.readRequested(signal, onRead);
    if (!focus || focus.isGone || Date.now() - (focus.readAt ?? 0) < PACE.readEveryMs) return;
    await focus.read(false, signal);
    onRead();
  }
}

/** One monitor for each open connection, which all sessions share. */
export class Monitors {
  readonly #byConnection = new WeakMap<Connection, Monitor>();

  of(scanContext: FindingsContext): Monitor {
    const monitor = this.#byConnection.get(scanContext.connection) ?? new Monitor(scanContext);
    this.#byConnection.set(scanContext.connection, monitor);
    return monitor;
  }
}
