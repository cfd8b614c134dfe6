import { addUnsearched } from '../../../shared/model/coverage.ts';
import type { Coverage, Unsearched } from '../../../shared/model/coverage.ts';
import type { Failure } from '../../../shared/model/errors.ts';
import type { MessageRow } from '../../../shared/model/message.ts';
import { earlierOffset, laterOffset } from '../../../shared/model/offset.ts';
import type { PartProgress, ScanProgress } from '../../../shared/model/search.ts';
import { withTicks } from '../../async/flow.ts';
import { failedRange, Holes, reasonFor } from './holes.ts';
import { isEmpty, partKey } from './part-range.ts';
import type { PartRange } from './part-range.ts';
import { OUTAGE_MS } from './retry-budget.ts';
import type { Run, ScanCounts } from './task.ts';

const MAX_PROBLEMS = 1000;
const RATE_WINDOW_MS = 3000;
const REUSE_MS_PER_PART = 0.2;
const WAITING_EVERY_MS = 250;

export interface RangeProgress extends Omit<PartProgress, 'fraction'> {
  unitsRead: number;
  units: number | null;
  throttled: string | null;
  range: Pick<Run, 'from' | 'to'> | null;
}

function fractionOf({ done, units, unitsRead }: RangeProgress): number | null {
  if (done) return 1;
  return units === null ? null : Math.min(0.99, unitsRead / Math.max(1, units));
}

/** The running totals of one scan, across stops and continuations. */
export class ProgressTracker {
  readonly problems: MessageRow[] = [];
  readonly holes = new Holes();
  /** How long the scan waits for a part that has gone away. */
  readonly retryForMs: number;
  matched = 0;
  /** See `Coverage.finished`. */
  finished = false;
  /** By range, why it is waiting for the broker. */
  readonly #waiting = new Map<string, Failure>();
  readonly #tally: ScanCounts = { scanned: 0, ruledOut: 0, undecodable: 0, filterErrors: 0 };
  readonly #byPart = new Map<string, RangeProgress>();
  #recent: { at: number; scanned: number; units: number }[] = [];
  #unitsRead = 0;
  #unsearched: Unsearched | undefined;
  #last: { at: number; snapshot: ScanProgress } | undefined;

  constructor(retryForMs: number = OUTAGE_MS) {
    this.retryForMs = retryForMs;
  }

  get problemsWanted(): number {
    return MAX_PROBLEMS - this.problems.length;
  }

