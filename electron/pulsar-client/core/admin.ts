import { unescape as unescapePath } from 'node:querystring';
import { hasCode, WeirError } from '../../../shared/model/errors.ts';
import { sharedInSample } from '../../async/sample.ts';
import { Log } from '../../log/log.ts';
import type { TokenProvider } from '../../net/credentials.ts';
import { type Dialer, formatAddress, hostOf } from '../../net/dialer.ts';
import { HttpClient, type HttpResponse, portOf } from '../../net/http.ts';
import { adminError, unreachableAdmin } from './admin-errors.ts';
import {
  classicPath,
  namespacePath,
  pathSegment,
  scalableCreationPath,
  scalablePath,
  scalableSubscriptionRoute,
} from './admin-paths.ts';
import type {
  AdminAutoScalePolicy,
  ClassicStats,
  PartitionedStats,
  ScalableStats,
  SegmentStats,
} from './admin-types.ts';
import { type Authentication, httpCredentials } from './authentication.ts';
import { ListenerDirectory } from './listener-directory.ts';
import { checkNamespace } from './topic-name.ts';

const log = new Log('pulsar');

export { classicPath, namespacePath, pathSegment, scalableCreationPath, scalablePath } from './admin-paths.ts';
export type * from './admin-types.ts';

export type Method = 'GET' | 'PUT' | 'POST' | 'DELETE';

export interface AdminRequest {
  /** Sent as JSON. */
  body?: unknown;
  query?: Record<string, string | number | boolean | string[] | undefined>;
  signal?: AbortSignal | undefined;
  timeoutMs?: number | undefined;
}

interface AdminOptions {
  adminUrl?: string | undefined;
  dialer: Dialer;
  token?: TokenProvider | undefined;
  authentication?: Authentication | undefined;
  operationTimeoutMs?: number | undefined;
  listenerName?: string | undefined;
  /** The hosts that lookups and layouts have named. */
  brokerHosts: ReadonlySet<string>;
  /** Adds the host of a topic's owner to them. */
  lookUp: (topic: string) => Promise<unknown>;
}

interface Cancellable {
  signal?: AbortSignal | undefined;
}
type Forceable = Cancellable & { force?: boolean | undefined };

const BROKER_LIST_LIFE_MS = 5000;

/** Pulsar's admin REST API. Namespaces are `tenant/namespace`, and topics are full names. */
export class Admin {
  readonly #http: HttpClient | undefined;
  readonly #listener: ListenerDirectory | undefined;
  readonly #brokerHosts: ReadonlySet<string>;
  readonly #lookUp: AdminOptions['lookUp'];
  #brokers: { at: number; list: Promise<string[] | 'refused'> } | undefined;

