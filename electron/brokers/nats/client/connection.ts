import { createInbox, errors } from '@nats-io/transport-node';
import type { NatsConnection, NatsConnectionImpl, PermissionViolationError } from '@nats-io/transport-node';
import { messageOf, WeirError } from '../../../../shared/model/errors.ts';
import { cancelled } from '../../../net/abort.ts';
import { statusOf } from '../wire/headers.ts';
import type { NatsDelivery } from '../wire/stored.ts';
import type { Greeting } from './greeting.ts';
import { numberInSubject, RawHeaders, toDelivery } from './raw-message.ts';
import type { DialedTransport } from './transport.ts';

export const ANSWER_MS = 8000;
export const SILENT_PINGS_ALLOWED = 2;
const NO_RESPONDERS = 503;
const DOMAIN_API = /^\$JS\.[^.]+\.API\.(\$KV\.|\$OBJ\.)?/;

export interface Request {
  /** Must be a valid subject, since it goes into a protocol line. */
  subject: string;
  headers?: Buffer;
  body: Buffer | string;
  /** The longest silence, before the first reply and between replies. */
  timeoutMs?: number | undefined;
}

interface PendingReply {
  subject: string;
  take(delivery: NatsDelivery): void;
  fail(error: unknown): void;
}

function notAllowed(action: 'publish' | 'subscribe', subject: string): WeirError {
  const otherwise = action === 'subscribe' ? ", or name the user's own inbox_prefix in the URL" : '';
  return new WeirError('NOT_ALLOWED', `This user lacks the permission to ${action} to ${subject}.`, {
    hint: `Add that subject to the user's ${action} permissions on the server${otherwise}.`,
  });
}

/** A server takes the prefix of its own domain off a subject before it checks the permission. */
function withoutDomain(subject: string): string {
  return subject.replace(DOMAIN_API, (_, store: string | undefined) => store ?? '$JS.API.');
}

/**
 * Requests over one of the library's connections. Its only subscription is its own inbox, so it changes what no one
 * else gets. The library's own requests cannot be cancelled, and decode the headers of replies.
 */
export class NatsSocket {
  readonly greeting: Greeting;
  readonly secure: boolean;
  readonly #connection: NatsConnection;
  readonly #inbox: string;
  readonly #pending = new Map<number, PendingReply>();
  readonly #ended = Promise.withResolvers<WeirError>();
  #failure: WeirError | undefined;
  #requests = 0;

  constructor(connection: NatsConnection, transport: DialedTransport, greeting: Greeting, inboxPrefix: string) {
    this.#inbox = `${createInbox(inboxPrefix)}.`;
    this.greeting = greeting;
    this.secure = transport.isEncrypted();
    this.#connection = connection;
    connection.subscribe(`${this.#inbox}*`, {
      callback: (refusal, message) => {
        if (refusal) this.#end(notAllowed('subscribe', `${inboxPrefix}.>`));
        else this.#pending.get(numberInSubject(message, this.#inbox.length))?.take(toDelivery(message));
      },
    });
    void this.#watch(transport);
    void connection.closed().then((error) => {
      if (!error) this.#lose('the server closed it');
      else this.#lose(error === transport.closeError ? error.message : `the server said '${error.message}'`);
    });
  }

  /** Resolves with the reason. */
  get closed(): Promise<WeirError> {
    return this.#ended.promise;
  }

  get isOpen(): boolean {
    return this.#failure === undefined;
  }

