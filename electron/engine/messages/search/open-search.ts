import type { Coverage } from '../../../../shared/model/coverage.ts';
import { toFailure, WeirError } from '../../../../shared/model/errors.ts';
import type { Failure } from '../../../../shared/model/errors.ts';
import type { MessageRow } from '../../../../shared/model/message.ts';
import type { ExportProgress, Search, SearchStatus } from '../../../../shared/model/search.ts';
import { Notifier, scope } from '../../../async/flow.ts';
import { exportToFile } from '../../scan/export/export-file.ts';
import { exportHeader } from '../../scan/export/formats.ts';
import { Follow, followFromEnd } from '../../scan/follow.ts';
import { RangeReader } from '../../scan/range-reader.ts';
import type { ScanContext } from '../../scan/context.ts';
import type { ScanScope } from '../../scan/cursors.ts';
import { Merge } from '../../scan/merge.ts';
import { checkSameTopics, planRange, resolveScopes } from '../../scan/plan.ts';
import { ProgressTracker } from '../../scan/progress.ts';
import type { Selection } from '../../scan/task.ts';
import { GrowingHistogram } from './histogram.ts';
import { DiskList } from './disk-list.ts';

const STATUS_EVERY_MS = 100;
const MAX_MATCHES = 5_000_000;

interface Scan {
  scanScopes: ScanScope[];
  source: Merge<'row'> | Follow<'row'>;
  selection: Selection<'row'>;
}

/** One search, with its results so far. It can be stopped, continued and exported until it is closed. */
export class OpenSearch {
  readonly #scanContext: ScanContext;
  readonly #search: Search;
  readonly #rows = new DiskList<MessageRow>();
  readonly #histogram = new GrowingHistogram();
  readonly #progress = new ProgressTracker();
  readonly #closing = new AbortController();
  #scan: Scan | undefined;
  #state: SearchStatus['state'] = 'ready';
  #failure: Failure | null = null;
  #latestRun: { signal: AbortSignal; settled: Promise<void> } | undefined;

  constructor(scanContext: ScanContext, search: Search) {
    this.#scanContext = scanContext;
    this.#search = search;
  }

  /** Ends after a status of `complete` or `failed`. */
  async *run(signal: AbortSignal): AsyncGenerator<SearchStatus> {
    await this.#stopped();
    if (this.#state === 'running') throw new WeirError('INVALID_INPUT', 'This search is running already.');
    using running = scope(AbortSignal.any([signal, this.#closing.signal]));
    const statusChanged = new Notifier();
    const settled = this.#collect(statusChanged, running.signal).finally(statusChanged.notify);
    this.#latestRun = { signal: running.signal, settled };
    for (;;) {
      const status = this.#snapshot();
      yield status;
      if (status.state !== 'running') return;
      if (this.#snapshot().state === 'running') await statusChanged.waitAtMost(STATUS_EVERY_MS, signal);
    }
  }

  async status(): Promise<SearchStatus> {
    await this.#stopped();
    return this.#snapshot();
  }

  async rows(list: 'matches' | 'problems', start: number, count: number): Promise<MessageRow[]> {
    if (list === 'matches') return this.#rows.slice(start, count);
    return this.#progress.problems.slice(start, start + count);
  }

  /**
   * Reads the covered ranges again, because the kept rows are shortened. It writes the oldest first, as a replay needs.
   */
  async *export(file: string, format: 'jsonl' | 'csv', signal: AbortSignal): AsyncGenerator<ExportProgress> {
    await this.#stopped();
    const { source, selection } = (await this.#scanSoFar(signal)) ?? (await this.#plan(signal));
    const columns = format === 'csv' ? this.#search.columns : [];
    const { fullSpeed } = this.#search;
    const reader = new RangeReader(
      this.#scanContext,
      { ...selection, columns, shape: format },
      { fullSpeed, reportsHoles: true },
    );
    reader.progress.holes.addAll(this.#progress.holes);
    const { matched: expected, finished } = this.#progress;
    const hits = new Merge(reader, source.covered(), 'forward').hits(signal);
    const coverage = (): Coverage => ({ ...reader.progress.coverage(), finished });
    yield* exportToFile(hits, exportHeader(format, columns), file, { expected, coverage });
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#latestRun?.settled;
    await this.#rows.close();
  }

  async #stopped(): Promise<void> {
    if (this.#latestRun?.signal.aborted) await this.#latestRun.settled;
  }

  #snapshot(): SearchStatus {
    const progress = this.#progress.snapshot();
    const source = this.#scan?.source;
    const open =
      source instanceof Merge ? {} : { fraction: null, secondsLeft: null, stale: source?.stale ?? progress.stale };
    const histogram = this.#histogram.snapshot();
    return { ...progress, ...open, matched: this.#rows.length, state: this.#state, failure: this.#failure, histogram };
  }

  /** Its ranges mean nothing in a new topic of the same name. */
  async #scanSoFar(signal: AbortSignal): Promise<Scan | undefined> {
    await checkSameTopics(this.#scanContext, this.#scan?.scanScopes ?? [], 'the search began', signal);
    return this.#scan;
  }

  async #plan(signal: AbortSignal): Promise<Scan> {
    const { topics, criteria, columns, order, fullSpeed, uncommitted } = this.#search;
    const live = order === 'live';
    const progress = this.#progress;
    const scanScopes = await resolveScopes(this.#scanContext, topics, { ...criteria, uncommitted }, signal, progress);
    const range = live ? { from: 'latest' } : this.#search;
    const { partRanges, notBefore, notAfter } = await planRange(this.#scanContext, scanScopes, range, signal, {
      progress,
    });
    const selection: Selection<'row'> = { criteria, columns, notBefore, notAfter, shape: 'row' };
    const reader = new RangeReader(this.#scanContext, selection, { fullSpeed, reportsHoles: true, progress });
    if (live) for (const partRange of partRanges) progress.admitLive(partRange);
    const source = live
      ? new Follow(reader, followFromEnd(scanScopes, partRanges))
      : new Merge(reader, partRanges, order === 'newest' ? 'backward' : 'forward');
    return { scanScopes, source, selection };
  }

  async #collect(statusChanged: Notifier, signal: AbortSignal): Promise<void> {
    this.#state = 'running';
    this.#failure = null;
    try {
      this.#scan = (await this.#scanSoFar(signal)) ?? (await this.#plan(signal));
      for await (const hits of this.#scan.source.hits(signal, { estimate: true })) {
        if (hits.length > 0 && this.#rows.length === 0) statusChanged.notify();
        for (const { time } of hits) this.#histogram.add(time);
        await this.#rows.append(hits.map(({ message }) => message));
        if (this.#rows.length >= MAX_MATCHES) {
          throw new WeirError('LIMIT_EXCEEDED', `A search keeps at most ${MAX_MATCHES.toLocaleString('en')} matches.`, {
            remedy: { kind: 'narrowSearch' },
          });
        }
      }
      this.#state = 'complete';
    } catch (error) {
      this.#state = signal.aborted ? 'stopped' : 'failed';
      this.#failure = signal.aborted ? null : toFailure(error);
    }
  }
}
