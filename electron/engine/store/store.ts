import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import { workerFile } from '../../async/worker-file.ts';

export type Statement = [sql: string, ...values: (string | number | null)[]];

export interface StoreRequest {
  id: number;
  statements: Statement[];
  writes: boolean;
}

export type StoreReply = { id: number; rows: unknown[] } | { id: number; error: string };

export function defaultHome(): string {
  const { WEIR_HOME, APPDATA, XDG_DATA_HOME } = process.env;
  if (WEIR_HOME) return WEIR_HOME;
  if (process.platform === 'win32') return join(APPDATA || join(homedir(), 'AppData', 'Roaming'), 'Weir');
  if (process.platform === 'darwin') return join(homedir(), 'Library', 'Application Support', 'Weir');
  return join(XDG_DATA_HOME || join(homedir(), '.local', 'share'), 'weir');
}

/** The one SQLite file, on a thread of its own so that a busy disk or another process's lock stalls nothing else. */
export class Store {
  readonly #file: string;
  readonly #pending = new Map<number, PromiseWithResolvers<unknown[]>>();
  #worker: Worker | undefined;
  #nextId = 0;

  constructor(home: string) {
    this.#file = join(home, 'weir.db');
  }

  /** Creates nothing: a store that does not exist yet has no rows. */
  async read<Row>(...statement: Statement): Promise<Row[]> {
    if (!this.#worker && !existsSync(this.#file)) return [];
    return (await this.#send([statement], false)) as Row[];
  }

  /** All of the statements or none. Gives the rows that they return. */
  write(...statements: Statement[]): Promise<unknown[]> {
    return this.#send(statements, true);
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
    worker.on('message', (reply: StoreReply) => {
      this.#settle(reply);
      if (this.#pending.size === 0) this.#worker?.unref();
    });
    worker.on('error', (error) => {
      this.#worker = undefined;
      for (const id of this.#pending.keys()) this.#settle({ id, error: messageOf(error) });
    });
    return worker;
  }

  #settle(reply: StoreReply): void {
    const waiting = this.#pending.get(reply.id);
    this.#pending.delete(reply.id);
    if ('rows' in reply) return waiting?.resolve(reply.rows);
    const hint = 'Nothing in it was changed. Set WEIR_HOME to use another folder.';
    waiting?.reject(new WeirError('STORE_FAILED', `Cannot use the store ${this.#file}: ${reply.error}.`, { hint }));
  }
}
