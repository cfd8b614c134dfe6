import type { Failure } from '../../../shared/model/errors.ts';
import type { MessageRow } from '../../../shared/model/message.ts';
import type { PartProgress, ScanProgress } from '../../../shared/model/search.ts';
import { laneKey } from './lane.ts';
import type { Lane } from './lane.ts';
import type { Run, Tally } from './task.ts';

const MAX_PROBLEMS = 1000;
const RATE_WINDOW_MS = 3000;

export interface LaneProgress extends Omit<PartProgress, 'fraction'> {
  unitsRead: number;
  units: number | null;
  throttled: string | null;
  stale: Failure | null;
}

function fractionOf({ done, units, unitsRead }: LaneProgress): number | null {
  if (done) return 1;
  return units === null ? null : Math.min(0.99, unitsRead / Math.max(1, units));
}

/** The running totals of one scan, across stops and continuations. */
export class Progress {
  readonly problems: MessageRow[] = [];
  matched = 0;
  readonly #tally: Tally = { scanned: 0, ruledOut: 0, undecodable: 0, filterErrors: 0 };
  readonly #lanes = new Map<string, LaneProgress>();
  #recent: { at: number; scanned: number; units: number }[] = [];
  #unitsRead = 0;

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
      stale: null,
    };
    this.#lanes.set(key, lane);
    return lane;
  }

  /** The time that a scan stood still says nothing about its rate. */
  restartClock(): void {
    this.#recent = [];
    this.#mark();
  }

  count(lane: Pick<Lane, 'topic' | 'part'>, run: Run): void {
    const progress = this.of(lane);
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
      throttled: lanes.find(({ throttled }) => throttled)?.throttled ?? null,
      stale: lanes.find(({ stale }) => stale)?.stale ?? null,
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
