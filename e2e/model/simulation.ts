// Plays a scenario against the real engine, through the operations that the window and the command line call.

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createEngine } from '../../electron/engine/api/engine.ts';
import type { Engine, EngineClient } from '../../electron/engine/api/engine.ts';
import { canResume, isLive } from '../../shared/model/change.ts';
import type { Job } from '../../shared/model/change.ts';
import { hasCode } from '../../shared/model/errors.ts';
import { MemoryBroker, QUEUE, SOURCE, SUBSCRIPTION } from './memory-broker.ts';
import type { Command, Round, Scenario } from './scenario.ts';
import { SimulatedProcess } from './simulated-process.ts';

/** Each replay has a step that writes its number into this header. */
export const REPLAY_NUMBER = 'replay-number';
const PAST_ANY_LEASE_MS = 120_000;
const connection = 'memory';

export interface PlannedReplay extends Extract<Command['action'], { kind: 'replay' }> {
  /** How many letters there were when it was planned, and how many its plan said that it would send. */
  letters: number;
  toSend: number;
  jobId: string;
}

interface Instance {
  process: SimulatedProcess;
  engine: Engine;
  api: EngineClient;
  /** Settles when its command has, which for a suspended process is after it wakes. */
  finished: Promise<unknown>;
}

export class Simulation {
  readonly broker: MemoryBroker;
  readonly protection: Scenario['protection'];
  /** The key of each letter. Its index is its value, and its place in the order to keep. */
  readonly keys: (string | null)[] = [];
  readonly replays: PlannedReplay[] = [];
  /** The interruptions, refusals and resumptions that came to pass. */
  readonly events: string[] = [];
  readonly #home = mkdtempSync(join(tmpdir(), 'weir-model-'));
  readonly #instances: Instance[] = [];
  readonly #advanceClock: (ms: number) => void;
  #suspended: Instance[] = [];

  constructor({ protection, faults }: Scenario, advanceClock: (ms: number) => void) {
    this.protection = protection;
    this.broker = new MemoryBroker(protection, faults);
    this.#advanceClock = advanceClock;
  }

