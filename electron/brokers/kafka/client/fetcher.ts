import { WeirError } from '../../../../shared/model/errors.ts';
import { sleep } from '../../../async/flow.ts';
import { BLOCK_BYTES } from '../../block.ts';
import { wholeBatchBytes } from '../wire/batch.ts';
import { check, isError } from '../wire/errors.ts';
import { Fetch, FetchByName } from '../wire/log-apis.ts';
import type { ResponseOf } from '../wire/types.ts';
import { answersByPartition, Batcher } from './batcher.ts';
import { checkTopicId, topicIdOf } from './cluster.ts';
import type { Cluster } from './cluster.ts';
import type { Node, TopicPartition } from './routing.ts';

const CONNECTIONS_PER_BROKER = 4;
/** A reader that joins the others waits this long at most for their round to end. */
const FOR_NEW_RECORDS: FetchWait = { minBytes: 1, maxWaitMs: 200 };
/** Records on disk come at once. Before Kafka 3.8, the wait is also all the time that tiered storage gets. */
const FOR_STORED_RECORDS: FetchWait = { minBytes: 0, maxWaitMs: 5000 };
/** A larger fetch goes alone, so that its response becomes a block without being copied. */
const MAX_SHARING_BYTES = BLOCK_BYTES / 4;
const SHARED_FETCH_BYTES = 8 * BLOCK_BYTES;
const LIMIT_GROWTH = 4;
/** Between two waits, a client at its quota gets some answers at once. */
const THROTTLED_FOR_MS = 3000;
const OWN_ERROR = 'the broker met an error of its own, as when its tiered storage fails, and has logged it';

interface FetchWait {
  minBytes: number;
  maxWaitMs: number;
}

export interface Want extends TopicPartition {
  offset: number;
  /** The first batch comes whole, however large it is. */
  maxBytes: number;
  committedOnly: boolean;
  /** The leader epoch of what was read before `offset`. With it, the broker tells if that has been truncated. */
  lastFetchedEpoch?: number | undefined;
}

/** `records` has its ArrayBuffer to itself. */
export type FetchedPartition = ResponseOf<typeof Fetch>['topics'][number]['partitions'][number];

interface FetchRequest extends Want {
  leader: Node;
}

/**
 * Only the first partition of a response gets a batch that is over its limit, and before Kafka 4.2 only one gets records
 * from tiered storage. The others get none.
 */
function wasCutShort({ offset, committedOnly }: Want, fetched: FetchedPartition): boolean {
  if (fetched.error !== 0 || fetched.diverging) return false;
  const end = committedOnly ? fetched.lastStable : fetched.highWatermark;
  return offset < end && wholeBatchBytes(fetched.records, 0) === 0;
}

function withOwnRecords(fetched: FetchedPartition, maxBytes: number): FetchedPartition {
  const records = Buffer.allocUnsafeSlow(wholeBatchBytes(fetched.records, maxBytes));
  fetched.records.copy(records);
  return { ...fetched, records };
}

