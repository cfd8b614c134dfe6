import type { ParsedInputOf } from '../../../shared/contract/api.ts';
import type { Coverage } from '../../../shared/model/coverage.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import type { HeadCounts, HeadsStatus } from '../../../shared/model/keys.ts';
import { withTicks } from '../../async/flow.ts';
import type { ScanScope } from '../scan/cursors.ts';
import { Follow, followFromEnd } from '../scan/follow.ts';
import type { Followed } from '../scan/follow.ts';
import { RangeReader } from '../scan/range-reader.ts';
import type { ScanContext } from '../scan/context.ts';
import { Merge } from '../scan/merge.ts';
import { planRange } from '../scan/plan.ts';
import { ProgressTracker, whileWaiting } from '../scan/progress.ts';
import type { Hit, Run } from '../scan/task.ts';
import { Decodings } from '../scan/schemas/decodings.ts';
import type { HeadTable, Spill } from './head-table.ts';
import { RecentHeads } from './recent-heads.ts';
import type { BlockHeads } from './recent-heads.ts';
import { caveatsOf, checkPastIsKnown, indexOf, resolveHeadScope } from './head-scope.ts';

const STATUS_EVERY_MS = 200;
const SPILLS_IN_FLIGHT = 4;
/** Bringing the table up to date for a watcher may take this share of the time at most. */
const FLUSH_SHARE = 0.25;

type HeadScanInput = ParsedInputOf<'heads.watch'>;

export interface HeadScanUpdate {
  status: HeadsStatus;
  /** While following: the keys that have just changed. */
  changed: string[];
}

/** Folds a topic into a table of heads. */
export class HeadScan {
  readonly #scanContext: ScanContext;
  readonly #table: HeadTable;
  readonly #source: HeadScanInput;
  readonly #decodings: Decodings;
  readonly #recent = new RecentHeads();
  readonly #depths = new Map<string, number>();
  readonly #spills: Promise<void>[] = [];
  #current: Pick<Followed, 'scanScope'> | undefined;
  readonly #progress = new ProgressTracker();
  #counts: HeadCounts = { keys: 0, deleted: 0, resurrecting: 0 };
  #caveats: string[] = [];
  #revision = 0;
  #keyless = 0;
  #hidden = 0;
  #isIndexed = false;
  /** The table has all that was there when the scan began, holes aside. */
  #isFilled = false;

  constructor(scanContext: ScanContext, table: HeadTable, source: HeadScanInput) {
    this.#scanContext = scanContext;
    this.#table = table;
    this.#source = source;
    this.#decodings = new Decodings(scanContext.connection.notes);
  }