  constructor(options: AdminOptions) {
    const { adminUrl, dialer, token, operationTimeoutMs: timeoutMs, listenerName, brokerHosts, lookUp } = options;
    const credentials = httpCredentials(options.authentication);
    const reroute = async (target: URL): Promise<URL> => (await this.#listener?.reroute(target)) ?? target;
    const isMember = (target: URL, path: string): Promise<boolean> => this.#isMember(target, path);
    this.#http = adminUrl
      ? new HttpClient({ baseUrl: adminUrl, dialer, token, credentials, timeoutMs, isMember, reroute })
      : undefined;
    this.#listener = this.#http && listenerName ? new ListenerDirectory(this.#http, listenerName) : undefined;
    this.#brokerHosts = brokerHosts;
    this.#lookUp = lookUp;
  }

  /** False when no admin URL was given. */
  get available(): boolean {
    return this.#http !== undefined;
  }

  /** It has dialled the admin URL, and has never got through. */
  get isAwaitingFirstSocket(): boolean {
    return this.#http?.isAwaitingFirstSocket ?? false;
  }

  /** The answer's JSON, or `undefined` for an empty one. `path` starts at the server's root, as in `/admin/v2/tenants`. */
  async request<T = void>(method: Method, path: string, options: AdminRequest = {}): Promise<T> {
    const send = (): Promise<HttpResponse> => this.raw(method, path, options);
    const question = `${path} ${JSON.stringify(options.query)}`;
    const { body, origin } = await (method === 'GET' ? sharedInSample(options.signal, this, question, send) : send());
    try {
      return (body.length === 0 ? undefined : JSON.parse(body.toString())) as T;
    } catch (error) {
      throw new WeirError('WRONG_PROTOCOL', `${origin} did not answer ${path} with JSON`, {
        hint: "Check that the admin URL is a Pulsar broker's HTTP address.",
        cause: error,
      });
    }
  }

  /** For answers that are not JSON, such as metrics and entries. Refusals still throw. */
  async raw(
    method: Method,
    path: string,
    { body, query = {}, signal, timeoutMs }: AdminRequest = {},
  ): Promise<HttpResponse> {
    if (!this.#http) {
      throw new WeirError('UNSUPPORTED', 'This needs the admin API, and the connection has no admin URL', {
        hint: 'Add the admin URL, usually http://host:8080.',
      });
    }
    const pairs = Object.entries(query).flatMap(([name, values]) =>
      [values ?? []].flat().map((value) => `${name}=${encodeURIComponent(value)}`),
    );
    const asking = this.#http.request({
      method,
      path: pairs.length === 0 ? path : `${path}?${pairs.join('&')}`,
      route: path,
      headers: method === 'GET' ? {} : { 'content-type': 'application/json' },
      body: body === undefined ? undefined : JSON.stringify(body),
      signal,
      timeoutMs,
    });
    const response = await asking.catch((error: unknown) => Promise.reject(unreachableAdmin(error)));
    if (response.status >= 300) throw adminError(method, path, response);
    return response;
  }

  tenants(signal?: AbortSignal): Promise<string[]> {
    return this.request('GET', '/admin/v2/tenants', { signal });
  }

  async namespaces(tenant: string, signal?: AbortSignal): Promise<string[]> {
    return this.request('GET', `/admin/v2/namespaces/${pathSegment(tenant)}`, { signal });
  }

  async createNamespace(namespace: string, signal?: AbortSignal): Promise<void> {
    await this.request('PUT', namespacePath(namespace), { signal });
  }

  async scalableTopics(
    namespace: string,
    { properties = {}, signal }: Cancellable & { properties?: Record<string, string> } = {},
  ): Promise<string[]> {
    const query = { property: Object.entries(properties).map(([key, value]) => `${key}=${value}`) };
    return this.request('GET', `/admin/v2/scalable/${checkNamespace(namespace)}`, { query, signal });
  }

  async createScalableTopic(
    topic: string,
    options: Cancellable & { segments?: number; properties?: Record<string, string> } = {},
  ): Promise<void> {
    const { segments: numInitialSegments = 1, properties: body = {}, signal } = options;
    await this.request('PUT', scalableCreationPath(topic), { query: { numInitialSegments }, body, signal });
  }

  deleteScalableTopic(topic: string, { force, signal }: Forceable = {}): Promise<void> {
    return this.#scalable('DELETE', topic, '', { query: { force }, signal });
  }

  scalableStats(topic: string, signal?: AbortSignal): Promise<ScalableStats> {
    return this.#scalable('GET', topic, '/stats', { signal });
  }

  segmentStats(topic: string, segment: number, signal?: AbortSignal): Promise<SegmentStats> {
    return this.#scalable('GET', topic, `/segments/${segment}/stats`, { signal });
  }

  split(topic: string, segment: number, signal?: AbortSignal): Promise<void> {
    return this.#scalable('POST', topic, `/split/${segment}`, { signal });
  }

  merge(topic: string, first: number, second: number, signal?: AbortSignal): Promise<void> {
    return this.#scalable('POST', topic, `/merge/${first}/${second}`, { signal });
  }

  rebucket(topic: string, segment: number, bucketCount: number, signal?: AbortSignal): Promise<void> {
    return this.#scalable('POST', topic, `/rebucket/${segment}`, { query: { bucketCount }, signal });
  }

  /** It starts at the earliest message of the active segments. */
  async createSubscription(topic: string, name: string, type: 'STREAM' | 'QUEUE', signal?: AbortSignal): Promise<void> {
    await this.#scalable('PUT', topic, scalableSubscriptionRoute(name), { query: { type }, signal });
  }

  /** The segments decode the name once more, so one with a slash or a %-escape must also be deleted in its escaped form. */
  async deleteSubscription(topic: string, name: string, signal?: AbortSignal): Promise<void> {
    await this.#scalable('DELETE', topic, scalableSubscriptionRoute(name, /;/), { signal });
  }

  async seekSubscription(topic: string, name: string, timestamp: number, signal?: AbortSignal): Promise<void> {
    await this.#scalable('POST', topic, `${scalableSubscriptionRoute(name)}/seek`, { query: { timestamp }, signal });
  }

  async skipBacklog(topic: string, name: string, signal?: AbortSignal): Promise<void> {
    await this.#scalable('POST', topic, `${scalableSubscriptionRoute(name)}/skip-all`, { signal });
  }

  /** Only the topic's override. The policy in force is in its stats. */
  autoScalePolicy(topic: string, signal?: AbortSignal): Promise<AdminAutoScalePolicy | undefined> {
    return this.#scalable('GET', topic, '/autoScalePolicy', { signal });
  }

  /** `undefined` removes the override. */
  setAutoScalePolicy(topic: string, policy: AdminAutoScalePolicy | undefined, signal?: AbortSignal): Promise<void> {
    return this.#scalable(policy ? 'POST' : 'DELETE', topic, '/autoScalePolicy', { body: policy, signal });
  }

  /** Turns a classic topic into a scalable one, for good. */
  async migrate(topic: string, { force, signal }: Forceable = {}): Promise<void> {
    await this.request('POST', `${scalableCreationPath(topic)}/migrate`, { query: { force }, signal });
  }

  async createClassicTopic(
    topic: string,
    { partitions, signal }: Cancellable & { partitions?: number } = {},
  ): Promise<void> {
    if (partitions) await this.request('PUT', `${classicPath(topic)}/partitions`, { body: partitions, signal });
    else await this.request('PUT', classicPath(topic), { signal });
  }

  async deleteClassicTopic(topic: string, { force, signal }: Forceable = {}): Promise<void> {
    const suffix = (await this.partitionCount(topic, signal)) > 0 ? '/partitions' : '';
    await this.request('DELETE', classicPath(topic) + suffix, { query: { force }, signal });
  }

  async partitionCount(topic: string, signal?: AbortSignal): Promise<number> {
    const options = { query: { checkAllowAutoCreation: false }, signal };
    return (await this.request<{ partitions: number }>('GET', `${classicPath(topic)}/partitions`, options)).partitions;
  }

  async classicStats(topic: string, signal?: AbortSignal): Promise<ClassicStats> {
    return this.request('GET', `${classicPath(topic)}/stats`, { signal });
  }

  async partitionedStats(topic: string, signal?: AbortSignal): Promise<PartitionedStats> {
    return this.request('GET', `${classicPath(topic)}/partitioned-stats`, { query: { perPartition: true }, signal });
  }

  close(): void {
    this.#http?.close();
  }

  async #scalable<T>(method: Method, topic: string, route: string, options: AdminRequest): Promise<T> {
    const path = scalablePath(topic);
    try {
      return await this.request<T>(method, path + route, options);
    } catch (error) {
      // The controller's routes blame themselves for a missing topic. The plain route says what is wrong.
      if (hasCode(error, 'BROKER_REFUSED') && error.message.includes('initialize controller')) {
        await this.request('GET', path, { signal: options.signal });
      }
      throw error;
    }
  }

  async #isMember(target: URL, path: string): Promise<boolean> {
    if (this.#listener?.has(target)) return true;
    const http = this.#http!;
    const host = hostOf(target);
    // Lookups and broker ids do not give the HTTPS port, but there the certificate vouches for the host.
    const portIsPlausible = target.protocol === 'https:' || portOf(target) === portOf(http.base);
    if (portIsPlausible && this.#brokerHosts.has(host)) return true;
    if (!this.#brokers || Date.now() - this.#brokers.at > BROKER_LIST_LIFE_MS) {
      this.#brokers = { at: Date.now(), list: listBrokers(http) };
    }
    const brokers = await this.#brokers.list;
    if (brokers === 'refused') return this.#isOwner(target, path);
    const id = formatAddress({ host, port: portOf(target) });
    const sameHost = (broker: string): boolean => broker.replace(/:\d+$/, '') === target.hostname;
    return brokers.some((broker) => broker === id || (portIsPlausible && sameHost(broker)));
  }

  /** All that a role can check without the list: that the same request goes on, to a host that the cluster names. */
  async #isOwner(target: URL, path: string): Promise<boolean> {
    const asked = path.split('?')[0]!;
    if (unescapePath(target.pathname) !== unescapePath(asked)) return false;
    const [, namespace, local] = /\/admin\/v2\/persistent\/([^/]+\/[^/]+)\/([^/]+)/.exec(asked) ?? [];
    if (local && !this.#brokerHosts.has(hostOf(target))) {
      await this.#lookUp(`persistent://${namespace}/${unescapePath(local)}`).catch(
        log.drop('Could not look up the owner that a redirect names'),
      );
    }
    return this.#brokerHosts.has(hostOf(target));
  }
}

/** As `host:port`. Only a super-user may ask. */
async function listBrokers(http: HttpClient): Promise<string[] | 'refused'> {
  try {
    const { status, body } = await http.request({ method: 'GET', path: '/admin/v2/brokers', followRedirects: false });
    if (status === 401 || status === 403) return 'refused';
    const list: unknown = JSON.parse(body.toString());
    return Array.isArray(list) ? list.map(String) : [];
  } catch (error) {
    log.dropped('Could not list the brokers, so a redirect gets no token', error);
    return [];
  }
}