  /**
   * The most bytes in a message, with its headers. The server tells an account's or a user's own limit only after
   * sign-in, so this is certain once it has answered any request.
   */
  get maxPayload(): number {
    return (this.#connection.info ?? this.greeting).max_payload;
  }

  /** The cluster's servers as it last told them. Undefined if it has only done so before TLS began. */
  get laterUrls(): string[] | undefined {
    // `NatsConnection.info` is gone once the connection has closed, which is when these are needed.
    return (this.#connection as NatsConnectionImpl).protocol.info?.connect_urls;
  }

  /** Throws NO_RESPONDERS when nothing is subscribed, and TIMEOUT when something is and stays silent. */
  request(request: Request, signal?: AbortSignal): Promise<NatsDelivery> {
    return this.exchange(request, (delivery) => delivery, signal);
  }

  /** Hands each reply to `take`, until that gives a result. Requests are sent in the order of these calls. */
  exchange<T>(request: Request, take: (delivery: NatsDelivery) => T | undefined, signal?: AbortSignal): Promise<T> {
    const { subject, timeoutMs = ANSWER_MS } = request;
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      if (signal?.aborted) throw cancelled(signal);
      const id = this.#requests++;
      let heard = false;
      const settle = (): void => {
        this.#pending.delete(id);
        clearTimeout(timer);
        signal?.removeEventListener('abort', onAbort);
      };
      const fail = (error: unknown): void => {
        settle();
        reject(error);
      };
      const onAbort = (): void => fail(cancelled(signal));
      const timer = setTimeout(() => {
        if (heard) timer.refresh();
        else fail(new WeirError('TIMEOUT', `No reply came from ${subject} within ${timeoutMs} ms.`));
        heard = false;
      }, timeoutMs);
      signal?.addEventListener('abort', onAbort);
      this.#pending.set(id, {
        subject,
        fail,
        take(delivery) {
          heard = true;
          try {
            if (delivery.body.length === 0 && statusOf(delivery.headers)?.code === NO_RESPONDERS) {
              throw new WeirError('NO_RESPONDERS', `Nothing is subscribed to ${subject}.`);
            }
            const result = take(delivery);
            if (result === undefined) return;
            settle();
            resolve(result);
          } catch (error) {
            fail(error);
          }
        },
      });
      try {
        this.#send(request, this.#inbox + id);
      } catch (error) {
        // The library knows of a lost connection a moment before it reports the cause, which then fails this request.
        if (error instanceof errors.ClosedConnectionError) return;
        fail(new WeirError('INVALID_INPUT', `The request to ${subject} cannot be sent: ${messageOf(error)}.`));
      }
    });
  }

  close(): void {
    this.#end(new WeirError('CLOSED', 'The connection has been closed.'));
  }

  #send({ subject, headers, body }: Request, reply: string): void {
    // Buffer takes short text from a pool, where the library would allocate for each request.
    const payload = typeof body === 'string' ? Buffer.from(body) : body;
    this.#connection.publish(
      subject,
      payload,
      headers?.length ? { reply, headers: new RawHeaders(headers) } : { reply },
    );
  }

  async #watch(transport: DialedTransport): Promise<void> {
    let [chunksRead, silentPings] = [transport.chunksRead, 0];
    for await (const status of this.#connection.status()) {
      if (status.type === 'error' && status.error instanceof errors.PermissionViolationError) {
        this.#failRefused(status.error);
      } else if (status.type === 'ping') {
        silentPings = transport.chunksRead === chunksRead ? silentPings + 1 : 0;
        chunksRead = transport.chunksRead;
        if (silentPings >= SILENT_PINGS_ALLOWED) this.#lose('the server stopped answering');
      }
    }
  }

  /** A refused publish gets no reply, only an error that names its subject, escaped. */
  #failRefused({ operation, subject }: PermissionViolationError): void {
    if (operation !== 'publish') return;
    for (const pending of this.#pending.values()) {
      const refused = [pending.subject, withoutDomain(pending.subject)].find(
        (one) => JSON.stringify(one) === `"${subject}"`,
      );
      if (refused !== undefined) pending.fail(notAllowed('publish', refused));
    }
  }

  #lose(cause: string): void {
    this.#end(new WeirError('CONNECTION_LOST', `The connection to NATS was lost: ${cause}`));
  }

  #end(failure: WeirError): void {
    if (this.#failure) return;
    this.#failure = failure;
    void this.#connection.close();
    for (const pending of this.#pending.values()) pending.fail(failure);
    this.#ended.resolve(failure);
  }
}
