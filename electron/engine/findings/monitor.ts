import { hasCode, isTransient, toFailure } from '../../../shared/model/errors.ts';
import type { Diagnosis } from '../../../shared/model/finding.ts';
import type { Watched } from '../../../shared/model/topic.ts';
import { Bell, scope } from '../../async/flow.ts';
import type { Connection } from '../connections/connection.ts';
import type { Dossier } from './dossier.ts';
import { Examiner } from './examiner.ts';
import type { Bench } from './observe-contents.ts';

const PACE = {
  patienceMs: 30_000,
  roundMs: 5000,
  /** Between the rounds of the first sweep. */
  firstSweepMs: 250,
  quietMs: 15_000,
  listMs: 30_000,
  /** A topic that is only passed through is not read. */
  readAfterMs: 10_000,
  readEveryMs: 120_000,
  mostRestMs: 120_000,
};
/** A slow round earns the broker this many times as long a rest. */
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

/** The endless watch of one connection. */
export class Monitor {
  readonly #bench: Bench;
  readonly #examiner: Examiner;
  readonly #changed = new Bell();
  #listedAt = 0;
  #restUntil = 0;
  #failures = 0;
  /** Rises with whatever a watcher must hear of, even one that was busy when the bell rang. */
  #revision = 0;

  constructor(bench: Bench) {
    this.#bench = bench;
    this.#examiner = new Examiner(bench, PACE.patienceMs);
  }

  get #isBehind(): boolean {
    return this.#listedAt === 0 || [...this.#examiner.dossiers.values()].some(({ dueSince }) => dueSince === 0);
  }

  /** Has the watchers report again, as after a mute. */
  readonly announce = (): void => {
    this.#revision++;
    this.#changed.ring();
  };

  async refresh(topic: string | undefined, read: boolean, signal: AbortSignal): Promise<void> {
    const examiner = this.#examiner;
    if (topic === undefined) this.#listedAt = 0;
    for (const dossier of topic === undefined ? examiner.dossiers.values() : [await examiner.open(topic, signal)]) {
      dossier.dueSince = 0;
      if (read) examiner.toRead.add(dossier);
    }
    this.#restUntil = 0;
    this.announce();
  }

  async *watch(topic: string | undefined, sweep: boolean, parent: AbortSignal): AsyncGenerator<Watched<Diagnosis>> {
    using watching = scope(parent);
    const { signal } = watching;
    const readFrom = Date.now() + PACE.readAfterMs;
    let reading: Promise<void> | undefined;
    // The open topic gets its first look at once. The others keep their pace, however often the operator moves.
    for (let isFirst = true; ; isFirst = false) {
      const revision = this.#revision;
      const isDue = Date.now() >= this.#restUntil || (isFirst && sweep && this.#isBehind);
      try {
        if (isDue || isFirst) {
          const focus = await this.#round(topic, sweep && isDue, signal);
          reading ??= this.#read(Date.now() >= readFrom ? focus : undefined, signal)
            .catch(() => undefined)
            .finally(() => (reading = undefined));
        }
        if (this.#failures === 0) yield { current: await this.#examiner.report() };
      } catch (error) {
        if (signal.aborted || !isTransient(error)) throw error;
        this.#restUntil = Date.now() + restAfterFailures(++this.#failures);
        yield { stale: toFailure(error) };
      }
      if (revision === this.#revision)
        await this.#changed.waitAtMost(Math.max(0, this.#restUntil - Date.now()) + 1, signal);
    }
  }

  async #round(topic: string | undefined, sweep: boolean, signal: AbortSignal): Promise<Dossier | undefined> {
    const [examiner, began, revision] = [this.#examiner, Date.now(), this.#revision];
    await this.#bench.connection.adapter.connect(signal);
    const unlessUnknown = (error: unknown): undefined => {
      if (isTransient(error) || hasCode(error, 'CANCELLED')) throw error;
    };
    const focus = topic === undefined ? undefined : await examiner.open(topic, signal).catch(unlessUnknown);
    if (sweep && began - this.#listedAt >= PACE.listMs) {
      await examiner.list(undefined, focus, signal);
      this.#listedAt = Date.now();
    }
    const due = [...(focus ? [focus] : []), ...(sweep ? examiner.due(PACE.roundMs / 2, PACE.quietMs) : [])];
    await examiner.examine(due, (dossier) => dossier === focus, signal);
    this.#failures = 0;
    const isBehind = sweep && this.#isBehind;
    // A request that came during the round may have been too late for it.
    const isAskedAgain = revision !== this.#revision && this.#restUntil === 0;
    const until = Date.now() + restAfter(Date.now() - began, isBehind || isAskedAgain);
    if (sweep || this.#restUntil <= began) this.#restUntil = until;
    return focus;
  }

  async #read(focus: Dossier | undefined, signal: AbortSignal): Promise<void> {
    const onRead = (): void => {
      if (this.#examiner.toRead.size === 0) this.#restUntil = 0;
      this.announce();
    };
    await this.#examiner.readRequested(signal, onRead);
    if (!focus || focus.isGone || Date.now() - (focus.readAt ?? 0) < PACE.readEveryMs) return;
    await focus.read(false, signal);
    onRead();
  }
}

const monitors = new WeakMap<Connection, Monitor>();

export function monitorOf(bench: Bench): Monitor {
  const monitor = monitors.get(bench.connection) ?? new Monitor(bench);
  monitors.set(bench.connection, monitor);
  return monitor;
}