  of({ topic, part }: Pick<PartRange, 'topic' | 'part'>): RangeProgress {
    const key = partKey(topic, part.id);
    const progress = this.#byPart.get(key) ?? {
      topic: topic.summary.name,
      part: part.id,
      scanned: 0,
      done: false,
      coveredFrom: null,
      coveredTo: null,
      unitsRead: 0,
      units: null,
      throttled: null,
      range: null,
    };
    this.#byPart.set(key, progress);
    return progress;
  }

  /** Registers a planned range, and the holes that planning found in its part. */
  admit(partRange: PartRange): void {
    if (!isEmpty(partRange)) this.of(partRange);
    for (const range of partRange.omitted ?? []) this.holes.add(range);
  }

  /** Registers a range that will be followed from its end. A part that did not answer becomes a hole. */
  admitLive(partRange: PartRange): void {
    const reason = partRange.failure === undefined ? undefined : reasonFor(partRange.failure);
    if (reason) this.holes.add({ ...failedRange(partRange, reason, partRange.failure), remedy: undefined });
  }

  waitFor({ topic, part }: Pick<PartRange, 'topic' | 'part'>, failure: Failure | null): void {
    if (failure) this.#waiting.set(partKey(topic, part.id), failure);
    else this.#waiting.delete(partKey(topic, part.id));
  }

  coverage(): Coverage {
    const ranges = [...this.#byPart.values()].flatMap(({ topic, part, range }) =>
      range ? { topic, part, ...range } : [],
    );
    const unsearched = this.#unsearched && { unsearched: this.#unsearched };
    return { ranges, messages: this.#tally.scanned, holes: this.holes.list(), ...unsearched, finished: this.finished };
  }

  /** The time that a scan stood still says nothing about its rate. */
  restartClock(): void {
    this.#recent = [];
    this.#waiting.clear();
    this.#sampleRates();
  }

  count(partRange: Pick<PartRange, 'topic' | 'part'>, run: Run): void {
    const progress = this.of(partRange);
    // After a log is truncated, a live read moves backward, so a run's `to` can be before its `from`.
    const [from, to] = [earlierOffset(run.from, run.to), laterOffset(run.from, run.to)];
    const known = progress.range ?? { from, to };
    progress.range = { from: earlierOffset(known.from, from), to: laterOffset(known.to, to) };
    if (run.omitted) this.holes.add({ topic: partRange.topic, part: partRange.part, from, to, ...run.omitted });
    progress.scanned += run.scanned;
    progress.unitsRead += run.units;
    if (run.times) {
      progress.coveredFrom = Math.min(progress.coveredFrom ?? Infinity, run.times.earliest);
      progress.coveredTo = Math.max(progress.coveredTo ?? -Infinity, run.times.latest);
    }
    this.#unitsRead += run.units;
    for (const name of ['scanned', 'ruledOut', 'undecodable', 'filterErrors'] as const) this.#tally[name] += run[name];
    if (run.unsearched) this.#unsearched = addUnsearched(this.#unsearched, run.unsearched);
    this.problems.push(...run.problems.slice(0, this.problemsWanted));
  }

  /** A snapshot goes through every part, so one for each batch would cost more than the batch. This may be a moment old. */
  recentSnapshot(): ScanProgress {
    const at = performance.now();
    if (!this.#last || at - this.#last.at >= this.#byPart.size * REUSE_MS_PER_PART) {
      this.#last = { at, snapshot: this.snapshot() };
    }
    return this.#last.snapshot;
  }

  snapshot(): ScanProgress {
    const { messagesPerSecond, unitsPerSecond } = this.#sampleRates();
    const ranges = [...this.#byPart.values()];
    const unfinished = ranges.filter(({ done }) => !done);
    const unitsLeft = unfinished.some(({ units }) => units === null)
      ? null
      : unfinished.reduce((sum, { units, unitsRead }) => sum + Math.max(1, (units ?? 0) - unitsRead), 0);
    return {
      ...this.#tally,
      matched: this.matched,
      messagesPerSecond,
      fraction: unitsLeft === null ? null : 1 - unitsLeft / Math.max(1, unitsLeft + this.#unitsRead),
      secondsLeft: unitsLeft === null || unitsPerSecond === 0 ? null : unitsLeft / unitsPerSecond,
      parts: ranges.map((range) => {
        const { topic, part, scanned, done, coveredFrom, coveredTo } = range;
        return { topic, part, scanned, done, coveredFrom, coveredTo, fraction: fractionOf(range) };
      }),
      throttled: ranges.find(({ throttled, done }) => throttled && !done)?.throttled ?? null,
      stale: this.#waiting.values().next().value ?? null,
      coverage: this.coverage(),
    };
  }

  #sampleRates(): { messagesPerSecond: number; unitsPerSecond: number } {
    const now = { at: performance.now(), scanned: this.#tally.scanned, units: this.#unitsRead };
    this.#recent.push(now);
    while (this.#recent[1] && this.#recent[1].at < now.at - RATE_WINDOW_MS) this.#recent.shift();
    const then = this.#recent[0] ?? now;
    const seconds = Math.max(0.001, (now.at - then.at) / 1000);
    return {
      messagesPerSecond: Math.round((now.scanned - then.scanned) / seconds),
      unitsPerSecond: (now.units - then.units) / seconds,
    };
  }
}

/** Awaits a plan, and meanwhile yields a report whenever the plan is waiting for a broker. */
export async function* whileWaiting<T, Report>(
  planning: Promise<T>,
  progress: ProgressTracker,
  report: (waiting: ScanProgress) => Report,
  signal: AbortSignal,
): AsyncGenerator<Report, T> {
  const settled = planning.then(
    () => undefined,
    // The failure is thrown below, where `planning` is awaited.
    () => undefined,
  );
  const ending = (): AsyncIterator<never> => ({ next: () => settled.then((value) => ({ done: true, value })) });
  for await (const _ of withTicks(ending, WAITING_EVERY_MS, signal)) {
    const snapshot = progress.snapshot();
    if (snapshot.stale) yield report(snapshot);
  }
  return planning;
}
