import { setImmediate as nextTurn } from 'node:timers/promises';
import type { EngineRequest, StreamBatch } from '../../shared/contract/bridge.ts';
import { WeirError } from '../../shared/model/errors.ts';
import { Log } from '../log/log.ts';

const log = new Log('shell');

/** The engine as IPC sees it: it checks names and input itself. */
export interface ExchangeClient {
  call(name: string, input: unknown, signal: AbortSignal): Promise<unknown>;
  stream(name: string, input: unknown, signal: AbortSignal): AsyncIterable<unknown>;
  close(): Promise<void>;
}

interface OpenStream {
  iterator: AsyncIterator<unknown>;
  /** Asked for, but not ready in time for the last batch. */
  pending: Promise<IteratorResult<unknown>> | undefined;
}

const MAX_BATCH = 32;
const ignore = (): undefined => undefined;

/** One page's calls and streams. A stream runs at most one item ahead of what the page has acknowledged. */
export class Exchange {
  readonly #client: ExchangeClient;
  readonly #controllers = new Map<number, AbortController>();
  readonly #streams = new Map<number, OpenStream>();

  constructor(client: ExchangeClient) {
    this.#client = client;
  }

  async call({ id, name, input }: EngineRequest): Promise<unknown> {
    const signal = this.#begin(id);
    try {
      return await this.#client.call(name, input, signal);
    } finally {
      this.#controllers.delete(id);
    }
  }

  open({ id, name, input }: EngineRequest): void {
    const iterator = this.#client.stream(name, input, this.#begin(id))[Symbol.asyncIterator]();
    this.#streams.set(id, { iterator, pending: undefined });
  }

  /** Waits for one item, and adds those that are ready straight after it. */
  async pull(id: number): Promise<StreamBatch> {
    const stream = this.#streams.get(id);
    if (!stream) return { items: [], done: true };
    const items: unknown[] = [];
    while (items.length < MAX_BATCH) {
      stream.pending ??= stream.iterator.next();
      // A failure after some items stays pending, so that the items are delivered first.
      const result = await (items.length === 0
        ? stream.pending.catch((error: unknown) => this.#fail(id, error))
        : Promise.race([stream.pending.catch(ignore), nextTurn(undefined)]));
      if (!result) break;
      stream.pending = undefined;
      if (result.done) {
        this.cancel(id);
        return { items, done: true };
      }
      items.push(result.value);
    }
    return { items, done: false };
  }

  cancel(id: number): void {
    this.#controllers.get(id)?.abort();
    this.#streams.get(id)?.iterator.return?.().catch(log.drop('A stream failed while it was being cancelled'));
    this.#controllers.delete(id);
    this.#streams.delete(id);
  }

  close(): Promise<void> {
    for (const id of this.#controllers.keys()) this.cancel(id);
    return this.#client.close();
  }

  #begin(id: number): AbortSignal {
    if (this.#controllers.has(id)) throw new WeirError('INVALID_INPUT', `Request ${id} is already running`);
    const controller = new AbortController();
    this.#controllers.set(id, controller);
    return controller.signal;
  }

  #fail(id: number, error: unknown): never {
    this.cancel(id);
    throw error;
  }
}