  async start(letters: Scenario['letters']): Promise<void> {
    await this.#spawn().api.call('connections.save', {
      profile: { name: connection, url: 'memory://', readOnly: false },
    });
    this.#addLetters(letters);
  }

  /** A process that the round before left suspended wakes once this one's commands have ended. */
  async play({ letters, commands, isConcurrent }: Round): Promise<void> {
    this.#addLetters(letters);
    const sleepers = this.#suspended.splice(0);
    const runs = [];
    for (const command of commands) runs.push(await this.#prepare(command));
    if (isConcurrent) await Promise.all(runs.map((run) => run()));
    else for (const run of runs) await run();
    await this.#wake(sleepers);
  }

  /** Without further faults, replays what is left to a target. */
  async finish(target: string): Promise<void> {
    this.broker.endFaults();
    const action = { kind: 'replay', target, key: null, limit: null, rate: undefined, acknowledges: true } as const;
    await this.play({ letters: [], commands: [{ action, resumes: false, interruption: null }], isConcurrent: false });
  }

  jobs(): Promise<Job[]> {
    return this.#instances[0]!.api.call('jobs.list', {});
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const { process } of this.#instances) process.release();
    await Promise.allSettled(this.#instances.map(({ engine }) => engine.close()));
    rmSync(this.#home, { recursive: true, force: true });
  }

  /** The queue has its letters in the order in which they failed, which is not that of their originals. */
  #addLetters(letters: Scenario['letters']): void {
    const failures = letters.map(({ key, failsAfter }, index) => {
      const deadLetter = this.broker.addOriginal(key, String(this.keys.push(key) - 1));
      return { deadLetter, at: index + failsAfter };
    });
    for (const { deadLetter } of failures.sort((one, other) => one.at - other.at)) deadLetter();
  }

  #spawn(): Instance {
    const process = new SimulatedProcess();
    const broker = this.broker.brokerFor(process);
    const engine = process.own(() => createEngine({ home: this.#home, findBroker: async () => broker }));
    const instance = { process, engine, api: engine.client(), finished: Promise.resolve() };
    this.#instances.push(instance);
    return instance;
  }

  async #wake(sleepers: Instance[]): Promise<void> {
    for (const { process } of sleepers) process.release();
    await Promise.all(sleepers.map(({ finished }) => finished));
  }

  /** Plans the command, and gives the function that carries it out until it ends or its process stops. */
  async #prepare({ action, resumes, interruption }: Command): Promise<() => Promise<void>> {
    const instance = this.#spawn();
    const { api, process } = instance;
    const stoppedJob = resumes ? (await api.call('jobs.list', {})).findLast(canResume) : undefined;
    const jobId = stoppedJob?.id ?? (await this.#plan(api, action));
    return async () => {
      const stopped = Promise.withResolvers<void>();
      let interrupting: Promise<void> | undefined;
      let hasEnded = false;
      if (interruption) {
        process.afterSteps(interruption.afterSteps, () => {
          if (!hasEnded) interrupting = this.#interrupt(instance, jobId, interruption.kind, stopped.resolve);
        });
      }
      const run = async (): Promise<void> => {
        try {
          if (stoppedJob) await api.call('jobs.resume', { jobId });
          else await api.call('jobs.start', { planId: jobId, confirm: QUEUE });
          if (stoppedJob) this.events.push('resumed');
          await Array.fromAsync(api.stream('jobs.watch', { jobId }));
        } catch (error) {
          // Another process may have finished the job that this one was to resume.
          const isOvertaken = stoppedJob && hasCode(error, 'NOT_FOUND');
          if (isOvertaken || hasCode(error, 'JOB_RUNNING')) this.events.push('refused beside another job');
          else if (!(interrupting && hasCode(error, 'CLOSED', 'CANCELLED'))) throw error;
        }
        hasEnded = true;
        await interrupting;
      };
      instance.finished = run();
      await Promise.race([instance.finished, stopped.promise]);
    };
  }

  /** Gives the id of the job to be. */
  async #plan(api: EngineClient, action: Command['action']): Promise<string> {
    const { setId } = (await Array.fromAsync(api.stream('letters.open', { connection, from: { queue: QUEUE } }))).at(
      -1,
    )!;
    if (action.kind === 'acknowledge') {
      return (await api.call('letters.acknowledge', { setId: setId!, subscription: SUBSCRIPTION })).id;
    }
    const { target, key, limit, rate, acknowledges } = action;
    const { id, detail } = await api.call('letters.replay', {
      setId: setId!,
      choice: key === null ? {} : { where: `key == "${key}"` },
      topic: target === SOURCE ? undefined : target,
      steps: [{ kind: 'setHeader', name: REPLAY_NUMBER, value: String(this.replays.length) }],
      limit: limit ?? undefined,
      rate,
      acknowledge: acknowledges && target === SOURCE ? SUBSCRIPTION : undefined,
    });
    this.replays.push({ ...action, letters: this.keys.length, toSend: detail.counts.toSend, jobId: id });
    return id;
  }

  async #interrupt(
    instance: Instance,
    jobId: string,
    kind: NonNullable<Command['interruption']>['kind'],
    onStopped: () => void,
  ): Promise<void> {
    const { api, engine, process } = instance;
    const ask = async (request: 'pause' | 'resume'): Promise<void> => {
      await api.call('jobs.control', { jobId, request }).catch((error: unknown) => {
        // The job has not begun, or has just ended.
        if (!hasCode(error, 'NOT_FOUND')) throw error;
      });
    };
    if (kind.startsWith('pause')) {
      await ask('pause');
      for (let turns = 0; turns < 5; turns++) await api.call('jobs.list', {});
    }
    if (engine.runningJobs().some(isLive)) this.events.push(kind);
    if (kind === 'pause and go on') return ask('resume');
    if (kind.endsWith('quit')) return engine.close();
    if (kind === 'suspend') {
      process.suspend();
      this.#advanceClock(PAST_ANY_LEASE_MS);
      this.#suspended.push(instance);
    } else {
      process.kill();
    }
    onStopped();
  }
}
