import { hasCode, isTransient, WeirError } from '../../../../shared/model/errors.ts';
import { Backoff } from '../../../async/backoff.ts';
import { Log } from '../../../log/log.ts';
import { abortable } from '../../../net/abort.ts';
import { formatAddress } from '../../../net/dialer.ts';
import type { Address, Dialer } from '../../../net/dialer.ts';
import { check, isError } from '../wire/errors.ts';
import { FindCoordinator, Metadata } from '../wire/log-apis.ts';
import type { KafkaApi } from '../wire/types.ts';
import { KafkaConnection } from './connection.ts';
import type { Access } from './connection.ts';
import { createOffsetBatcher } from './offset-batcher.ts';
import type { ClusterMetadata, Node, SendRequest, TopicMetadata, TopicPartition } from './routing.ts';
import type { Sasl } from './sasl.ts';
import { TopicGatherer } from './topic-gatherer.ts';

const log = new Log('kafka');

/** Long enough for a planned change of leader. Outlasting a crash is left to the caller. */
const RETRY_MS = 3000;
/** The next bootstrap address is tried as well if the last has not answered by then. */
const HEAD_START_MS = 300;
/** However many partitions of a topic fail, its leaders are asked for no more often. */
const REFRESH_EVERY_MS = 100;
const LEGAL_TOPIC_NAME = /^(?!\.\.?$)[\w.-]{1,249}$/;
const COORDINATOR_TYPES = { group: 0, transaction: 1 };

export function isLegalTopicName(name: string): boolean {
  return LEGAL_TOPIC_NAME.test(name);
}

function topicNotFound(name: string): WeirError {
  const hint = isLegalTopicName(name) ? 'Check its name.' : 'A name has only letters, digits, ".", "_" and "-".';
  return new WeirError('TOPIC_NOT_FOUND', `The topic ${name} does not exist.`, { hint });
}

/** Undefined on a cluster that gives its topics no ids. */
export function topicIdOf({ id }: Pick<TopicMetadata, 'id'>): string | undefined {
  return id.some(Boolean) ? id.toString('base64url') : undefined;
}

export function checkTopicId(metadata: TopicMetadata, expected: string | undefined): void {
  if (expected === undefined || (topicIdOf(metadata) ?? expected) === expected) return;
  const message = `The topic ${metadata.name} was deleted, and another was made under its name.`;
  throw new WeirError('TOPIC_NOT_FOUND', message, { hint: 'Start again to read the new one.' });
}

/** Knows which broker leads or coordinates what, keeps connections to them, and follows their changes. */
export class Cluster {
  readonly bootstrap: Address[];
  readonly gatherer = new TopicGatherer();
  readonly offsetBatcher = createOffsetBatcher((leader) => this.sender(leader, this.signal));
  readonly #access: Access;
  readonly #closing = new AbortController();
  readonly #connections = new Map<string, Promise<KafkaConnection>>();
  readonly #topics = new Map<string, Promise<TopicMetadata>>();
  readonly #refreshing = new Map<string, Promise<TopicMetadata>>();
  readonly #coordinators = new Map<string, Node>();
  #nodes = new Map<number, Node>();
  #entry: Promise<KafkaConnection> | undefined;

  constructor(bootstrap: Address[], dialer: Dialer, sasl?: Sasl) {
    this.bootstrap = bootstrap;
    this.#access = { dialer, sasl };
  }

  get signal(): AbortSignal {
    return this.#closing.signal;
  }

