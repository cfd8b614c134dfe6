import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { fromFailure, toFailure } from '../../../shared/model/errors.ts';
import type { Failure } from '../../../shared/model/errors.ts';
import type { StoreDamage } from '../../../shared/model/store.ts';
import { Notifier } from '../../async/flow.ts';
import { workerFile } from '../../async/worker-file.ts';
import { explain, refusalAfterDamage } from './faults.ts';

export type Statement = [sql: string, ...values: (string | number | null)[]];

export interface StoreRequest {
  id: number;
  statements: Statement[];
  writes: boolean;
}

type StoreReply = { id: number; rows: unknown[] } | { id: number; failure: Failure };

export type StoreNews = StoreReply | { keptAt: string };

/** Runs SQL on a thread of its own, so that a busy disk or another process's lock stalls nothing else. */
export class StoreThread {
  readonly #file: string;
  readonly #pending = new Map<number, PromiseWithResolvers<unknown[]>>();
  readonly #onDamage: ((damage: StoreDamage) => void) | undefined;
  readonly #damageChanged = new Notifier();
  #damage: StoreDamage | null = null;
  #worker: Worker | undefined;
  #nextId = 0;

  constructor(home: string, onDamage?: (damage: StoreDamage) => void) {
    this.#file = join(home, 'weir.db');
    this.#onDamage = onDamage;
  }

  /** Creates nothing: a store that does not exist yet has no rows. */
  async read<Row>(...statement: Statement): Promise<Row[]> {
    if (!this.#worker && !existsSync(this.#file)) return [];
    return (await this.#send([statement], false)) as Row[];
  }

  /** All of the statements or none. Gives the rows that they return. */
  async write<Row>(...statements: Statement[]): Promise<Row[]> {
    // The read-only marks and the replay journal went with a damaged store, and no job starts without a write.
    if (this.#damage) throw refusalAfterDamage();
    return (await this.#send(statements, true)) as Row[];
  }

  async *watchDamage(signal: AbortSignal): AsyncGenerator<StoreDamage | null> {
    signal.addEventListener('abort', this.#damageChanged.notify, { once: true });
    while (!signal.aborted) {
      const changed = this.#damageChanged.wait();
      yield this.#damage;
      await changed;
    }
  }

  acknowledgeDamage(): void {
    this.#damage = null;
    this.#damageChanged.notify();
  }

  async close(): Promise<void> {
    const worker = this.#worker;
    if (!worker) return;
    this.#worker = undefined;
    worker.ref();
    worker.postMessage('close');
    await once(worker, 'exit');
  }

  #send(statements: Statement[], writes: boolean): Promise<unknown[]> {
    const worker = (this.#worker ??= this.#start());
    const request: StoreRequest = { id: this.#nextId++, statements, writes };
    const reply = Promise.withResolvers<unknown[]>();
    this.#pending.set(request.id, reply);
    worker.ref();
    worker.postMessage(request);
    return reply.promise;
  }

  #start(): Worker {
    // Some Node 24 releases still call node:sqlite experimental, on stderr.
    const options = { workerData: this.#file, execArgv: ['--disable-warning=ExperimentalWarning'] };
    const worker = new Worker(workerFile('store-worker', import.meta.url), options);
    worker.on('message', (news: StoreNews) => {
      if ('keptAt' in news) return this.#announce(news.keptAt);
      this.#settle(news);
      if (this.#pending.size === 0) this.#worker?.unref();
    });
    worker.on('error', (error) => {
      this.#worker = undefined;
      for (const id of this.#pending.keys()) this.#settle({ id, failure: toFailure(explain(error, this.#file)) });
    });
    return worker;
  }

  #announce(keptAt: string): void {
    const message =
      `Weir's store was damaged, and is set aside as ${keptAt}. The new one has none of its connections, ` +
      'read-only marks, saved searches, audit log or record of replayed dead letters.';
    this.#damage = { keptAt, message };
    this.#onDamage?.(this.#damage);
    this.#damageChanged.notify();
  }

  #settle(reply: StoreReply): void {
    const waiting = this.#pending.get(reply.id);
    this.#pending.delete(reply.id);
    if ('rows' in reply) waiting?.resolve(reply.rows);
    else waiting?.reject(fromFailure(reply.failure));
  }
}
