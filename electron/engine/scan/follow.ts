import { hasCode, isTransient, WeirError } from '../../../shared/model/errors.ts';
import type { Failure } from '../../../shared/model/errors.ts';
import type { Cursor } from '../../../shared/model/message.ts';
import { START } from '../../../shared/model/offset.ts';
import type { Layout, Part } from '../../../shared/model/topic.ts';
import { Notifier, scope, sleep } from '../../async/flow.ts';
import { AsyncQueue } from '../../async/queue.ts';
import { SameTopicGuard } from '../connections/topic-identity.ts';
import { watchLayout } from '../connections/watch-layout.ts';
import type { ScanScope } from './cursors.ts';
import { withheldRanges } from './extents.ts';
import type { RangeReader } from './range-reader.ts';
import { SEALED_END } from './part-range.ts';
import type { PartRange } from './part-range.ts';
import { allHits } from './lines.ts';
import { cursorFrom, rangesBetween } from './plan.ts';
import type { Hit, Run, HitShape } from './task.ts';

const MAX_QUEUED_RUNS = 4;
const AWAIT_RELEASE_MS = 1000;
const CHECK_IDENTITY_MS = 5000;

/** A topic being followed. Both its layout and its cursor move on as it is read. */
export interface Followed {
  scanScope: ScanScope;
  cursor: Cursor;
}

/** Takes over where the ranges of a plan end. */
export function followFromEnd(scanScopes: ScanScope[], partRanges: PartRange[]): Followed[] {
  return scanScopes.map((scanScope) => {
    const own = partRanges.filter(({ topic }) => topic === scanScope.topic);
    return { scanScope, cursor: cursorFrom(own, 'to') };
  });
}

interface ArrivedRun<S extends HitShape> {
  followed: Followed;
  partRange: PartRange;
  /** Absent when the part is sealed and has been read to its end. */
  run?: Run<S>;
}

/** The topic was there when the scan began, so its name is not at fault. */
function asDeletion(error: unknown): unknown {
  if (!hasCode(error, 'TOPIC_NOT_FOUND')) return error;
  return new WeirError(error.code, error.message, {
    hint: 'It was deleted while Weir was following it.',
    cause: error,
  });
}

async function repeat(work: () => Promise<void>, everyMs: number, signal: AbortSignal): Promise<never> {
  for (;;) {
    await sleep(everyMs, signal);
    await work();
  }
}

/** Messages as they arrive, in every part, present and future. A child waits until its parents have been drained. */
export class Follow<S extends HitShape> {
  readonly #reader: RangeReader<S>;
  readonly #topics: Followed[];
  readonly #starts: Cursor[];
  readonly #lostWatches = new Map<Followed, Failure>();

  constructor(reader: RangeReader<S>, topics: Followed[]) {
    this.#reader = reader;
    this.#topics = topics;
    this.#starts = topics.map(({ cursor }) => ({ ...cursor }));
    // What was held back lies ahead of the cursor, and comes when it is released.
    reader.progress.holes.remove(({ reason }) => reason === 'held');
    for (const followed of topics) for (const id of Object.keys(followed.cursor)) this.#noteIfPruned(followed, id);
  }

  get stale(): Failure | null {
    return this.#lostWatches.values().next().value ?? null;
  }

