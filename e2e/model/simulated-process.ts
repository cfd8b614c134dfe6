// Lets several engines in one thread stand for processes, each of which can be killed or suspended at any step.
// A step is one half of a request to the store or the broker, since nothing else that a process does has any effect.

import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { explain } from '../../electron/engine/store/faults.ts';
import { StoreFile } from '../../electron/engine/store/store-file.ts';
import type { Statement } from '../../electron/engine/store/store-thread.ts';
import { WeirError } from '../../shared/model/errors.ts';
import type { Peer } from './memory-broker.ts';

/** Above the highest id that Linux, macOS or Windows gives out in practice. */
const FIRST_PID = 2 ** 30;
const processes = new Map<number, SimulatedProcess>();
let starting: SimulatedProcess | undefined;

export class SimulatedProcess implements Peer {
  readonly pid = FIRST_PID + processes.size;
  #state: 'running' | 'suspended' | 'killed' = 'running';
  #stopped = Promise.withResolvers<void>();
  #trigger: { stepsLeft: number; action(): void } | undefined;

  constructor() {
    processes.set(this.pid, this);
  }

  get isRunning(): boolean {
    return this.#state === 'running';
  }

  get isKilled(): boolean {
    return this.#state === 'killed';
  }

  /** The store that `create` opens belongs to this process. */
  own<T>(create: () => T): T {
    starting = processes.get(this.pid);
    return create();
  }

  afterSteps(stepsLeft: number, action: () => void): void {
    this.#trigger = { stepsLeft, action };
  }

  async step(): Promise<void> {
    if (this.isRunning && this.#trigger && this.#trigger.stepsLeft-- === 0) this.#trigger.action();
    if (!this.isRunning) await this.#stopped.promise;
    if (this.isKilled) throw new WeirError('CLOSED', 'The process has been killed.');
  }

  kill(): void {
    this.#state = 'killed';
  }

  suspend(): void {
    this.#state = 'suspended';
  }

  /** A suspended process goes on. A killed one gets an error from each step, so that its timers and files are freed. */
  release(): void {
    if (this.#state === 'suspended') this.#state = 'running';
    this.#stopped.resolve();
  }
}

/** Stands in for `process.kill(pid, 0)`. */
export function probeProcess(pid: number): true {
  if (processes.get(pid)?.isKilled === false) return true;
  throw Object.assign(new Error('No such process'), { code: 'ESRCH' });
}

/** Stands in for `StoreThread`: the same SQL on the same file, without a thread. */
export class SimulatedStoreThread {
  readonly #process = starting!;
  readonly #path: string;
  readonly #file: StoreFile;

  constructor(home: string) {
    this.#path = join(home, 'weir.db');
    this.#file = new StoreFile(this.#path, () => undefined);
    this.#file.use(false, (db) => db.exec('PRAGMA synchronous = OFF'));
  }

  read(...statement: Statement): Promise<unknown[]> {
    return this.#run([statement], false);
  }

  write(...statements: Statement[]): Promise<unknown[]> {
    return this.#run(statements, true);
  }

  async close(): Promise<void> {
    this.#file.close();
  }

  async #run(statements: Statement[], writes: boolean): Promise<unknown[]> {
    await this.#process.step();
    const withOwnPid = (value: Statement[number]): Statement[number] =>
      value === process.pid ? this.#process.pid : value;
    try {
      return this.#file.use(writes, (db) =>
        statements.flatMap(([sql, ...values]) => db.prepare(sql).all(...values.map(withOwnPid))),
      );
    } catch (error) {
      throw explain(error, this.#path);
    } finally {
      await nextTurn();
      await this.#process.step();
    }
  }
}
