import { tmpdir } from 'node:os';
import { Worker } from 'node:worker_threads';
import { totalUnsearched } from '../../../shared/model/coverage.ts';
import type { Unsearched } from '../../../shared/model/coverage.ts';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import type { HeadCounts, HeadsQuery } from '../../../shared/model/keys.ts';
import { workerFile } from '../../async/worker-file.ts';
import { Log } from '../../log/log.ts';

const log = new Log('keys');

const HEADS_PER_PAGE = 1000;

/** The last message of some keys within one stretch of a part, as lists of the same length. */
export interface Spill {
  part: string;
  /** The longest chain of parents above the part. */
  depth: number;
  keys: string[];
  versions: number[] | null;
  times: number[];
  deletes: boolean[];
  /** Whether an ancestor part is known to end with a value for the key. */
  shadowed: boolean[];
  messages: string[];
}

/** Heads come back as JSON text. A view is an order of heads, fixed when it was arranged. */
export interface TableCalls {
  put(spill: Spill): HeadCounts;
  lookUp(input: { keys: string[]; contains: string | undefined }): string[];
  arrange(input: { view: number; query: HeadsQuery }): number;
  /** Among the heads that a view's text left out, those whose values it could not look into. */
  unsearched(input: { view: number; show: HeadsQuery['show']; contains: string }): Unsearched;
  /** Gives fewer than `count` heads if they are large. */
  page(input: { view: number; start: number; count: number }): string[];
  drop(input: { view: number }): null;
}

export interface TableRequest {
  name: keyof TableCalls;
  input: unknown;
}
export type TableReply = { result: unknown } | { error: string };

export interface SortedView {
  id: number;
  total: number;
  /** The heads that the query's text could not look into, if there are any. */
  unsearched?: Unsearched;
}

/** Every key's head, in a temporary database on a thread of its own. Calls are answered in order. */
export class HeadTable {
  readonly #waiting: PromiseWithResolvers<unknown>[] = [];
  readonly #worker = new Worker(workerFile('head-table-worker', import.meta.url), {
    execArgv: ['--disable-warning=ExperimentalWarning'],
    resourceLimits: { maxYoungGenerationSizeMb: 8 },
  });
  #failure: WeirError | undefined;
  #views = 0;

  constructor() {
    const failure = (cause: string): WeirError =>
      new WeirError('STORE_FAILED', `Cannot keep the table of keys in ${tmpdir()}: ${cause}.`);
    this.#worker.on('message', (reply: TableReply) => {
      const waiting = this.#waiting.shift();
      if ('error' in reply) waiting?.reject(failure(reply.error));
      else waiting?.resolve(reply.result);
    });
    this.#worker.on('error', (error) => this.#fail(failure(messageOf(error))));
  }

  call<Name extends keyof TableCalls>(
    name: Name,
    input: Parameters<TableCalls[Name]>[0],
  ): Promise<ReturnType<TableCalls[Name]>> {
    if (this.#failure) return Promise.reject(this.#failure);
    const reply = Promise.withResolvers<unknown>();
    this.#waiting.push(reply);
    this.#worker.postMessage({ name, input } satisfies TableRequest);
    return reply.promise as Promise<ReturnType<TableCalls[Name]>>;
  }

  async arrange(query: HeadsQuery): Promise<SortedView> {
    const id = this.#views++;
    const total = await this.call('arrange', { view: id, query });
    if (query.contains === undefined) return { id, total };
    const unsearched = await this.call('unsearched', { view: id, show: query.show, contains: query.contains });
    return { id, total, ...(totalUnsearched(unsearched) > 0 && { unsearched }) };
  }

  drop({ id }: SortedView): void {
    this.call('drop', { view: id }).catch(log.drop('Could not drop a sorted view'));
  }

  /** The next page is fetched while the caller works on this one. */
  async *pages({ id, total }: SortedView, from = 0, to: number = total): AsyncGenerator<string[]> {
    const end = Math.min(to, total);
    const fetch = (start: number): Promise<string[]> | undefined => {
      if (start >= end) return undefined;
      const page = this.call('page', { view: id, start, count: Math.min(HEADS_PER_PAGE, end - start) });
      // The loop awaits each page, but one can fail before that.
      page.catch(() => undefined);
      return page;
    };
    for (let start = from, next = fetch(start); next;) {
      const heads = await next;
      start += heads.length;
      next = fetch(start);
      yield heads;
    }
  }

  async *all(query: HeadsQuery): AsyncGenerator<string[]> {
    const view = await this.arrange(query);
    try {
      yield* this.pages(view);
    } finally {
      this.drop(view);
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#fail(new WeirError('NOT_FOUND', 'That table of keys has been closed.'));
    await this.#worker.terminate();
  }

  #fail(failure: WeirError): void {
    this.#failure ??= failure;
    for (const waiting of this.#waiting.splice(0)) waiting.reject(this.#failure);
  }
}
