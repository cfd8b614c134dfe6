import { setMaxListeners } from 'node:events';
import { hasCode, WeirError } from '../../../../shared/model/errors.ts';
import type { ErrorCode } from '../../../../shared/model/errors.ts';
import { Notifier, scope, sleep } from '../../../async/flow.ts';
import { Log } from '../../../log/log.ts';
import { abortable } from '../../../net/abort.ts';
import { formatAddress } from '../../../net/dialer.ts';
import type { Address } from '../../../net/dialer.ts';
import type { Network } from '../../adapter.ts';
import type { NatsSocket } from './connection.ts';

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
};

export function fromApiError({ code, err_code: number, description = 'no reason was given' }: ApiError): WeirError {
  const known = CODES[number ?? 0] ?? (code === 503 ? 'BROKER_UNAVAILABLE' : 'BROKER_REFUSED');
  return new WeirError(known, `NATS refused: ${description}.`, { brokerCode: number?.toString() });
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

/** Connects when it is first needed, and again after a loss. It never repeats a request. */
export class Client {
  readonly addresses: Address[];
  readonly #network: Network;
  readonly #closing = new AbortController();
  readonly #callEnded = new Notifier();
  #calls = 0;
  #opening: Promise<NatsSocket> | undefined;

  constructor(addresses: Address[], network: Network) {
    this.addresses = addresses;
    this.#network = network;
    setMaxListeners(0, this.#closing.signal);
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
    const subject = `$JS.API.${endpoint}`;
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
      throw new WeirError('BROKER_UNAVAILABLE', 'JetStream does not answer on this server.', {
        hint: 'Check that it is enabled, for the server and for this account.',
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
    const attempts = this.addresses.map(async (address, index) => {
      if (index > 0) await sleep(index * STAGGER_MS, racing.signal);
      return connect(address, this.#network, racing.signal);
    });
    const winner = await Promise.any(attempts).catch(({ errors }: AggregateError) => {
      throw errors.find((error) => !hasCode(error, 'CONNECT_FAILED')) ?? errors[0];
    });
    for (const attempt of attempts) {
      // One server has answered, so the failure of another does not matter.
      attempt.then((other) => other === winner || other.close()).catch(() => undefined);
    }
    return winner;
  }
}
