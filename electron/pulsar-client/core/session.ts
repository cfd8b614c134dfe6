import { setMaxListeners } from 'node:events';
import { hasCode, WeirError } from '../../../shared/model/errors.ts';
import { Log } from '../../log/log.ts';
import { abortable } from '../../net/abort.ts';
import { type Address, type Dialer, formatAddress, hostOf } from '../../net/dialer.ts';
import type { BrokerUrls, Requests } from '../wire/commands.ts';
import { Admin } from './admin.ts';
import { isServerError } from './broker-errors.ts';
import type { PulsarConnection } from './connection.ts';
import { ConnectionPool, type PoolSettings } from './connection-pool.ts';
import { LookupLimiter, type LookupLimits } from './lookup-limiter.ts';
import { OldPartitionCounts } from './old-partition-counts.ts';
import { ReaderNames } from './reader-names.ts';
import { parseServiceUrl } from './service-url.ts';
import { checkNamespace } from './topic-name.ts';

const log = new Log('pulsar');

export interface SessionOptions extends PoolSettings, LookupLimits {
  serviceUrl: string;
  /** Without it every admin call fails with UNSUPPORTED. */
  adminUrl?: string | undefined;
  /** In place of `dialer`, for all but the admin API. */
  brokerDialer?: Dialer | undefined;
  /** Chooses among a broker's advertised listeners. */
  listenerName?: string | undefined;
}

export interface ServerHandle {
  serverVersion: string;
  /** The version is then the proxy's own, and says nothing of the brokers. */
  isProxy: boolean;
  supportsScalableTopics: boolean;
  /** Resolves when that socket is lost. */
  closed: Promise<WeirError>;
}

export interface StoredSchema {
  /** The protocol's name for the type, such as `Avro`, `Json`, `String`, `Int64` or `KeyValue`. */
  type: string;
  name: string;
  data: Buffer;
  properties: Record<string, string>;
  version: Buffer | undefined;
}

/** A broker, and whether it is reached by way of the service URL. */
interface BrokerRoute {
  broker: Address;
  proxied: boolean;
}

const MAX_REMEMBERED_ROUTES = 20_000;
const FIRST_SCALABLE_VERSION = 5;
/** As the target of a connection, it makes a proxy choose a broker. A broker itself ignores it. */
const ANY_BROKER = '';

function majorVersion(serverVersion: string): number {
  return Number(/\d+/.exec(serverVersion)?.[0]);
}

function noScalableTopics({ serverVersion, isProxy }: Pick<ServerHandle, 'serverVersion' | 'isProxy'>): WeirError {
  const version = serverVersion.replace(/^Pulsar Server\s*/, '');
  if (isProxy && majorVersion(version) < FIRST_SCALABLE_VERSION) {
    const cause = `This proxy (${version}) is older than Pulsar 5 and carries no scalable topics, whatever its brokers have.`;
    return new WeirError('UNSUPPORTED', cause, {
      hint: 'Upgrade the proxy, or connect to a broker. Classic topics work by their persistent:// names.',
    });
  }
  const why = majorVersion(version) >= FIRST_SCALABLE_VERSION ? 'has them switched off' : 'is older than Pulsar 5';
  return new WeirError('UNSUPPORTED', `There are no scalable topics here, because this broker (${version}) ${why}.`, {
    hint: 'Classic topics work by their persistent:// names.',
  });
}

/** Everything shared by the users of one cluster: its connections, its lookups and its admin API. */
export class PulsarSession {
  readonly admin: Admin;
  /** Pulsar 3.0 keeps track of a topic's transactions only once a producer has said that it may use them. */
  hasClassicTransactions = false;
  readonly readerNames = new ReaderNames();
  readonly #oldCounts: OldPartitionCounts;
  readonly #options: SessionOptions;
  readonly #service: [Address, ...Address[]];
  readonly #closing = new AbortController();
  readonly #pool: ConnectionPool;
  readonly #lookups: LookupLimiter;
  readonly #routes = new Map<string, Promise<BrokerRoute>>();
  readonly #brokerHosts = new Set<string>();
  #preferred = 0;
  /** Unknown until a lookup has been answered. */
  #behindProxy: boolean | undefined;
  #withoutScalableTopics: string | undefined;

  constructor(options: SessionOptions) {
    // Every producer, consumer and watch listens for the closing.
    setMaxListeners(0, this.signal);
    this.#options = options;
    this.#pool = new ConnectionPool({ ...options, dialer: options.brokerDialer ?? options.dialer }, this.signal);
    this.#lookups = new LookupLimiter(options);
    this.#service = parseServiceUrl(options.serviceUrl);
    this.admin = new Admin({ ...options, brokerHosts: this.#brokerHosts, lookUp: (topic) => this.#lookUp(topic) });
    this.#oldCounts = new OldPartitionCounts({
      admin: this.admin,
      listTopics: (namespace) => this.classicTopics(namespace),
      countOnBinaryPort: (topic, signal) => this.autoCreate(topic, signal),
    });
  }

