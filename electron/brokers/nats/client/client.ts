import { setMaxListeners } from 'node:events';
import { asSentence, hasCode, messageOf, WeirError } from '../../../../shared/model/errors.ts';
import type { ErrorCode } from '../../../../shared/model/errors.ts';
import { Notifier, scope, sleep } from '../../../async/flow.ts';
import { Log } from '../../../log/log.ts';
import { abortable } from '../../../net/abort.ts';
import { formatAddress } from '../../../net/dialer.ts';
import type { Address } from '../../../net/dialer.ts';
import type { Network } from '../../adapter.ts';
import type { NatsSocket } from './connection.ts';
import { discover } from './discovery.ts';
import type { ServerAddress } from './greeting.ts';
import { DEFAULT_API_PREFIX, describePrefix } from './url.ts';
import type { NatsTarget } from './url.ts';

/** The next server is tried this long after the one before, so that a silent one holds nothing up. */
const STAGGER_MS = 250;
/** All clients share the server's queue of API calls, and it drops every call in it once it is full. */
const CALLS_AT_ONCE = 64;
/** The words that begin an endpoint. What follows them can be a subject, which is a message's key. */
const CALL_KIND = /^(STREAM|CONSUMER|DIRECT)(\.MSG)?\.[A-Z]+|^INFO/;

const log = new Log('nats');

export interface ApiError {
  code: number;
  err_code?: number;
  description?: string;
}

const CODES: Record<number, ErrorCode> = {
  10014: 'NOT_FOUND',
  10037: 'MESSAGE_NOT_FOUND',
  10039: 'UNSUPPORTED',
  10058: 'ALREADY_EXISTS',
  10059: 'TOPIC_NOT_FOUND',
  10076: 'UNSUPPORTED',
  10118: 'BROKER_UNAVAILABLE',
  10194: 'BROKER_UNAVAILABLE',
  10195: 'BROKER_UNAVAILABLE',
};

const HINTS: Record<number, string> = {
  10008:
    'The cluster or the stream has no leader. An election takes seconds; if this lasts, bring back a majority of its servers.',
  10039: 'Sign in as a user of the account that has the streams. The system account has none.',
  10076: 'Connect to a server with JetStream, or name the domain of one in the URL, as in ?domain=hub.',
};

export function fromApiError({ code, err_code: number, description = 'no reason was given' }: ApiError): WeirError {
  const known = CODES[number ?? 0] ?? (code === 503 ? 'BROKER_UNAVAILABLE' : 'BROKER_REFUSED');
  return new WeirError(known, `NATS refused: ${description}.`, {
    brokerCode: number?.toString(),
    hint: HINTS[number ?? 0],
  });
}

export function parseReply<T>(body: Buffer, subject: string): T {
  let reply: unknown;
  try {
    reply = JSON.parse(body.toString());
  } catch {
    // Reported below, without the parser's text, which would quote the reply.
    reply = null;
  }
  if (typeof reply !== 'object' || reply === null) {
    throw new WeirError('CORRUPT_DATA', `The reply from ${subject} did not come from JetStream.`);
  }
  if ('error' in reply) throw fromApiError(reply.error as ApiError);
  return reply as T;
}

/** Only the URL's servers decide whether the failure is final, since an advertised one may be wrong for good. */
function connectFailure(named: unknown[], advertised: unknown[]): unknown {
  const failure = named.find((error) => !hasCode(error, 'CONNECT_FAILED')) ?? named[0];
  if (advertised.length === 0 || !hasCode(failure, 'CONNECT_FAILED')) return failure;
  const other = advertised.find((error) => !hasCode(error, 'CONNECT_FAILED')) ?? advertised[0];
  const message = `${asSentence(failure.message)} The other servers that the cluster advertised failed too. ${asSentence(messageOf(other))}`;
  return new WeirError('CONNECT_FAILED', message, { hint: failure.hint, cause: failure });
}

/** Connects when it is first needed, and again after a loss, to any server of the cluster. It never repeats a request. */
export class Client {
  readonly addresses: Address[];
  readonly apiPrefix: string;
  readonly #target: NatsTarget;
  readonly #network: Network;
  readonly #closing = new AbortController();
  readonly #callEnded = new Notifier();
  #calls = 0;
  #opening: Promise<NatsSocket> | undefined;
  #latest: { socket: NatsSocket; dialed: ServerAddress } | undefined;

