import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { fromFailure, messageOf, WeirError } from '../../../shared/model/errors.ts';
import { workerFile } from '../../async/worker-file.ts';
import { BLOCK_BYTES, returnBlockBuffer } from '../../brokers/block.ts';
import { cancelled } from '../../net/abort.ts';
import { isEvaluating } from './filter/filter-clock.ts';
import type { Run, FilterReply, FilterTask, WorkerRequest } from './task.ts';

const MAX_WORKERS = Math.min(4, Math.max(2, availableParallelism() - 1));
const MAX_SECONDS_PER_MESSAGE = 5;
const MAX_UNWANTED_SECONDS = 5;
const LASTING_QUEUE_MS = 150;
const MAX_HEAP_MB = 512;
/** Waking a thread costs more than filtering a small block, so those of one scan go together, up to this much. */
const MAX_GROUP_BYTES = BLOCK_BYTES;
/** A thread idles from its reply to its next message, so even this many full blocks go together. */
const FULL_BLOCKS_IN_GROUP = 4;

interface QueuedTask extends PromiseWithResolvers<Run> {
  task: FilterTask;
  signal: AbortSignal;
}

interface Slot {
  worker: Worker;
  /** See `filter-clock.ts`. */
  clock: Int32Array;
  started: boolean;
  /** It is loading an unpacker, and has not answered yet. */
  isLoading: boolean;
  assigned: QueuedTask[];
  watchdog: NodeJS.Timeout | undefined;
}

function isIdle({ assigned, isLoading }: Slot): boolean {
  return assigned.length === 0 && !isLoading;
}

/** The threads that unpack and filter blocks. One that hangs or runs out of memory costs only the scan it served. */
export class WorkerPool {
  readonly #slots = new Set<Slot>();
  readonly #waiting: QueuedTask[] = [];
  #queuedSince: number | undefined;
  #recheck: NodeJS.Timeout | undefined;
  #closed = false;

