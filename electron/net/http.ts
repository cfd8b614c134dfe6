import type { Agent, IncomingMessage } from 'node:http';
import { WeirError } from '../../shared/model/errors.ts';
import { Log } from '../log/log.ts';
import { cancelled } from './abort.ts';
import type { TokenProvider } from './credentials.ts';
import { type Dialer, hostOf, refusedCertificate } from './dialer.ts';

const log = new Log('net');

// An import would touch every export, and the WebSocket ones load undici, which takes longer than a small read.
const http = process.getBuiltinModule('node:http');

type HttpCredentials = Record<string, string>;

export interface HttpClientOptions {
  /** Such as `https://broker:8443`, or `https://one:8443,two:8443` for servers that stand in for each other. A path in it prefixes every request. */
  baseUrl: string;
  dialer: Dialer;
  token?: TokenProvider | undefined;
  /** Headers that stand in for `token`, and are withheld as it is. */
  credentials?: (() => Promise<HttpCredentials>) | undefined;
  /** Whether the target of a redirect from `path` belongs to the cluster, and so may see the token. */
  isMember?: (target: URL, path: string) => Promise<boolean>;
  /** Gives another address for the target of a redirect. */
  reroute?: (target: URL) => Promise<URL>;
  timeoutMs?: number | undefined;
  maxResponseBytes?: number | undefined;
}

export interface HttpRequest {
  method: string;
  /** Already escaped, with its query. It is sent as it stands. */
  path: string;
  /** What the log calls the request. The path itself is never logged, since one that a user gave can hold a secret. */
  route?: string | undefined;
  headers?: Record<string, string>;
  body?: Buffer | string | undefined;
  signal?: AbortSignal | undefined;
  timeoutMs?: number | undefined;
  followRedirects?: boolean;
}

export interface HttpResponse {
  status: number;
  headers: IncomingMessage['headers'];
  body: Buffer;
  /** The server that answered, after any redirects. */
  origin: string;
  /** True when a redirect led outside the cluster, so the request arrived without the token. */
  tokenWithheld: boolean;
}

type HttpAnswer = Omit<HttpResponse, 'tokenWithheld'>;

const DEFAULT_TIMEOUT_MS = 30_000;
const DEFAULT_MAX_RESPONSE_BYTES = 64 * 1024 * 1024;
/** What a server that is starting or stopping answers, or a gateway in front of one that is gone. */
const UNAVAILABLE_STATUSES = [502, 503, 504];
const MAX_REDIRECTS = 10;
const MAX_SOCKETS_PER_SERVER = 16;
/** Shorter than servers' own idle limits, so that a socket is rarely reused just as the server closes it. */
const IDLE_SOCKET_MS = 15_000;

export function parseHttpUrl(text: string): URL {
  const url = URL.parse(text);
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  throw new WeirError('INVALID_INPUT', `"${text}" is not an HTTP URL`, { hint: 'Write it as http://host:8080.' });
}

/** A path may hold a comma or a semicolon, so there the next server needs its scheme or its port. */
const BETWEEN_SERVERS = /\s*(?<![^/]\/[^/,;][^\s:]*)[,;]\s*|\s*[,;]\s*(?=https?:\/\/|[^/,;]+:\d+(?:[/,;]|$))/i;

/** The servers of `http://one:8080,two:8080/path`. Each may repeat the scheme, and has the last one's path by default. */
export function parseHttpServers(text: string): URL[] {
  const [first = '', ...others] = text.trim().split(BETWEEN_SERVERS);
  const scheme = /^https?:\/\//i.exec(first)?.[0];
  const servers = [first, ...others.map((other) => (other.includes('://') ? other : `${scheme}${other}`))].flatMap(
    (server) => URL.parse(server) ?? [],
  );
  if (scheme && servers.length === others.length + 1 && new Set(servers.map(({ protocol }) => protocol)).size === 1) {
    for (const server of servers) if (server.pathname === '/') server.pathname = servers.at(-1)!.pathname;
    return servers;
  }
  throw new WeirError('INVALID_INPUT', `"${text}" is not an HTTP URL`, {
    hint: 'Write it as http://host:8080, or as http://one:8080,two:8080 with one scheme for all.',
  });
}

export function portOf(url: URL): number {
  return Number(url.port) || (url.protocol === 'https:' ? 443 : 80);
}

/** HTTP over the dialer. It follows redirects itself, because `fetch` drops the token even within a cluster. */
export class HttpClient {
  readonly #servers: URL[];
  #preferred: URL;
  /** Failures to open a socket, after which nothing has been sent. */
  readonly #dialFailures = new WeakSet<object>();
  readonly #options: HttpClientOptions;
  readonly #closing = new AbortController();
  readonly #plain = this.#createAgent(false);
  readonly #secure = this.#createAgent(true);
  #firstSocket: 'unneeded' | 'awaited' | 'opened' = 'unneeded';

