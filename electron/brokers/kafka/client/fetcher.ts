import { setImmediate as nextTurn } from 'node:timers/promises';
import { WeirError } from '../../../../shared/model/errors.ts';
import { sleep } from '../../../async/flow.ts';
import { abortable } from '../../../net/abort.ts';
import { BLOCK_BYTES } from '../../block.ts';
import { check, isError } from '../wire/errors.ts';
import { Fetch } from '../wire/log-apis.ts';
import type { ResponseOf } from '../wire/types.ts';
import type { Cluster, Node, Send } from './cluster.ts';

const CONNECTIONS_PER_BROKER = 4;
/** A reader that joins the others waits this long at most for their round to end. */
const ROUND_MS = 200;

export interface Want {
  topic: string;
  partition: number;
  offset: number;
  /** The first batch comes whole, however large it is. */
  maxBytes: number;
  committedOnly: boolean;
}

type Answer = ResponseOf<typeof Fetch>;
/** `records` has its ArrayBuffer to itself. */
export type Fetched = Answer['topics'][number]['partitions'][number];

interface Waiter extends Want {
  arrival: PromiseWithResolvers<Fetched | undefined>;
}

function fetchAll(send: Send, wants: Want[], maxWaitMs: number): Promise<Answer> {
  const topics = [...Map.groupBy(wants, ({ topic }) => topic)].map(([name, partitions]) => ({ name, partitions }));
  const committedOnly = wants.every((want) => want.committedOnly);
  return send(Fetch, { maxWaitMs, minBytes: 1, maxBytes: 4 * BLOCK_BYTES, committedOnly, topics });
}

function answerTo({ topic, partition }: Want, answer: Answer): Fetched | undefined {
  return answer.topics.find(({ name }) => name === topic)?.partitions.find((found) => found.partition === partition);
}

/** Reads partitions by plain Fetch requests, which join no group and leave nothing behind on the broker. */
export class Fetcher {
  readonly #cluster: Cluster;
  /** By broker and isolation level, who waits for the next round. */
  readonly #waiting = new Map<string, Waiter[]>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  /** Null when the offset is outside the log. With `wait`, the broker is given a moment for records to arrive. */
  async fetch(want: Want, signal: AbortSignal, wait = false): Promise<Fetched | null> {
    const action = `read partition ${want.partition} of ${want.topic}`;
    const attempt = async (leader: Node): Promise<Fetched | null> => {
      let fetched: Fetched | undefined;
      while (!fetched)
        fetched = await (wait ? abortable(this.#join(leader, want), signal) : this.#now(leader, want, signal));
      if (isError(fetched.error, 'OFFSET_OUT_OF_RANGE')) return null;
      check(fetched, action);
      return fetched;
    };
    const [fetched = null] = await this.#cluster.onLeaders(want.topic, [want.partition], attempt, signal);
    return fetched;
  }

  async #now(leader: Node, want: Want, signal: AbortSignal): Promise<Fetched | undefined> {
    const send = this.#cluster.sender(leader, signal, `fetch ${want.partition % CONNECTIONS_PER_BROKER}`);
    const answer = await fetchAll(send, [want], 0);
    await this.#heed(answer, signal);
    return answerTo(want, answer);
  }

  /** A client over its quota gets an empty answer, and the time to stay away. */
  async #heed(answer: Answer, signal: AbortSignal): Promise<void> {
    check(answer, 'fetch');
    if (answer.throttleMs > 0) return sleep(answer.throttleMs, signal);
    if (answer.topics.length === 0)
      throw new WeirError('BROKER_UNAVAILABLE', 'The broker answered a fetch with nothing.');
  }

  /** However many partitions are followed, they share one waiting request to each broker. */
  #join(leader: Node, want: Want): Promise<Fetched | undefined> {
    const channel = `wait ${leader.id} ${leader.host} ${leader.port} ${want.committedOnly}`;
    const waiter: Waiter = { ...want, arrival: Promise.withResolvers() };
    const waiters = this.#waiting.get(channel);
    if (waiters) waiters.push(waiter);
    else void this.#serve(leader, channel, [waiter]);
    return waiter.arrival.promise;
  }

  async #serve(leader: Node, channel: string, waiters: Waiter[]): Promise<void> {
    const { signal } = this.#cluster;
    const send = this.#cluster.sender(leader, signal, channel);
    this.#waiting.set(channel, waiters);
    for (await nextTurn(); waiters.length > 0; await nextTurn()) {
      // A request can name a partition only once, so a second reader of it waits for the next round.
      const byPartition = [
        ...Map.groupBy(waiters.splice(0), ({ topic, partition }) => `${partition} ${topic}`).values(),
      ];
      const round = byPartition.map(([first]) => first!);
      waiters.push(...byPartition.flatMap((readers) => readers.slice(1)));
      try {
        const answer = await fetchAll(send, round, ROUND_MS);
        await this.#heed(answer, signal);
        for (const waiter of round) {
          const fetched = answerTo(waiter, answer);
          waiter.arrival.resolve(
            fetched && { ...fetched, records: Buffer.from(new Uint8Array(fetched.records).buffer) },
          );
        }
      } catch (error) {
        for (const { arrival } of round) arrival.reject(error);
      }
    }
    this.#waiting.delete(channel);
  }
}
