import { Bell, scope, sleep } from '../../async/flow.ts';
import { murmur3 } from '../../codecs/murmur3.ts';
import type { JobControl } from '../gate/change.ts';
import { inChunks } from '../letters/body-file.ts';
import type { Letter } from '../letters/letter.ts';
import { Courier } from './courier.ts';
import type { LetterResult, Parcel, Route } from './courier.ts';

const COURIERS = 4;
const MAILBOX_LETTERS = 1000;
const MAILBOX_BYTES = 2 * 1024 * 1024;
/** A key's letters go one at a time, so more of them would put off the batch's commit, and a pause with it. */
const MAX_OF_ONE_KEY = 25;
const PACED_STEPS_PER_SECOND = 10;

/** A courier's next letters. Whoever fills it waits while it is full. */
class Mailbox {
  readonly #capacity: number;
  #parcels: Parcel[] = [];
  #bytes = 0;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get isFull(): boolean {
    return this.#parcels.length >= this.#capacity || this.#bytes >= MAILBOX_BYTES;
  }

  put(parcel: Parcel): void {
    this.#parcels.push(parcel);
    this.#bytes += parcel.letter.size;
  }

  /** As many from the front as make a batch: of one topic, and not too many of one key. */
  take(): Parcel[] {
    const counts = new Map<string | null, number>();
    const end = this.#parcels.findIndex(({ letter: { key, home } }) => {
      const count = key === null ? 0 : (counts.get(key) ?? 0) + 1;
      counts.set(key, count);
      return count > MAX_OF_ONE_KEY || home !== this.#parcels[0]!.letter.home;
    });
    const batch = this.#parcels.splice(0, end < 0 ? Infinity : end);
    for (const { letter } of batch) this.#bytes -= letter.size;
    return batch;
  }
}

/** Routes letters by key to parallel couriers. Their mailboxes are bounded, so a slow target slows the reading. */
export async function dispatch(
  letters: Letter[],
  route: Omit<Route, 'signal'>,
  rate: number | undefined,
  job: Pick<JobControl, 'signal'> & { report(results: LetterResult[]): Promise<void> },
): Promise<void> {
  using running = scope(job.signal);
  const { signal } = running;
  const step = Math.min(MAILBOX_LETTERS, Math.ceil((rate ?? Infinity) / PACED_STEPS_PER_SECOND));
  const mailboxes = Array.from({ length: COURIERS }, () => new Mailbox(step));
  const [filled, emptied] = [new Bell(), new Bell()];
  for (const bell of [filled, emptied]) signal.addEventListener('abort', bell.ring);
  const shared: Route = { ...route, signal };
  let isSorted = false;

  async function sort(): Promise<void> {
    let turn = 0;
    let dueAt = 0;
    for (const chunk of inChunks(letters, step)) {
      if (rate !== undefined) {
        await sleep(Math.max(0, dueAt - Date.now()), signal);
        dueAt = Math.max(dueAt, Date.now()) + (chunk.length * 1000) / rate;
      }
      for (const [index, record] of (await route.pile.records(chunk)).entries()) {
        const letter = chunk[index]!;
        const hash = letter.key === null ? turn++ : murmur3(record.key ?? record.orderingKey!);
        const mailbox = mailboxes[hash % COURIERS]!;
        while (mailbox.isFull) {
          signal.throwIfAborted();
          filled.ring();
          await emptied.wait();
        }
        mailbox.put({ letter, record });
      }
      filled.ring();
      signal.throwIfAborted();
    }
    isSorted = true;
    filled.ring();
  }

  async function carry(mailbox: Mailbox): Promise<void> {
    const courier = new Courier(shared);
    while (!signal.aborted) {
      const batch = mailbox.take();
      if (batch.length === 0 && isSorted) return;
      if (batch.length === 0) {
        await filled.wait();
        continue;
      }
      emptied.ring();
      await job.report(await courier.deliver(batch));
    }
  }

  // Every courier must have committed its batch before the job ends, whichever of them fails first.
  const errors: unknown[] = [];
  const stop = (error: unknown): void => {
    errors.push(error);
    running.abort();
  };
  await Promise.all([sort(), ...mailboxes.map(carry)].map((task) => task.catch(stop)));
  job.signal.throwIfAborted();
  if (errors.length > 0) throw errors[0];
}