/** Reads partitions by plain Fetch requests, which join no group and open no fetch session. */
export class KafkaFetcher {
  readonly #cluster: Cluster;
  readonly #reading = new Batcher<FetchRequest, FetchedPartition | undefined>({
    send: (asks, slot) => this.#send(asks, `fetch ${slot}`, FOR_STORED_RECORDS),
    width: 2,
    share: ({ maxBytes }) => maxBytes / SHARED_FETCH_BYTES,
  });
  /** However many partitions are followed, they share one waiting request to each broker. */
  readonly #waiting = new Batcher<FetchRequest, FetchedPartition | undefined>({
    send: (asks) => this.#send(asks, `wait ${asks[0]!.committedOnly}`, FOR_NEW_RECORDS),
    width: 1,
    share: () => 0,
  });
  #throttledUntil = 0;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  get isThrottled(): boolean {
    return performance.now() < this.#throttledUntil;
  }

  /** Null when the offset is outside the log. Concurrent calls for little share one request to each broker. */
  fetch(want: Want, signal: AbortSignal): Promise<FetchedPartition | null> {
    let { maxBytes } = want;
    return this.#onLeader(want, signal, async (leader, kind) => {
      const ask = { ...want, leader, maxBytes };
      if (maxBytes > MAX_SHARING_BYTES) {
        return (await this.#send([ask], `fetch ${want.partition % CONNECTIONS_PER_BROKER}`, FOR_STORED_RECORDS))[0];
      }
      const fetched = await this.#reading.ask(kind, ask);
      if (!fetched || !wasCutShort(want, fetched)) return fetched && withOwnRecords(fetched, want.maxBytes);
      maxBytes *= LIMIT_GROWTH;
      return undefined;
    });
  }

  /** Gives the broker a moment for records to arrive, and tells where the log ends then. */
  poll(want: Omit<Want, 'maxBytes'>, signal: AbortSignal): Promise<Omit<FetchedPartition, 'records'> | null> {
    return this.#onLeader(want, signal, (leader, kind) => this.#waiting.ask(kind, { ...want, leader, maxBytes: 1 }));
  }

  /** Repeats `ask` until it gives an answer. */
  #onLeader(
    want: Omit<Want, 'maxBytes'>,
    signal: AbortSignal,
    ask: (leader: Node, kind: string) => Promise<FetchedPartition | undefined>,
  ): Promise<FetchedPartition | null> {
    const attempt = async (leader: Node): Promise<FetchedPartition | null> => {
      const kind = `${leader.id} ${leader.host} ${leader.port} ${want.committedOnly} ${want.topicId === undefined}`;
      let fetched: FetchedPartition | undefined;
      while (!(fetched = await ask(leader, kind))) signal.throwIfAborted();
      if (isError(fetched.error, 'OFFSET_OUT_OF_RANGE')) return null;
      const message = isError(fetched.error, 'UNKNOWN_SERVER_ERROR') ? OWN_ERROR : null;
      check({ error: fetched.error, message }, `read partition ${want.partition} of ${want.topic}`);
      return fetched;
    };
    return this.#cluster.onLeader(want, attempt, signal);
  }

  /** A client over its quota gets an empty answer, and the time to stay away. Its asks are then undefined. */
  async #send(asks: FetchRequest[], channel: string, wait: FetchWait): Promise<(FetchedPartition | undefined)[]> {
    const { signal } = this.#cluster;
    const { leader, committedOnly, topicId } = asks[0]!;
    const topics = [...Map.groupBy(asks, (ask) => ask.topicId ?? ask.topic).values()].map((partitions) => ({
      name: partitions[0]!.topic,
      ...(topicId && { id: Buffer.from(partitions[0]!.topicId!, 'base64url') }),
      partitions,
    }));
    const request = { ...wait, maxBytes: 2 * SHARED_FETCH_BYTES, committedOnly, topics };
    const answer = await this.#cluster.sender(leader, signal, channel)(topicId ? Fetch : FetchByName, request);
    check(answer, 'fetch');
    if (answer.throttleMs > 0) {
      this.#throttledUntil = performance.now() + answer.throttleMs + THROTTLED_FOR_MS;
      await sleep(answer.throttleMs, signal);
    }
    const answerTo = answersByPartition(answer.topics, (topic) => topicIdOf(topic) ?? topic.name);
    const wentById = answer.topics.some(topicIdOf);
    const found = asks.map((ask) => answerTo(wentById ? ask.topicId! : ask.topic, ask.partition));
    if (answer.throttleMs === 0 && !found.some(Boolean)) {
      throw new WeirError('BROKER_UNAVAILABLE', 'The broker answered a fetch with nothing.');
    }
    if (topicId && !wentById && found.some((fetched) => fetched?.records.length)) await this.#checkIds(asks);
    return found;
  }

  /** Before Kafka 3.1 a fetch goes by name, so only asking afterwards tells whose records it brought. */
  async #checkIds(asks: FetchRequest[]): Promise<void> {
    const { signal } = this.#cluster;
    for (const { topic, topicId } of new Map(asks.map((ask) => [ask.topicId, ask])).values()) {
      try {
        checkTopicId(await this.#cluster.topic(topic, signal, true), topicId);
      } catch (cause) {
        // Other topics may share the request. Each asks again, and only this one then fails for good.
        throw new WeirError('BROKER_UNAVAILABLE', `The topic ${topic} may have changed during a fetch.`, { cause });
      }
    }
  }
}
