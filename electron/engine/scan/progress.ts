import type { Coverage } from '../../../shared/model/coverage.ts';
import type { Failure } from '../../../shared/model/errors.ts';
import type { MessageRow } from '../../../shared/model/message.ts';
import { earlierOffset, laterOffset } from '../../../shared/model/offset.ts';
import type { PartProgress, ScanProgress } from '../../../shared/model/search.ts';
import { withTicks } from '../../async/flow.ts';
import { failedRange, Holes, reasonFor } from './holes.ts';
import { isEmpty, laneKey } from './lane.ts';
import type { Lane } from './lane.ts';
import { OUTAGE_MS } from './patience.ts';
import type { Run, Tally } from './task.ts';

const MAX_PROBLEMS = 1000;
const RATE_WINDOW_MS = 3000;
const REUSE_MS_PER_PART = 0.2;
const WAITING_EVERY_MS = 250;

export interface LaneProgress extends Omit<PartProgress, 'fraction'> {
  unitsRead: number;
  units: number | null;
  throttled: string | null;
  range: Pick<Run, 'from' | 'to'> | null;
}

function fractionOf({ done, units, unitsRead }: LaneProgress): number | null {
  if (done) return 1;
  return units === null ? null : Math.min(0.99, unitsRead / Math.max(1, units));
}

/** The running totals of one scan, across stops and continuations. */
export class Progress {
  readonly problems: MessageRow[] = [];
  readonly holes = new Holes();
  /** How long the scan waits for a part that has gone away. */
  readonly patienceMs: number;
  matched = 0;
  /** See `Coverage.finished`. */
  finished = false;
  /** By lane, why it is waiting for the broker. */
  readonly #waiting = new Map<string, Failure>();
  readonly #tally: Tally = { scanned: 0, ruledOut: 0, undecodable: 0, filterErrors: 0 };
  readonly #lanes = new Map<string, LaneProgress>();
  #recent: { at: number; scanned: number; units: number }[] = [];
  #unitsRead = 0;
  #last: { at: number; snapshot: ScanProgress } | undefined;

  constructor(patienceMs: number = OUTAGE_MS) {
    this.patienceMs = patienceMs;
  }

  get problemsWanted(): number {
    return MAX_PROBLEMS - this.problems.length;
  }

  of({ topic, part }: Pick<Lane, 'topic' | 'part'>): LaneProgress {
    const key = laneKey(topic, part.id);
    const lane = this.#lanes.get(key) ?? {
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
    this.#lanes.set(key, lane);
    return lane;
  }

  /** Takes in a planned lane, with what planning left out of its part. */
  admit(lane: Lane): void {
    if (!isEmpty(lane)) this.of(lane);
    for (const range of lane.omitted ?? []) this.holes.add(range);
  }

  /** Takes in a lane that will be followed from its end. A part that did not answer has no end yet. */
  admitLive(lane: Lane): void {
    const reason = lane.failure === undefined ? undefined : reasonFor(lane.failure);
    if (reason) this.holes.add({ ...failedRange(lane, reason, lane.failure), remedy: undefined });
  }

  waitFor({ topic, part }: Pick<Lane, 'topic' | 'part'>, failure: Failure | null): void {
    if (failure) this.#waiting.set(laneKey(topic, part.id), failure);
    else this.#waiting.delete(laneKey(topic, part.id));
  }

  coverage(): Coverage {
    const ranges = [...this.#lanes.values()].flatMap(({ topic, part, range }) =>
      range ? { topic, part, ...range } : [],
    );
    return { ranges, messages: this.#tally.scanned, holes: this.holes.list(), finished: this.finished };
  }

  /** The time that a scan stood still says nothing about its rate. */
  restartClock(): void {
    this.#recent = [];
    this.#waiting.clear();
    this.#mark();
  }

  count(lane: Pick<Lane, 'topic' | 'part'>, run: Run): void {
    const progress = this.of(lane);
    // After a truncation a live read goes back, over a hole that ends where it stood.
    const [from, to] = [earlierOffset(run.from, run.to), laterOffset(run.from, run.to)];
    const known = progress.range ?? { from, to };
    progress.range = { from: earlierOffset(known.from, from), to: laterOffset(known.to, to) };
    if (run.omitted) this.holes.add({ topic: lane.topic, part: lane.part, from, to, ...run.omitted });
    progress.scanned += run.scanned;
    progress.unitsRead += run.units;
    if (run.times) {
      progress.coveredFrom = Math.min(progress.coveredFrom ?? Infinity, run.times.earliest);
      progress.coveredTo = Math.max(progress.coveredTo ?? -Infinity, run.times.latest);
    }
    this.#unitsRead += run.units;
    for (const name of ['scanned', 'ruledOut', 'undecodable', 'filterErrors'] as const) this.#tally[name] += run[name];
    this.problems.push(...run.problems.slice(0, this.problemsWanted));
  }

  /** A snapshot goes through every part, so one for each batch would cost more than the batch. This may be a moment old. */
  recentSnapshot(): ScanProgress {
    const at = performance.now();
    if (!this.#last || at - this.#last.at >= this.#lanes.size * REUSE_MS_PER_PART) {
      this.#last = { at, snapshot: this.snapshot() };
    }
    return this.#last.snapshot;
  }

  snapshot(): ScanProgress {
    const { messagesPerSecond, unitsPerSecond } = this.#mark();
    const lanes = [...this.#lanes.values()];
    const unfinished = lanes.filter(({ done }) => !done);
    const unitsLeft = unfinished.some(({ units }) => units === null)
      ? null
      : unfinished.reduce((sum, { units, unitsRead }) => sum + Math.max(1, (units ?? 0) - unitsRead), 0);
    return {
      ...this.#tally,
      matched: this.matched,
      messagesPerSecond,
      fraction: unitsLeft === null ? null : 1 - unitsLeft / Math.max(1, unitsLeft + this.#unitsRead),
      secondsLeft: unitsLeft === null || unitsPerSecond === 0 ? null : unitsLeft / unitsPerSecond,
      parts: lanes.map((lane) => {
        const { topic, part, scanned, done, coveredFrom, coveredTo } = lane;
        return { topic, part, scanned, done, coveredFrom, coveredTo, fraction: fractionOf(lane) };
      }),
      throttled: lanes.find(({ throttled, done }) => throttled && !done)?.throttled ?? null,
      stale: this.#waiting.values().next().value ?? null,
      coverage: this.coverage(),
    };
  }

  #mark(): { messagesPerSecond: number; unitsPerSecond: number } {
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
  progress: Progress,
  report: (waiting: ScanProgress) => Report,
  signal: AbortSignal,
): AsyncGenerator<Report, T> {
  const settled = planning.then(
    () => undefined,
    () => undefined,
  );
  const ending = (): AsyncIterator<never> => ({ next: () => settled.then((value) => ({ done: true, value })) });
  for await (const _ of withTicks(ending, WAITING_EVERY_MS, signal)) {
    const snapshot = progress.snapshot();
    if (snapshot.stale) yield report(snapshot);
  }
  return planning;
}