  constructor(options: HttpClientOptions) {
    this.#servers = parseHttpServers(options.baseUrl);
    this.#preferred = this.#servers[0]!;
    this.#options = options;
  }

  /** The server that is asked first. */
  get base(): URL {
    return this.#preferred;
  }

  /** It has dialled, and has never got through. */
  get isAwaitingFirstSocket(): boolean {
    return this.#firstSocket === 'awaited';
  }

  async request(request: HttpRequest): Promise<HttpResponse> {
    const credentials = await this.#credentials();
    let { target, path, answer } = await this.#firstAnswer(request, credentials);
    let trusted = true;
    for (let hops = 0; ; hops++) {
      const { location } = answer.headers;
      if (![307, 308].includes(answer.status) || !location || request.followRedirects === false) {
        return { ...answer, tokenWithheld: credentials !== undefined && !trusted };
      }
      if (hops === MAX_REDIRECTS) break;
      const named = parseHttpUrl(URL.parse(location, target.origin + path)?.href ?? location);
      const next = (await this.#options.reroute?.(named)) ?? named;
      // Once outside, always outside: a stranger must not steer a request that carries the token.
      trusted &&= credentials !== undefined && (await this.#maySeeToken(target, path, next));
      const outcome = credentials === undefined ? undefined : trusted ? 'token-sent' : 'token-withheld';
      log.debug('Redirected', { address: next.origin, via: target.origin, outcome });
      target = next;
      path = next.pathname + next.search;
      answer = await this.#loggedExchange(target, path, request, trusted ? credentials : undefined);
    }
    throw new WeirError('BROKER_UNAVAILABLE', `${this.base.origin} redirected more than ${MAX_REDIRECTS} times`);
  }

  close(): void {
    this.#closing.abort(new WeirError('CLOSED', 'The connection was closed'));
    this.#plain.destroy();
    this.#secure.destroy();
  }

  async #credentials(): Promise<HttpCredentials | undefined> {
    const { credentials, token } = this.#options;
    const headers = credentials ? await credentials() : token && { authorization: `Bearer ${await token()}` };
    if (!Object.values(headers ?? {}).some((value) => /[^\x20-\x7e]/.test(value))) return headers;
    throw new WeirError('INVALID_INPUT', 'The token holds a line break or another character that HTTP cannot carry');
  }

  /** Asks the servers in turn. A request that may change something goes to the next only if it was never sent. */
  async #firstAnswer(
    request: HttpRequest,
    credentials: HttpCredentials | undefined,
  ): Promise<{ target: URL; path: string; answer: HttpAnswer }> {
    const start = this.#servers.indexOf(this.#preferred);
    const turn = [...this.#servers.slice(start), ...this.#servers.slice(0, start)];
    const isRead = request.method === 'GET';
    const reasons: string[] = [];
    let unavailable: { target: URL; path: string; answer: HttpAnswer } | undefined;
    for (const [index, target] of turn.entries()) {
      const path = target.pathname.replace(/\/$/, '') + request.path;
      try {
        const answered = { target, path, answer: await this.#loggedExchange(target, path, request, credentials) };
        if (!isRead || !UNAVAILABLE_STATUSES.includes(answered.answer.status)) return answered;
        unavailable = answered;
      } catch (error) {
        if (!(error instanceof WeirError) || turn.length === 1 || ['CANCELLED', 'CLOSED'].includes(error.code))
          throw error;
        const isUnsent = this.#dialFailures.has(error);
        if (!isUnsent && !['CONNECT_FAILED', 'CONNECTION_LOST', 'TIMEOUT'].includes(error.code)) throw error;
        if (!isUnsent && !isRead) {
          this.#leave(target);
          throw error;
        }
        reasons.push(error.message);
        if (index === turn.length - 1 && !unavailable) {
          throw new WeirError(error.code, [...new Set(reasons)].join('. '), { hint: error.hint, cause: error });
        }
      }
      this.#leave(target);
    }
    return unavailable!;
  }

  #leave(server: URL): void {
    if (this.#preferred !== server || this.#servers.length === 1) return;
    this.#preferred = this.#servers[(this.#servers.indexOf(server) + 1) % this.#servers.length]!;
    log.info('Turning to the next server', { address: this.#preferred.origin, via: server.origin });
  }

  async #maySeeToken(from: URL, path: string, to: URL): Promise<boolean> {
    if (from.protocol === 'https:' && to.protocol !== 'https:') return false;
    return (
      this.#servers.some(({ origin }) => origin === to.origin) || ((await this.#options.isMember?.(to, path)) ?? false)
    );
  }

  #createAgent(tls: boolean): Agent {
    const agent = new http.Agent({ keepAlive: true, maxSockets: MAX_SOCKETS_PER_SERVER, timeout: IDLE_SOCKET_MS });
    agent.createConnection = ({ host, port }, done) => {
      const fail = (error: Error): void => {
        this.#dialFailures.add(error);
        (done as (error: Error) => void)(error);
      };
      const signal = AbortSignal.any([this.#closing.signal]);
      if (this.#firstSocket === 'unneeded') this.#firstSocket = 'awaited';
      this.#options.dialer.dial({ host: host!, port: Number(port), tls }, signal).then((socket) => {
        this.#firstSocket = 'opened';
        done?.(null, socket);
      }, fail);
      return undefined;
    };
    return agent;
  }

  async #loggedExchange(
    target: URL,
    path: string,
    request: HttpRequest,
    credentials: HttpCredentials | undefined,
  ): Promise<HttpAnswer> {
    const began = performance.now();
    const method = credentials === undefined ? undefined : 'token';
    const fields = { address: target.origin, request: `${request.method} ${request.route ?? ''}`.trim(), method };
    try {
      const answer = await this.#exchange(target, path, request, credentials);
      const ms = performance.now() - began;
      log.debug('Request answered', { ...fields, outcome: answer.status, bytes: answer.body.length, ms });
      return answer;
    } catch (error) {
      log.debug('Request failed', { ...fields, ms: performance.now() - began, error });
      throw error;
    }
  }

  #exchange(
    target: URL,
    path: string,
    request: HttpRequest,
    credentials: HttpCredentials | undefined,
  ): Promise<HttpAnswer> {
    const { origin } = target;
    const { maxResponseBytes = DEFAULT_MAX_RESPONSE_BYTES } = this.#options;
    const timeoutMs =
      request.timeoutMs ?? this.#options.timeoutMs ?? this.#options.dialer.silenceMs ?? DEFAULT_TIMEOUT_MS;
    const signal = AbortSignal.any([this.#closing.signal, ...(request.signal ? [request.signal] : [])]);
    return new Promise((resolve, reject) => {
      if (signal.aborted) throw cancelled(signal);
      const outgoing = http.request({
        agent: target.protocol === 'https:' ? this.#secure : this.#plain,
        host: hostOf(target),
        port: portOf(target),
        method: request.method,
        path,
        headers: {
          ...request.headers,
          host: target.host,
          ...(request.body !== undefined && { 'content-length': Buffer.byteLength(request.body) }),
          ...credentials,
        },
      });
      let settled = false;
      const settle = (outcome: HttpAnswer | Promise<HttpAnswer> | WeirError): void => {
        settled = true;
        clearTimeout(timer);
        signal.removeEventListener('abort', onAbort);
        if (!(outcome instanceof WeirError)) return resolve(outcome);
        reject(outcome);
        outgoing.destroy();
      };
      const onAbort = (): void => settle(cancelled(signal));
      const onTimeout = (): void => settle(new WeirError('TIMEOUT', `${origin} did not answer within ${timeoutMs} ms`));
      const timer = setTimeout(onTimeout, timeoutMs);
      signal.addEventListener('abort', onAbort);
      outgoing.on('error', (error) => {
        if (settled) return;
        const stale = outgoing.reusedSocket && request.method === 'GET';
        settle(
          stale ? this.#exchange(target, path, request, credentials) : explain(origin, error, !outgoing.reusedSocket),
        );
      });
      outgoing.on('response', (response) => {
        const chunks: Buffer[] = [];
        let size = 0;
        response.on('data', (chunk: Buffer) => {
          size += chunk.length;
          if (size <= maxResponseBytes) chunks.push(chunk);
          else
            settle(new WeirError('LIMIT_EXCEEDED', `${origin} sent more than the limit of ${maxResponseBytes} bytes`));
        });
        response.on('error', (error) => settle(explain(origin, error, false)));
        response.on('end', () => {
          settle({ status: response.statusCode ?? 0, headers: response.headers, body: Buffer.concat(chunks), origin });
        });
      });
      outgoing.end(request.body);
    });
  }
}

function explain(origin: string, error: NodeJS.ErrnoException, firstContact: boolean): WeirError {
  if (error instanceof WeirError) return error;
  const hint = 'Check that this is the HTTP port, and whether it needs https.';
  if (error.code?.startsWith('HPE_')) {
    return new WeirError('WRONG_PROTOCOL', `${origin} does not speak HTTP`, { hint, cause: error });
  }
  if (error.code?.startsWith('ERR_SSL_')) {
    return (
      refusedCertificate(origin, error) ??
      new WeirError('TLS_FAILED', `TLS with ${origin} failed: ${error.message.trim()}`, { cause: error })
    );
  }
  return firstContact
    ? new WeirError('CONNECT_FAILED', `${origin} closed the connection without an HTTP answer`, { hint, cause: error })
    : new WeirError('CONNECTION_LOST', `The connection to ${origin} was lost: ${error.message}`, { cause: error });
}