  constructor(target: NatsTarget, network: Network) {
    this.addresses = target.addresses;
    this.apiPrefix = target.apiPrefix;
    this.#target = target;
    this.#network = network;
    setMaxListeners(0, this.#closing.signal);
  }

  /** The URL names a domain or an API prefix, so JetStream need not be that of this server and account. */
  get hasOwnPrefix(): boolean {
    return this.apiPrefix !== DEFAULT_API_PREFIX;
  }

  get mayBeClustered(): boolean {
    return this.hasOwnPrefix || this.#latest?.socket.greeting.cluster !== undefined;
  }

  /** The servers beyond the URL's that it would fail over to. */
  get discovered(): ServerAddress[] {
    if (!this.#latest || !this.#target.discovers) return [];
    const named = new Set(this.addresses.map(formatAddress));
    return discover(this.#latest.socket, this.#latest.dialed).filter((address) => !named.has(formatAddress(address)));
  }

  connection(signal?: AbortSignal): Promise<NatsSocket> {
    if (!this.#opening) {
      this.#opening = this.#loggedOpen();
      const forget = (): void => (this.#opening = undefined);
      // The callers get the failure. This only lets the next one connect again.
      void this.#opening.then(({ closed }) => closed).then(forget, forget);
    }
    return abortable(this.#opening, signal);
  }

  async #loggedOpen(): Promise<NatsSocket> {
    const { token, login } = this.#network;
    const fields = {
      address: this.addresses.map(formatAddress).join(','),
      method: token ? 'token' : (login?.kind ?? 'none'),
    };
    try {
      const socket = await this.#open();
      log.info('Signed in', { ...fields, version: socket.greeting.version });
      void socket.closed.then((error) => {
        if (!hasCode(error, 'CLOSED')) log.info('The connection ended', { address: fields.address, error });
      });
      return socket;
    } catch (error) {
      log.info('Could not connect and sign in', { ...fields, error });
      throw error;
    }
  }

  async isAtLeast(major: number, minor: number, signal: AbortSignal): Promise<boolean> {
    const [ownMajor = 0, ownMinor = 0] = (await this.connection(signal)).greeting.version.split('.').map(Number);
    return ownMajor > major || (ownMajor === major && ownMinor >= minor);
  }

  /** One call of the JetStream API, as in `STREAM.INFO.orders`. */
  async call<T>(endpoint: string, input: object | null, signal: AbortSignal): Promise<T> {
    const subject = `${this.apiPrefix}.${endpoint}`;
    const connection = await this.connection(signal);
    while (this.#calls >= CALLS_AT_ONCE) await abortable(this.#callEnded.wait(), signal);
    this.#calls++;
    try {
      const answer = connection.request({ subject, body: input ? JSON.stringify(input) : '' }, signal);
      return await log.request(
        { request: CALL_KIND.exec(endpoint)?.[0] },
        answer.then(({ body }) => parseReply<T>(body, subject)),
      );
    } catch (error) {
      if (!hasCode(error, 'NO_RESPONDERS')) throw error;
      if (this.hasOwnPrefix) {
        throw new WeirError('BROKER_UNAVAILABLE', `JetStream does not answer ${describePrefix(this.apiPrefix)}.`, {
          hint: 'Check the name, and that the leaf node is connected or the account imports the API.',
        });
      }
      throw new WeirError('BROKER_UNAVAILABLE', 'JetStream does not answer on this server.', {
        hint: 'Check that it is enabled, for the server and for this account. If it is beyond a leaf node, add ?domain=NAME to the URL.',
      });
    } finally {
      this.#calls--;
      this.#callEnded.notify();
    }
  }

  /** Every item of a listing that comes in pages. */
  async list<Page extends { total: number }, Item>(
    endpoint: string,
    input: object,
    itemsOf: (page: Page) => Item[],
    signal: AbortSignal,
  ): Promise<Item[]> {
    let items: Item[] = [];
    for (;;) {
      const page = await this.call<Page>(endpoint, { ...input, offset: items.length }, signal);
      const more = itemsOf(page);
      items = items.concat(more);
      if (more.length === 0 || items.length >= page.total) return items;
    }
  }

  async close(): Promise<void> {
    this.#closing.abort(new WeirError('CLOSED', 'The connection has been closed.'));
    // A connection that failed to open has told its caller, and needs no closing.
    (await this.#opening?.catch(() => undefined))?.close();
  }

  async #open(): Promise<NatsSocket> {
    this.#closing.signal.throwIfAborted();
    // Loaded here, so that only a command that connects to NATS pays for the library.
    const { connect } = await import('./connect.ts');
    using racing = scope(this.#closing.signal);
    const attempts = [...this.addresses, ...this.discovered].map(async (dialed, index) => {
      if (index > 0) await sleep(index * STAGGER_MS, racing.signal);
      return { dialed, socket: await connect(dialed, this.#network, racing.signal, this.#target.inboxPrefix) };
    });
    const winner = await Promise.any(attempts).catch(({ errors }: AggregateError) => {
      throw connectFailure(errors.slice(0, this.addresses.length), errors.slice(this.addresses.length));
    });
    for (const attempt of attempts) {
      // One server has answered, so the failure of another does not matter.
      attempt.then((other) => other === winner || other.socket.close()).catch(() => undefined);
    }
    this.#latest = winner;
    return winner.socket;
  }
}