  /** Aborts when the session closes. */
  get signal(): AbortSignal {
    return this.#closing.signal;
  }

  get usesTls(): boolean {
    return this.#service[0].tls;
  }

  get listenerName(): string | undefined {
    return this.#options.listenerName;
  }

  /** Why the cluster has no scalable topics, if the last `connect` found that. */
  get withoutScalableTopics(): string | undefined {
    return this.#withoutScalableTopics;
  }

  /** Fails at once, with no retry. */
  async connect(signal?: AbortSignal): Promise<ServerHandle> {
    const { serverVersion, isProxy, features, closed } = await this.serviceConnection(signal);
    // A proxy greets in its own name, and may leave out what its brokers can do. An old one refuses ANY_BROKER.
    const mayBeModest = !features.supportsScalableTopics && majorVersion(serverVersion) >= FIRST_SCALABLE_VERSION;
    const offered = mayBeModest ? (await this.serviceConnection(signal, ANY_BROKER)).features : features;
    const supportsScalableTopics = offered.supportsScalableTopics === true;
    this.#withoutScalableTopics = supportsScalableTopics
      ? undefined
      : noScalableTopics({ serverVersion, isProxy }).message;
    return { serverVersion, isProxy, supportsScalableTopics, closed };
  }

  /** Zero for a topic without partitions. */
  async partitionCount(topic: string, signal?: AbortSignal): Promise<number> {
    const connection = await this.serviceConnection(signal);
    if (!connection.features.supportsGetPartitionedMetadataWithoutAutoCreation) {
      // Older brokers ignore the flag and would create the topic.
      return this.#oldCounts.count(topic, signal);
    }
    return this.#countPartitions(topic, false, signal);
  }

  /** Lets the broker create a classic topic by its own policy, and gives the number of partitions. */
  autoCreate(topic: string, signal?: AbortSignal): Promise<number> {
    return this.#countPartitions(topic, true, signal);
  }