  coverage(): Coverage {
    return { ...this.#progress.coverage(), finished: this.#isFilled };
  }

  status(state: HeadsStatus['state']): HeadsStatus {
    const amount = (count: number): string => `${count.toLocaleString('en')} ${count === 1 ? 'message' : 'messages'}`;
    const caveats = [
      ...this.#caveats,
      ...(this.#hidden > 0
        ? [`The keys of ${amount(this.#hidden)} are encrypted or damaged, so a newer version may be among them.`]
        : []),
      ...(this.#keyless > 0 ? [`Left out: ${amount(this.#keyless)} without a key.`] : []),
    ];
    return {
      state,
      failure: null,
      ...this.#counts,
      progress: { ...this.#progress.snapshot(), coverage: this.coverage() },
      revision: this.#revision,
      caveats,
      countsVersions: !this.#isIndexed,
    };
  }

  /**
   * Fills the table. With `watched`, it is flushed regularly on the way. It is complete once the state is no longer
   * `reading`.
   */
  async *run(watched: boolean, signal: AbortSignal): AsyncGenerator<HeadScanUpdate> {
    const { topic, at, exact, follow, fullSpeed } = this.#source;
    if (follow && at !== undefined) {
      throw new WeirError('INVALID_INPUT', 'Keys as they were at one moment cannot follow the topic.', {
        remedy: { kind: 'leaveOut', which: 'one', options: ['at', 'follow'] },
      });
    }
    const scanScope = await resolveHeadScope(this.#scanContext, topic, undefined, signal, at);
    const index = indexOf(scanScope);
    checkPastIsKnown(index, at);
    this.#isIndexed = index !== undefined;
    this.#current = { scanScope };
    const progress = this.#progress;
    const plan = yield* whileWaiting(
      planRange(this.#scanContext, [scanScope], { to: at, exact }, signal, { progress }),
      progress,
      (): HeadScanUpdate => ({ status: this.status('reading'), changed: [] }),
      signal,
    );
    this.#caveats = await caveatsOf(scanScope, signal);
    const reader = new RangeReader(
      this.#scanContext,
      { criteria: {}, notAfter: plan.notAfter, shape: 'fold' },
      { fullSpeed, reportsHoles: true, progress },
    );

    const merge = new Merge(reader, plan.partRanges, 'forward');
    let [reportAt, flushAt] = [0, Date.now() + STATUS_EVERY_MS];
    for await (const hits of withTicks((reading) => merge.hits(reading, { estimate: true }), STATUS_EVERY_MS, signal)) {
      await this.#add(hits ?? [], signal);
      if (watched && Date.now() >= flushAt) {
        const began = Date.now();
        await this.#flush(signal);
        flushAt = began + Math.max(STATUS_EVERY_MS, (Date.now() - began) / FLUSH_SHARE);
      }
      if (Date.now() < reportAt) continue;
      reportAt = Date.now() + STATUS_EVERY_MS;
      yield { status: this.status('reading'), changed: [] };
    }
    await this.#flush(signal);
    this.#isFilled = true;
    yield { status: this.status(follow ? 'following' : 'complete'), changed: [] };
    if (!follow) return;

    const followed = followFromEnd([scanScope], plan.partRanges);
    this.#current = followed[0];
    const tail = new Follow(reader, followed);
    const changed = new Set<string>();
    for await (const hits of withTicks((reading) => tail.hits(reading), STATUS_EVERY_MS, signal)) {
      for (const { message } of hits ?? []) for (const key of message.keys) changed.add(key);
      await this.#add(hits ?? [], signal);
      if (hits && Date.now() < reportAt) continue;
      await this.#flush(signal);
      reportAt = Date.now() + STATUS_EVERY_MS;
      const status = this.status('following');
      status.progress.stale ??= tail.stale;
      yield { status, changed: [...changed] };
      changed.clear();
    }
  }

  async #add(hits: Hit<'fold'>[], signal: AbortSignal): Promise<void> {
    for (const { message: fold } of hits) {
      this.#keyless += fold.keyless;
      this.#hidden += fold.hidden;
      this.#recent.add(fold, this.#depthOf(fold.part));
    }
    while (this.#recent.isFull) await this.#spillOldest(signal);
  }

  async #flush(signal: AbortSignal): Promise<void> {
    while (await this.#spillOldest(signal));
    await Promise.all(this.#spills.splice(0));
  }

  /**
   * Moves the oldest held block's heads to the table. Blocks are decoded in parallel, but are stored in the order in
   * which they were read.
   */
  async #spillOldest(signal: AbortSignal): Promise<boolean> {
    const blockHeads = this.#recent.takeOldest();
    if (!blockHeads || !this.#current) return false;
    const stored = Promise.all([this.#decode(blockHeads, this.#current.scanScope, signal), this.#spills.at(-1)]).then(
      async ([spill]) => {
        this.#counts = await this.#table.call('put', spill);
        this.#revision++;
      },
    );
    // It is awaited through `#spills`, but can fail before that.
    stored.catch(() => undefined);
    this.#spills.push(stored);
    if (this.#spills.length >= SPILLS_IN_FLIGHT) await this.#spills.shift();
    return true;
  }

  async #decode(
    { fold: { block, part }, keys, versions, ordinals, shadowed }: BlockHeads,
    scanScope: ScanScope,
    signal: AbortSignal,
  ): Promise<Spill> {
    const { topic } = scanScope;
    const task = {
      blockFormat: topic.blockFormat,
      block,
      topic: topic.summary.name,
      part,
      selection: { criteria: {}, shape: 'picked' as const, picks: ordinals },
      ...(await this.#decodings.for(topic, block.schemaVersions)),
      thoroughMessages: 0,
      problemsWanted: 0,
    };
    const { hits } = (await this.#scanContext.pool.filterBlock(task, signal)) as Run<'picked'>;
    return {
      part,
      depth: this.#depthOf(part),
      keys,
      versions: this.#isIndexed ? null : versions,
      shadowed,
      times: hits.map(({ time }) => time),
      deletes: hits.map(({ message }) => message.deletes),
      messages: hits.map(({ message }) => message.json),
    };
  }

  /**
   * The longest chain of parents above a part. It is cached, since ancestors can be pruned while the topic is followed.
   */
  #depthOf(part: string): number {
    if (!this.#depths.has(part)) {
      for (const { id, parents } of this.#current?.scanScope.layout.parts ?? []) {
        const parentDepths = parents.map((parent) => this.#depths.get(parent) ?? -1);
        if (!this.#depths.has(id)) this.#depths.set(id, Math.max(-1, ...parentDepths) + 1);
      }
    }
    return this.#depths.get(part) ?? 0;
  }
}