  /** Starts a thread now, and has it load the unpacker of `blockFormat`, so that it is ready for the first block. */
  warm(blockFormat?: string): void {
    if (this.#closed) return;
    if (this.#slots.size === 0) this.#spawn();
    if (blockFormat === undefined) return;
    for (const slot of this.#slots) if (!slot.started && isIdle(slot)) this.#load(slot, blockFormat);
  }

  filterBlock(task: FilterTask, signal: AbortSignal): Promise<Run> {
    const queued: QueuedTask = { task, signal, ...Promise.withResolvers<Run>() };
    this.#waiting.push(queued);
    // Parts that ask in the same turn then share one message to a thread.
    queueMicrotask(() => this.#dispatch());
    return queued.promise;
  }

  async close(): Promise<void> {
    this.#closed = true;
    const closed = new WeirError('CLOSED', 'Weir is closing.');
    for (const queued of this.#waiting.splice(0)) queued.reject(closed);
    await Promise.all([...this.#slots].map((slot) => this.#discard(slot, closed)));
  }

  #dispatch(): void {
    for (let queued = this.#waiting[0]; queued; queued = this.#waiting[0]) {
      if (queued.signal.aborted || this.#closed) {
        this.#waiting.shift();
        queued.reject(queued.signal.reason ?? new WeirError('CLOSED', 'Weir is closing.'));
      } else {
        const slot = this.#slots.size === 0 ? this.#spawn() : this.#slots.values().find(isIdle);
        if (!slot) {
          if (this.#needsAnother()) this.#load(this.#spawn(), queued.task.blockFormat);
          return;
        }
        this.#assign(slot, this.#takeGroup());
      }
    }
    this.#queuedSince = undefined;
  }

  #takeGroup(): QueuedTask[] {
    const { selection } = this.#waiting[0]!.task;
    let bytes = 0;
    const end = this.#waiting.findIndex(({ task, signal }, index) => {
      bytes += task.block.bytes.length;
      const limit = index < FULL_BLOCKS_IN_GROUP ? FULL_BLOCKS_IN_GROUP * BLOCK_BYTES : MAX_GROUP_BYTES;
      return index > 0 && (bytes > limit || task.selection !== selection || signal.aborted);
    });
    return this.#waiting.splice(0, end < 0 ? Infinity : end);
  }

  /** A thread costs a tenth of a second and its own compiling, so one is added only when a queue has lasted. */
  #needsAnother(): boolean {
    if (this.#slots.size >= MAX_WORKERS) return false;
    const allStarted = this.#slots.values().every(({ started }) => started);
    this.#queuedSince = allStarted ? (this.#queuedSince ?? Date.now()) : undefined;
    if (Date.now() - (this.#queuedSince ?? Infinity) >= LASTING_QUEUE_MS) return true;
    // A timer checks again, since a stuck thread sends no message that would trigger a dispatch.
    this.#recheck ??= setTimeout(() => this.#dispatch(), LASTING_QUEUE_MS).unref();
    this.#recheck.refresh();
    return false;
  }

  /** Results are merged in order, so a block that waited for a new thread to load would hold up all the others. */
  #load(slot: Slot, blockFormat: string): void {
    slot.isLoading = true;
    slot.worker.ref();
    slot.worker.postMessage({ blockFormat } satisfies WorkerRequest);
  }

  #assign(slot: Slot, assigned: QueuedTask[]): void {
    slot.assigned = assigned;
    slot.worker.ref();
    const tasks = assigned.map(({ task }) => task);
    slot.worker.postMessage(
      tasks,
      tasks.map(({ block }) => block.bytes.buffer),
    );
    let lastReading = 0;
    let [evaluatingSeconds, unwantedSeconds] = [0, 0];
    // Counting ticks, and not the time of day, forgives a computer that was asleep.
    slot.watchdog = setInterval(() => {
      const reading = Atomics.load(slot.clock, 0);
      slot.started = true;
      evaluatingSeconds = reading === lastReading && isEvaluating(reading) ? evaluatingSeconds + 1 : 0;
      lastReading = reading;
      // Unpacking and decoding may take as long as they take, but not once nobody waits for them.
      if (assigned.every(({ signal }) => signal.aborted) && ++unwantedSeconds >= MAX_UNWANTED_SECONDS) {
        return void this.#discard(slot, cancelled(assigned[0]?.signal));
      }
      if (evaluatingSeconds < MAX_SECONDS_PER_MESSAGE) return;
      const message = `One message took longer than the limit of ${MAX_SECONDS_PER_MESSAGE} seconds to test.`;
      const hint = 'A pattern in matches() that repeats a repetition, such as (a+)+, can take forever. Simplify it.';
      void this.#discard(slot, new WeirError('LIMIT_EXCEEDED', message, { hint }));
    }, 1000);
  }

  #spawn(): Slot {
    const clock = new Int32Array(new SharedArrayBuffer(4));
    const worker = new Worker(workerFile('scan-worker', import.meta.url), {
      workerData: clock,
      resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MB, maxYoungGenerationSizeMb: 12 },
    });
    const slot: Slot = { worker, clock, started: false, isLoading: false, assigned: [], watchdog: undefined };
    worker.on('message', (replies: FilterReply[]) => {
      // Releasing a thread that is being ended would let the process exit before the ending was seen.
      if (!this.#slots.has(slot)) return;
      Object.assign(slot, { started: true, isLoading: false });
      for (const [index, queued] of this.#release(slot).entries()) {
        const reply = replies[index]!;
        if ('run' in reply) {
          if (queued.task.selection.shape !== 'fold') returnBlockBuffer(reply.buffer);
          queued.resolve(reply.run);
        } else {
          queued.reject(fromFailure(reply.failure));
        }
      }
      this.#dispatch();
    });
    worker.on('error', (error: NodeJS.ErrnoException) => {
      const failure =
        error.code === 'ERR_WORKER_OUT_OF_MEMORY'
          ? new WeirError('LIMIT_EXCEEDED', `Decoding and filtering needed more than the limit of ${MAX_HEAP_MB} MB.`)
          : new WeirError('INTERNAL', `A scan thread failed: ${messageOf(error)}`, { cause: error });
      void this.#discard(slot, failure);
    });
    worker.unref();
    this.#slots.add(slot);
    return slot;
  }

  #release(slot: Slot): QueuedTask[] {
    const { assigned } = slot;
    clearInterval(slot.watchdog);
    slot.assigned = [];
    slot.worker.unref();
    return assigned;
  }

  async #discard(slot: Slot, error: unknown): Promise<void> {
    this.#slots.delete(slot);
    for (const { reject } of this.#release(slot)) reject(error);
    this.#dispatch();
    await slot.worker.terminate();
  }
}
