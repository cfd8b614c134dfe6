// A broker redirects an admin call to the listener on whose port the call arrived, but for one case: it names a
// scalable topic's controller by its internal address. An HTTP lookup gives a broker's address in both forms.

import { Log } from '../../log/log.ts';
import { formatAddress, hostOf } from '../../net/dialer.ts';
import { type HttpClient, portOf } from '../../net/http.ts';

const log = new Log('pulsar');

const TOPIC_ROUTE = /\/admin\/v2\/(scalable|persistent)\/([^/]+\/[^/]+)\/([^/]+)/;

interface Lookup {
  /** The `host:port` of its internal HTTP address. */
  brokerId?: string;
  httpUrl?: string;
  httpUrlTls?: string;
}

interface StoredLayout {
  segments?: Record<string, { segmentId: number; hashRange: { start: number; end: number } }>;
}

const hex = (hash: number): string => hash.toString(16).padStart(4, '0');

/** The HTTP addresses of a cluster's brokers on one advertised listener, learnt as redirects name them. */
export class ListenerDirectory {
  readonly #http: HttpClient;
  readonly #listenerName: string;
  /** The origin on the listener, by that origin's `host:port` and by the broker's id. */
  readonly #origins = new Map<string, string>();

  constructor(http: HttpClient, listenerName: string) {
    this.#http = http;
    this.#listenerName = listenerName;
  }

  /** Whether a lookup has given this as a broker's address. */
  has(target: URL): boolean {
    return this.#originFor(target) === target.origin;
  }

  /** The same request to the same broker on the listener, or as it is if the cluster does not tell that address. */
  async reroute(target: URL): Promise<URL> {
    if (!this.#originFor(target)) {
      for await (const topic of this.#topicsOf(target)) {
        await this.#lookUp(topic);
        if (this.#originFor(target)) break;
      }
    }
    return new URL(target.href.replace(target.origin, this.#originFor(target) ?? target.origin));
  }

  #originFor(target: URL): string | undefined {
    return this.#origins.get(formatAddress({ host: hostOf(target), port: portOf(target) }));
  }

  /** Those whose owner the call may have been sent to, as paths. */
  async *#topicsOf({ pathname }: URL): AsyncGenerator<string> {
    const [route, kind, namespace, name] = TOPIC_ROUTE.exec(pathname) ?? [];
    if (!route) return;
    yield `${kind === 'scalable' ? 'topic' : 'persistent'}/${namespace}/${name}`;
    if (kind !== 'scalable') return;
    const { segments = {} } = await this.#get<StoredLayout>(route);
    for (const { segmentId, hashRange } of Object.values(segments)) {
      yield `segment/${namespace}/${name}%2F${hex(hashRange.start)}-${hex(hashRange.end)}-${segmentId}`;
    }
  }

  async #lookUp(topic: string): Promise<void> {
    const path = `/lookup/v2/topic/${topic}?listenerName=${encodeURIComponent(this.#listenerName)}`;
    const { brokerId, httpUrl, httpUrlTls } = await this.#get<Lookup>(path);
    const url = URL.parse((this.#http.base.protocol === 'https:' ? httpUrlTls : httpUrl) ?? '');
    if (!url) return;
    this.#origins.set(formatAddress({ host: hostOf(url), port: portOf(url) }), url.origin);
    if (brokerId) this.#origins.set(brokerId, url.origin);
  }

  /** A failure leaves the redirect as it was, and following it then gives the better error. */
  async #get<T>(path: string): Promise<Partial<T>> {
    try {
      const { status, body } = await this.#http.request({ method: 'GET', path, followRedirects: false });
      return status === 200 ? { ...(JSON.parse(body.toString()) as T) } : {};
    } catch (error) {
      log.dropped("Could not ask for a broker's listeners", error);
      return {};
    }
  }
}