  /** A connection to whichever broker answers. */
  entry(signal?: AbortSignal): Promise<KafkaConnection> {
    if (!this.#entry) {
      const forget = (): void => (this.#entry = undefined);
      this.#entry = this.#enter();
      // The callers get the failure. This only lets the next one connect again.
      this.#entry.then(({ closed }) => closed).then(forget, forget);
    }
    return abortable(this.#entry, signal);
  }

  /** A broker answers a connection's requests in turn, so slow ones take another `channel`. */
  sender(node: Node, signal: AbortSignal, channel = ''): SendRequest {
    const explain = (error: unknown): never => {
      if (!hasCode(error, 'CONNECT_FAILED')) throw error;
      const hint = `Broker ${node.id} advertises that address. It may be down, or its advertised.listeners out of reach.`;
      throw new WeirError(error.code, error.message, { hint, cause: error });
    };
    return async (api, request) => {
      const connection = await abortable(this.#connect(this.#addressOf(node), channel).catch(explain), signal);
      return abortable(connection.request(api, request), signal);
    };
  }

  /** Null asks for every topic. */
  async metadata(names: string[] | null, signal: AbortSignal): Promise<ClusterMetadata> {
    const request = { topics: names?.map((name) => ({ name })) ?? null, createMissingTopics: false };
    const ask = async (): Promise<ClusterMetadata> =>
      abortable((await this.entry(signal)).request(Metadata, request), signal);
    // Brokers close idle connections, and the next attempt may reach another broker.
    const answer = await ask().catch((error: unknown) =>
      hasCode(error, 'CONNECTION_LOST') ? ask() : Promise.reject(error),
    );
    if (answer.brokers.length > 0) this.#nodes = new Map(answer.brokers.map((broker) => [broker.id, broker]));
    return answer;
  }

  node(id: number): Node | undefined {
    return this.#nodes.get(id);
  }

  /** As last seen, unless `fresh`. Its partitions are in order. */
  topic(name: string, signal: AbortSignal, fresh = false): Promise<TopicMetadata> {
    if (fresh) {
      this.#topics.delete(name);
      this.#refreshing.delete(name);
    }
    return abortable(this.#known(name), signal);
  }

  /** Those that have a leader now. */
  async ledPartitions(name: string, signal: AbortSignal): Promise<number[]> {
    const { partitions } = await this.topic(name, signal, true);
    return partitions.filter(({ leader }) => leader >= 0).map(({ partition }) => partition);
  }

  async retrying<T>(attempt: () => Promise<T>, signal: AbortSignal, limitMs = RETRY_MS): Promise<T> {
    const deadline = Date.now() + limitMs;
    for (const backoff = new Backoff({ initialMs: 25, maxMs: 500 }); ; await backoff.wait(signal)) {
      try {
        return await attempt();
      } catch (error) {
        if (!isTransient(error) || signal.aborted || Date.now() > deadline) throw error;
        log.dropped('Trying again', error);
      }
    }
  }

  /** Runs `work` once for each broker that leads some of the partitions, and again for all if a leader has moved. */
  onLeaders<T>(
    topic: string,
    partitions: number[],
    work: (leader: Node, partitions: number[]) => Promise<T>,
    signal: AbortSignal,
    limitMs?: number,
  ): Promise<T[]> {
    const attempt = async (): Promise<T[]> => {
      try {
        const metadata = await this.topic(topic, signal);
        const led = Map.groupBy(partitions, (partition) => this.#leaderOf(metadata, partition));
        return await Promise.all([...led].map(([leader, own]) => work(leader, own)));
      } catch (error) {
        if (!signal.aborted) this.#topics.delete(topic);
        throw error;
      }
    };
    return this.retrying(attempt, signal, limitMs);
  }

  /** Runs `work` on a partition's leader, and again if that has moved. Other partitions never wait for its retries. */
  onLeader<T>(
    { topic, partition, topicId }: TopicPartition,
    work: (leader: Node) => Promise<T>,
    signal: AbortSignal,
  ): Promise<T> {
    let hasFailed = false;
    const attempt = async (): Promise<T> => {
      let metadata = await (hasFailed ? this.#refresh(topic) : this.#known(topic));
      hasFailed = true;
      if (topicId !== undefined && topicIdOf(metadata) !== topicId) metadata = await this.#refresh(topic);
      checkTopicId(metadata, topicId);
      return work(this.#leaderOf(metadata, partition));
    };
    return abortable(this.retrying(attempt, signal), signal);
  }

  /** The request, and so the answer, also has the other topics that are asked about just now. */
  askTogether<Response>(
    api: KafkaApi<{ topics: { name: string; partitions: number[] }[] }, Response>,
    leader: Node,
    topic: { name: string; partitions: number[] },
    signal: AbortSignal,
  ): Promise<Response> {
    const send = this.sender(leader, this.signal);
    const kind = `${api.name} ${formatAddress(leader)}`;
    return abortable(
      this.gatherer.ask(kind, topic, (topics) => send(api, { topics })),
      signal,
    );
  }

  /** The first question about a group or transaction makes a new cluster create its internal topic for them. */
  onCoordinator<T>(
    type: keyof typeof COORDINATOR_TYPES,
    key: string,
    work: (send: SendRequest) => Promise<T>,
    signal: AbortSignal,
    limitMs?: number,
  ): Promise<T> {
    const name = `${type} ${key}`;
    const find = async (): Promise<Node> => {
      const request = { key, keyType: COORDINATOR_TYPES[type] };
      const answer = await abortable((await this.entry(signal)).request(FindCoordinator, request), signal);
      check(answer, `find the coordinator of the ${name}`);
      return answer;
    };
    const attempt = async (): Promise<T> => {
      const node = this.#coordinators.get(name) ?? (await find());
      this.#coordinators.delete(name);
      const result = await work(this.sender(node, signal));
      this.#coordinators.set(name, node);
      return result;
    };
    return this.retrying(attempt, signal, limitMs);
  }

  async close(): Promise<void> {
    this.#closing.abort(new WeirError('CLOSED', 'The connection was closed'));
    const closing = [...this.#connections.values()].map(async (opening) => (await opening).close());
    // A connection that failed to open has told its caller, and needs no closing.
    await Promise.allSettled(closing);
  }

  #addressOf({ host, port }: Node): Address {
    return { host, port, tls: this.bootstrap.some(({ tls }) => tls) };
  }

  #connect(address: Address, channel: string): Promise<KafkaConnection> {
    const key = `${formatAddress(address)} ${channel}`;
    let opening = this.#connections.get(key);
    if (!opening) {
      const forget = (): boolean => this.#connections.delete(key);
      opening = KafkaConnection.open(this.#access, address, AbortSignal.any([this.signal]));
      // The callers get the failure. This only lets the next one connect again.
      opening.then(({ closed }) => closed).then(forget, forget);
      this.#connections.set(key, opening);
    }
    return opening;
  }

  async #enter(): Promise<KafkaConnection> {
    const attempts: Promise<KafkaConnection>[] = [];
    for (const address of [...this.bootstrap, ...[...this.#nodes.values()].map((node) => this.#addressOf(node))]) {
      attempts.push(this.#connect(address, ''));
      const answered = abortable(Promise.any(attempts), AbortSignal.timeout(HEAD_START_MS));
      // A slow or failed address only means that the next is tried. If all fail, that is thrown below.
      const connection = await answered.catch(() => undefined);
      if (connection) return connection;
    }
    // When all fail, the first address's failure is thrown. The dialer has logged the others.
    return Promise.any(attempts).catch(() => attempts[0]!);
  }

  #known(name: string): Promise<TopicMetadata> {
    let describing = this.#topics.get(name);
    if (!describing) {
      describing = this.#describe(name);
      this.#topics.set(name, describing);
      // The callers get the failure. This only lets the next one ask again.
      describing.catch(() => this.#topics.delete(name));
    }
    return describing;
  }

  /** Until the answer is there, everybody else goes on with the leaders as last seen. */
  #refresh(name: string): Promise<TopicMetadata> {
    let refreshing = this.#refreshing.get(name);
    if (!refreshing) {
      const describing = (refreshing = this.#describe(name));
      this.#refreshing.set(name, describing);
      void describing
        .then(
          () => this.#topics.set(name, describing),
          (error: unknown) => hasCode(error, 'TOPIC_NOT_FOUND') && this.#topics.delete(name),
        )
        .then(() => setTimeout(() => this.#refreshing.delete(name), REFRESH_EVERY_MS).unref());
    }
    return refreshing;
  }

  async #describe(name: string): Promise<TopicMetadata> {
    if (!isLegalTopicName(name)) throw topicNotFound(name);
    const { topics } = await this.gatherer.ask('Metadata', { name }, (asked) =>
      this.metadata(
        asked.map((one) => one.name),
        this.signal,
      ),
    );
    const topic = topics.find((one) => one.name === name);
    if (!topic || isError(topic.error, 'UNKNOWN_TOPIC_OR_PARTITION')) throw topicNotFound(name);
    check(topic, `describe ${name}`);
    topic.partitions.sort((one, other) => one.partition - other.partition);
    return topic;
  }

  #leaderOf({ name, partitions }: TopicMetadata, partition: number): Node {
    const leader = this.#nodes.get(partitions[partition]?.leader ?? -1);
    if (leader) return leader;
    throw new WeirError('BROKER_UNAVAILABLE', `Partition ${partition} of ${name} has no leader.`);
  }
}