  /** The connection to a broker that the cluster has named outside a lookup, as serving `topic`. */
  async brokerConnection(urls: BrokerUrls, topic: string, signal?: AbortSignal): Promise<PulsarConnection> {
    // Only a lookup tells whether there is a proxy.
    if (this.#behindProxy === undefined)
      await abortable(
        this.#lookUp(topic).catch(log.drop('Could not look up whether there is a proxy', { topic })),
        signal,
      );
    const proxied = this.#behindProxy === true;
    return this.#follow(
      { broker: this.#addressOf({ ...urls, proxyThroughServiceUrl: proxied }, topic), proxied },
      signal,
    );
  }

  /** Persistent topics, with each partition under its own name. */
  async classicTopics(namespace: string, signal?: AbortSignal): Promise<string[]> {
    const question = { namespace: checkNamespace(namespace), mode: 'PERSISTENT' } as const;
    const { topics } = await (await this.serviceConnection(signal)).request('getTopicsOfNamespace', question, signal);
    return topics.filter((topic) => topic.startsWith('persistent://'));
  }

  /** The latest schema or that of an entry's `schemaVersion`, or nothing if the topic has none. */
  async getSchema(topic: string, version?: Uint8Array, signal?: AbortSignal): Promise<StoredSchema | undefined> {
    const schemaVersion = version && Buffer.from(version);
    const connection = await this.serviceConnection(signal);
    try {
      const answer = await connection.request('getSchema', { topic, schemaVersion }, signal);
      if (!answer.schema) return undefined;
      const { type, name, schemaData, properties } = answer.schema;
      const entries = properties.map(({ key, value }) => [key, value] as const);
      const data = Buffer.from(schemaData);
      return { type, name, data, properties: Object.fromEntries(entries), version: answer.schemaVersion };
    } catch (error) {
      if (isServerError(error, 'TopicNotFound')) return undefined;
      throw error;
    }
  }

  /** The connection for lookups. With `proxyTo`, one that a proxy passes on to a broker. */
  async serviceConnection(signal?: AbortSignal, proxyTo?: string, slot = 0): Promise<PulsarConnection> {
    for (let tried = 1; ; tried++) {
      const index = this.#preferred;
      try {
        return await abortable(this.#pool.get(this.#service[index]!, proxyTo, slot), signal);
      } catch (error) {
        if (signal?.aborted || !hasCode(error, 'CONNECT_FAILED', 'TIMEOUT')) throw error;
        this.#preferred = (index + 1) % this.#service.length;
        if (tried >= this.#service.length) throw error;
      }
    }
  }

  /**
   * For the commands of scalable topics, which a proxy drops unless it is passing the connection on to a broker.
   * Refuses on brokers before Pulsar 5, which hang up on them.
   */
  async scalableConnection(signal?: AbortSignal): Promise<PulsarConnection> {
    const server = await this.connect(signal);
    if (!server.supportsScalableTopics) throw noScalableTopics(server);
    const connection = await this.serviceConnection(signal, ANY_BROKER);
    if (!connection.features.supportsScalableTopics) throw noScalableTopics(connection);
    return connection;
  }

  /** The connection to a physical topic's owner. The lookup is remembered until `forgetOwner`. */
  async ownerConnection(topic: string, signal?: AbortSignal): Promise<PulsarConnection> {
    let route = this.#routes.get(topic);
    if (!route) {
      if (this.#routes.size >= MAX_REMEMBERED_ROUTES) this.#routes.clear();
      this.#routes.set(topic, (route = this.#lookUp(topic)));
      // The callers get the failure. This only lets the next one look up again.
      route.catch(() => this.forgetOwner(topic));
    }
    try {
      return await this.#follow(await abortable(route, signal), signal, this.#pool.slotOf(topic));
    } catch (error) {
      if (!signal?.aborted) this.forgetOwner(topic);
      throw error;
    }
  }

  forgetOwner(topic: string): void {
    this.#routes.delete(topic);
  }

  /** Records that the cluster named this broker, so that admin redirects to its host may carry the token. */
  noteBroker(url: string | undefined): void {
    const parsed = URL.parse(url ?? '');
    if (parsed?.hostname) this.#brokerHosts.add(hostOf(parsed));
  }

  async close(): Promise<void> {
    const reason = new WeirError('CLOSED', 'The connection was closed');
    this.#closing.abort(reason);
    this.admin.close();
    await this.#pool.close(reason);
  }

  async #countPartitions(topic: string, metadataAutoCreationEnabled: boolean, signal?: AbortSignal): Promise<number> {
    const ask = async (): Promise<Requests['partitionMetadata'][1]> =>
      (await this.serviceConnection(signal)).request('partitionMetadata', { topic, metadataAutoCreationEnabled });
    return (await abortable(this.#lookups.run(ask), signal)).partitions ?? 0;
  }

  async #follow({ broker, proxied }: BrokerRoute, signal?: AbortSignal, slot = 0): Promise<PulsarConnection> {
    try {
      if (proxied) return await this.serviceConnection(signal, formatAddress(broker), slot);
      return await abortable(this.#pool.get(broker, undefined, slot), signal);
    } catch (error) {
      if (proxied || signal?.aborted || !hasCode(error, 'CONNECT_FAILED', 'TIMEOUT')) throw error;
      throw new WeirError(error.code, `The cluster advertises ${formatAddress(broker)}. ${error.message}`, {
        hint: 'If that broker is running, make its address reachable from here, or give the listener name for this network.',
        cause: error,
      });
    }
  }

  #lookUp(topic: string): Promise<BrokerRoute> {
    return this.#lookups.run(() => this.#followRedirects(topic));
  }

  async #followRedirects(topic: string): Promise<BrokerRoute> {
    const { maxRedirects } = this.#lookups;
    let connection = await this.serviceConnection();
    let authoritative = false;
    for (let hops = 0; hops <= maxRedirects; hops++) {
      const advertisedListenerName = this.#options.listenerName;
      const question = { topic, authoritative, advertisedListenerName };
      const answer: Requests['lookupTopic'][1] = await connection.request('lookupTopic', question);
      const route = { broker: this.#addressOf(answer, topic), proxied: answer.proxyThroughServiceUrl === true };
      this.#brokerHosts.add(route.broker.host);
      this.#behindProxy ||= route.proxied;
      log.debug(answer.response === 'Connect' ? 'Found the owner' : 'Redirected', {
        topic,
        address: formatAddress(route.broker),
        via: formatAddress(connection.address),
        kind: route.proxied ? 'proxied' : 'direct',
      });
      if (answer.response === 'Connect') return route;
      authoritative = answer.authoritative === true;
      connection = await this.#follow(route);
    }
    throw new WeirError('BROKER_UNAVAILABLE', `The lookup of ${topic} was redirected more than ${maxRedirects} times`);
  }

  #addressOf(urls: BrokerUrls & { proxyThroughServiceUrl?: boolean }, topic: string): Address {
    // Behind a proxy the address is only a name. Otherwise TLS never falls back to plain text.
    const spare = urls.proxyThroughServiceUrl ? urls.brokerServiceUrl : undefined;
    const url = this.usesTls ? urls.brokerServiceUrlTls || spare : urls.brokerServiceUrl || urls.brokerServiceUrlTls;
    if (url) return parseServiceUrl(url)[0];
    throw new WeirError('BROKER_REFUSED', `The broker that owns ${topic} advertises no address of the right kind`, {
      hint: 'With pulsar+ssl://, every broker needs brokerServicePortTls.',
    });
  }
}
