import { Notifier, scope, sleep } from '../../../async/flow.ts';
import { murmur3 } from '../../../codecs/murmur3.ts';
import type { JobControl } from '../../writes/change.ts';
import { inChunks } from '../body-file.ts';
import type { Letter } from '../letter.ts';
import { OrderedSender } from './ordered-sender.ts';
import type { LetterResult, PendingSend, SendContext } from './ordered-sender.ts';

const SENDERS = 4;
const QUEUED_LETTERS = 1000;
const QUEUED_BYTES = 2 * 1024 * 1024;
/**
 * The most letters of one key in a batch. They are sent one at a time, so more would delay the batch's commit, and any
 * pause.
 */
const MAX_OF_ONE_KEY = 25;
const PACED_STEPS_PER_SECOND = 10;

/** A sender's next letters. Whoever fills it waits while it is full. */
class SendQueue {
  readonly #capacity: number;
  #pendingSends: PendingSend[] = [];
  #bytes = 0;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get isFull(): boolean {
    return this.#pendingSends.length >= this.#capacity || this.#bytes >= QUEUED_BYTES;
  }

  put(pendingSend: PendingSend): void {
    this.#pendingSends.push(pendingSend);
    this.#bytes += pendingSend.letter.size;
  }

  /** As many from the front as make a batch: of one topic, and not too many of one key. */
  take(): PendingSend[] {
    const counts = new Map<string | null, number>();
    const end = this.#pendingSends.findIndex(({ letter: { key, storedIn } }) => {
      const count = key === null ? 0 : (counts.get(key) ?? 0) + 1;
      counts.set(key, count);
      return count > MAX_OF_ONE_KEY || storedIn !== this.#pendingSends[0]!.letter.storedIn;
    });
    const batch = this.#pendingSends.splice(0, end < 0 ? Infinity : end);
    for (const { letter } of batch) this.#bytes -= letter.size;
    return batch;
  }
}

/** Routes letters by key to parallel senders. Their queues are bounded, so a slow target slows the reading. */
export async function dispatch(
  letters: Letter[],
  context: Omit<SendContext, 'signal'>,
  rate: number | undefined,
  job: Pick<JobControl, 'signal'> & { report(results: LetterResult[]): Promise<void> },
): Promise<void> {
  using running = scope(job.signal);
  const { signal } = running;
  const step = Math.min(QUEUED_LETTERS, Math.ceil((rate ?? Infinity) / PACED_STEPS_PER_SECOND));
  const sendQueues = Array.from({ length: SENDERS }, () => new SendQueue(step));
  const [filled, emptied] = [new Notifier(), new Notifier()];
  for (const notifier of [filled, emptied]) signal.addEventListener('abort', notifier.notify);
  const shared: SendContext = { ...context, signal };
  let isAllQueued = false;
  const errors: unknown[] = [];
  const stop = (error: unknown): void => {
    errors.push(error);
    running.abort();
  };

  async function fillQueues(): Promise<void> {
    let turn = 0;
    let dueAt = 0;
    for (const chunk of inChunks(letters, step)) {
      if (rate !== undefined) {
        await sleep(Math.max(0, dueAt - Date.now()), signal);
        dueAt = Math.max(dueAt, Date.now()) + (chunk.length * 1000) / rate;
      }
      for (const [index, record] of (await context.records(chunk, signal)).entries()) {
        const letter = chunk[index]!;
        const hash = letter.key === null ? turn++ : murmur3(record.key ?? record.orderingKey!);
        const sendQueue = sendQueues[hash % SENDERS]!;
        while (sendQueue.isFull) {
          signal.throwIfAborted();
          filled.notify();
          await emptied.wait();
        }
        sendQueue.put({ letter, record });
      }
      filled.notify();
      signal.throwIfAborted();
    }
    isAllQueued = true;
    filled.notify();
  }

  async function drainQueue(sendQueue: SendQueue): Promise<void> {
    const sender = new OrderedSender(shared);
    while (!signal.aborted) {
      const batch = sendQueue.take();
      if (batch.length === 0 && isAllQueued) return;
      if (batch.length === 0) {
        await filled.wait();
        continue;
      }
      emptied.notify();
      await job.report(await sender.deliver(batch, stop));
    }
  }

  // Every sender must have committed its batch before the job ends, whichever of them fails first.
  await Promise.all([fillQueues(), ...sendQueues.map(drainQueue)].map((task) => task.catch(stop)));
  job.signal.throwIfAborted();
  if (errors.length > 0) throw errors[0];
}
