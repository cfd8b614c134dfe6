import type { Agent, IncomingMessage } from 'node:http';
import { WeirError } from '../../shared/model/errors.ts';
import { Log } from '../log/log.ts';
import { cancelled } from './abort.ts';
import type { TokenProvider } from './credentials.ts';
import { type Dialer, hostOf, refusedCertificate } from './dialer.ts';

const log = new Log('net');

// An import would touch every export, and the WebSocket ones load undici, which takes longer than a small read.
const http = process.getBuiltinModule('node:http');

export interface HttpClientOptions {
  /** Such as `https://broker:8443`. A path in it prefixes every request. */
  baseUrl: string;
  dialer: Dialer;
  token?: TokenProvider | undefined;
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
const MAX_REDIRECTS = 10;
const MAX_SOCKETS_PER_SERVER = 16;
/** Shorter than servers' own idle limits, so that a socket is rarely reused just as the server closes it. */
const IDLE_SOCKET_MS = 15_000;

export function parseHttpUrl(text: string): URL {
  const url = URL.parse(text);
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  throw new WeirError('INVALID_INPUT', `"${text}" is not an HTTP URL`, { hint: 'Write it as http://host:8080.' });
}

export function portOf(url: URL): number {
  return Number(url.port) || (url.protocol === 'https:' ? 443 : 80);
}

/** HTTP over the dialer. It follows redirects itself, because `fetch` drops the token even within a cluster. */
export class HttpClient {
  readonly base: URL;
  readonly #options: HttpClientOptions;
  readonly #closing = new AbortController();
  readonly #plain = this.#createAgent(false);
  readonly #secure = this.#createAgent(true);
  #firstSocket: 'unneeded' | 'awaited' | 'opened' = 'unneeded';

  constructor(options: HttpClientOptions) {
    this.base = parseHttpUrl(options.baseUrl);
    this.#options = options;
  }

  /** It has dialled, and has never got through. */
  get isAwaitingFirstSocket(): boolean {
    return this.#firstSocket === 'awaited';
  }

  async request(request: HttpRequest): Promise<HttpResponse> {
    const token = await this.#options.token?.();
    if (token !== undefined && /[^\x20-\x7e]/.test(token)) {
      throw new WeirError('INVALID_INPUT', 'The token holds a line break or another character that HTTP cannot carry');
    }
    let target = this.base;
    let path = this.base.pathname.replace(/\/$/, '') + request.path;
    let trusted = true;
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      const answer = await this.#loggedExchange(target, path, request, trusted ? token : undefined);
      const { location } = answer.headers;
      if (![307, 308].includes(answer.status) || !location || request.followRedirects === false) {
        return { ...answer, tokenWithheld: token !== undefined && !trusted };
      }
      const named = parseHttpUrl(URL.parse(location, target.origin + path)?.href ?? location);
      const next = (await this.#options.reroute?.(named)) ?? named;
      // Once outside, always outside: a stranger must not steer a request that carries the token.
      trusted &&= token !== undefined && (await this.#maySeeToken(target, path, next));
      const outcome = token === undefined ? undefined : trusted ? 'token-sent' : 'token-withheld';
      log.debug('Redirected', { address: next.origin, via: target.origin, outcome });
      target = next;
      path = next.pathname + next.search;
    }
    throw new WeirError('BROKER_UNAVAILABLE', `${this.base.origin} redirected more than ${MAX_REDIRECTS} times`);
  }

  close(): void {
    this.#closing.abort(new WeirError('CLOSED', 'The connection was closed'));
    this.#plain.destroy();
    this.#secure.destroy();
  }

  async #maySeeToken(from: URL, path: string, to: URL): Promise<boolean> {
    if (from.protocol === 'https:' && to.protocol !== 'https:') return false;
    return to.origin === this.base.origin || ((await this.#options.isMember?.(to, path)) ?? false);
  }

  #createAgent(tls: boolean): Agent {
    const agent = new http.Agent({ keepAlive: true, maxSockets: MAX_SOCKETS_PER_SERVER, timeout: IDLE_SOCKET_MS });
    agent.createConnection = ({ host, port }, done) => {
      const fail = done as (error: Error) => void;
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
    token: string | undefined,
  ): Promise<HttpAnswer> {
    const began = performance.now();
    const method = token === undefined ? undefined : 'token';
    const fields = { address: target.origin, request: `${request.method} ${request.route ?? ''}`.trim(), method };
    try {
      const answer = await this.#exchange(target, path, request, token);
      const ms = performance.now() - began;
      log.debug('Request answered', { ...fields, outcome: answer.status, bytes: answer.body.length, ms });
      return answer;
    } catch (error) {
      log.debug('Request failed', { ...fields, ms: performance.now() - began, error });
      throw error;
    }
  }

  #exchange(target: URL, path: string, request: HttpRequest, token: string | undefined): Promise<HttpAnswer> {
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
          ...(token !== undefined && { authorization: `Bearer ${token}` }),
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
        settle(stale ? this.#exchange(target, path, request, token) : explain(origin, error, !outgoing.reusedSocket));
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