  covered(): PartRange[] {
    return this.#topics
      .flatMap(({ scanScope, cursor }, index) => rangesBetween(scanScope, this.#starts[index] ?? {}, cursor))
      .map((partRange) => ({ ...partRange, fixed: true }));
  }

  /** Like a merge, it can be stopped and run again. */
  async *hits(signal: AbortSignal): AsyncGenerator<Hit<S>[]> {
    using running = scope(signal);
    const arrivals = new AsyncQueue<ArrivedRun<S>>();
    const room = new Notifier();
    running.signal.addEventListener('abort', () => {
      arrivals.fail(running.signal.reason);
      room.notify();
    });
    const deliver = async (arrival: ArrivedRun<S>): Promise<void> => {
      arrivals.push(arrival);
      while (arrivals.size >= MAX_QUEUED_RUNS && !running.signal.aborted) await room.wait();
    };
    this.#reader.progress.restartClock();
    this.#reader.progress.finished = false;
    signal.throwIfAborted();
    for (const followed of this.#topics) {
      const fail = (error: unknown): void => arrivals.fail(asDeletion(error));
      this.#followTopic(followed, deliver, fail, running.signal).catch(fail);
    }
    for await (const { followed, partRange, run } of arrivals) {
      signal.throwIfAborted();
      room.notify();
      followed.cursor[partRange.part.id] = run?.to ?? SEALED_END;
      this.#reader.progress.of(partRange).done = !run;
      if (!run) continue;
      this.#reader.progress.count(partRange, run);
      const hits = allHits(run);
      this.#reader.progress.matched += hits.length;
      yield hits;
    }
  }

  #noteIfPruned({ scanScope: { topic, layout }, cursor }: Followed, id: string): void {
    const from = cursor[id] ?? START;
    if (from === SEALED_END || layout.parts.some((part) => part.id === id)) return;
    const cause = 'The broker has pruned it, with any message that was written after that.';
    this.#reader.progress.holes.add({ topic, part: { id }, from, to: null, reason: 'removed', cause });
  }

  async #followTopic(
    followed: Followed,
    deliver: (arrival: ArrivedRun<S>) => Promise<void>,
    fail: (error: unknown) => void,
    signal: AbortSignal,
  ): Promise<void> {
    const { topic } = followed.scanScope;
    const { holes } = this.#reader.progress;
    const guard = new SameTopicGuard(topic.summary.name, followed.scanScope.identity);
    const checkIdentity = async (): Promise<void> => {
      try {
        guard.check(await this.#reader.scanContext.connection.topics.identityOf(topic.summary.name, signal));
      } catch (error) {
        // The reads wait out an outage and report it.
        if (!isTransient(error)) throw error;
      }
    };
    const started = new Map<string, { seal(): void; drained: Promise<unknown> }>();

    const followPart = async (part: Part, sealing: AbortSignal): Promise<void> => {
      const partRange: PartRange = {
        topic,
        part,
        from: followed.cursor[part.id] ?? START,
        to: SEALED_END,
        fixed: true,
        followed: true,
      };
      if (partRange.from === SEALED_END) {
        if (part.state === 'sealed') return;
        // The part did not answer when the scan was planned, so it is followed from when it does.
        partRange.from = followed.cursor[part.id] = (await this.#reader.extentOf(partRange, signal)).end;
        this.#starts[this.#topics.indexOf(followed)]![part.id] = partRange.from;
      }
      const pass = async (runs: AsyncIterable<Run<S>>): Promise<void> => {
        for await (const run of runs) {
          // Where offsets never repeat, a new topic shows only as a gap before its first message.
          if (run.omitted) await checkIdentity();
          partRange.from = run.to;
          await deliver({ followed, partRange, run });
        }
      };
      this.#reader.progress.of(partRange);
      await pass(this.#reader.live({ ...partRange }, sealing)).catch((error: unknown) => {
        if (!sealing.aborted) throw error;
      });
      // A transaction can outlast the part that it wrote to, and the part's children must wait for what it holds.
      for (let isHeld = false; ; await sleep(AWAIT_RELEASE_MS, signal)) {
        const extent = await this.#reader.extentOf(partRange, signal);
        await pass(this.#reader.forward({ ...partRange, part: { ...part, state: 'sealed' }, to: extent.end }, signal));
        if (!extent.withheld) break;
        if (!isHeld) for (const range of withheldRanges(partRange, extent)) holes.add({ ...range, isAwaited: true });
        isHeld = true;
      }
      holes.remove((range) => range.isAwaited === true && range.topic === topic && range.part.id === part.id);
      this.#noteIfPruned(followed, part.id);
      await deliver({ followed, partRange });
    };

    const adopt = (layout: Layout): void => {
      const included = followed.scanScope.includes(layout);
      for (const part of layout.parts) {
        if (started.has(part.id)) continue;
        const sealing = scope(signal);
        const parents = Promise.all(part.parents.map(async (id) => started.get(id)?.drained));
        const drained = parents.then(() => (included(part) ? followPart(part, sealing.signal) : undefined));
        drained.catch(fail);
        started.set(part.id, { seal: () => sealing.abort(), drained });
      }
      const active = new Set(layout.parts.filter(({ state }) => state === 'active').map(({ id }) => id));
      for (const [id, part] of started) if (!active.has(id)) part.seal();
      followed.scanScope = { ...followed.scanScope, layout };
    };

    this.#lostWatches.delete(followed);
    adopt(followed.scanScope.layout);
    // The reads of such a topic do not notice a successor that has no messages yet, or lacks their part.
    if (topic.identify) repeat(checkIdentity, CHECK_IDENTITY_MS, signal).catch(fail);
    for await (const event of watchLayout(topic, signal, guard)) {
      if ('stale' in event) {
        this.#lostWatches.set(followed, event.stale);
      } else {
        this.#lostWatches.delete(followed);
        adopt(event.current);
      }
    }
  }
}
