import { setImmediate as nextTurn } from 'node:timers/promises';
import type { TopicPartition } from './routing.ts';

export interface Batching<Ask, Answer> {
  /** Gives one answer for each ask, in their order. `slot` is below `width`, and no other request under way has it. */
  send(asks: Ask[], slot: number): Promise<Answer[]>;
  /** How many requests may be under way at once. */
  width: number;
  /** The part of a request that an ask takes up, where 1 fills it. */
  share(ask: Ask): number;
}

interface PendingItem<Ask, Answer> extends PromiseWithResolvers<Answer> {
  ask: Ask;
}

interface BatchQueue<Ask, Answer> {
  waiting: PendingItem<Ask, Answer>[];
  freeSlots: number[];
}

/** Joins what is asked about many partitions, in one turn or while a request is under way, into one request. */
export class Batcher<Ask extends TopicPartition, Answer> {
  readonly #batching: Batching<Ask, Answer>;
  readonly #queues = new Map<string, BatchQueue<Ask, Answer>>();

  constructor(batching: Batching<Ask, Answer>) {
    this.#batching = batching;
  }

  /** Only asks of one `kind` share a request, so it names the broker and whatever holds for a whole request. */
  ask(kind: string, ask: Ask): Promise<Answer> {
    let queue = this.#queues.get(kind);
    if (!queue) {
      queue = { waiting: [], freeSlots: Array.from({ length: this.#batching.width }, (_, slot) => slot) };
      this.#queues.set(kind, queue);
    }
    const { promise, resolve, reject } = Promise.withResolvers<Answer>();
    queue.waiting.push({ ask, promise, resolve, reject });
    const slot = queue.freeSlots.shift();
    if (slot !== undefined) void this.#serve(queue, slot);
    return promise;
  }

  async #serve(queue: BatchQueue<Ask, Answer>, slot: number): Promise<void> {
    for (await nextTurn(); queue.waiting.length > 0; await nextTurn()) {
      const batch = this.#take(queue);
      try {
        const asks = batch.map(({ ask }) => ask);
        const answers = await this.#batching.send(asks, slot);
        for (const [index, { resolve }] of batch.entries()) resolve(answers[index]!);
      } catch (error) {
        for (const { reject } of batch) reject(error);
      }
    }
    queue.freeSlots.push(slot);
    // The lowest is taken first, so that a quiet reader needs only one connection.
    queue.freeSlots.sort((one, other) => one - other);
  }

  /** A request can name a partition only once, so a second ask about it waits for the next. */
  #take(queue: BatchQueue<Ask, Answer>): PendingItem<Ask, Answer>[] {
    const batch = new Map<string, PendingItem<Ask, Answer>>();
    let filled = 0;
    queue.waiting = queue.waiting.filter((pending) => {
      if (filled >= 1) return true;
      const key = `${pending.ask.partition} ${pending.ask.topic}`;
      if (batch.has(key)) return true;
      batch.set(key, pending);
      filled += this.#batching.share(pending.ask);
      return false;
    });
    return [...batch.values()];
  }
}

/** Indexes a response by topic and partition. A broker need not keep the order of the request. */
export function answersByPartition<Topic extends { partitions: { partition: number }[] }>(
  topics: Topic[],
  keyOf: (topic: Topic) => string,
): (topic: string, partition: number) => Topic['partitions'][number] | undefined {
  const answers = new Map<string, Topic['partitions'][number]>();
  for (const topic of topics) {
    const key = keyOf(topic);
    for (const answer of topic.partitions) answers.set(`${answer.partition} ${key}`, answer);
  }
  return (topic, partition) => answers.get(`${partition} ${topic}`);
}
