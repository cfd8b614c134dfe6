import { randomBytes } from 'node:crypto';
import type { Socket } from 'node:net';
import { messageOf, WeirError } from '../../../../shared/model/errors.ts';
import { cancelled } from '../../../net/abort.ts';
import { statusOf } from '../wire/headers.ts';
import { FrameParser } from '../wire/parser.ts';
import type { NatsDelivery } from '../wire/parser.ts';
import type { Greeted, Greeting } from './handshake.ts';

export const ANSWER_MS = 8000;
const SILENT_PINGS_ALLOWED = 2;
const NO_RESPONDERS = 503;
const VIOLATION = /^'Permissions Violation for (Publish|Subscription) to (".*")/;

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

function notAllowed(action: string, subject: string): WeirError {
  return new WeirError('NOT_ALLOWED', `This user lacks the permission to ${action} to ${subject}.`, {
    hint: `Add that subject to the user's ${action} permissions on the server.`,
  });
}

/** One socket, and requests over it. Its only subscription is its own inbox, so it changes what no one else gets. */
export class NatsSocket {
  readonly greeting: Greeting;
  readonly secure: boolean;
  readonly #socket: Socket;
  readonly #inbox = `_INBOX.${randomBytes(9).toString('hex')}.`;
  readonly #pending = new Map<string, PendingReply>();
  readonly #ended = Promise.withResolvers<WeirError>();
  readonly #pinging: NodeJS.Timeout;
  #failure: WeirError | undefined;
  #lastComplaint = 'the server closed it';
  #silentPings = 0;
  #requests = 0;

  constructor({ socket, greeting, secure }: Greeted, silenceMs = ANSWER_MS) {
    this.greeting = greeting;
    this.secure = secure;
    this.#socket = socket;
    const parser = new FrameParser({
      message: (delivery) => this.#pending.get(delivery.subject)?.take(delivery),
      control: (verb, argument) => this.#onControl(verb, argument),
    });
    socket.on('data', (chunk: Buffer) => {
      this.#silentPings = 0;
      try {
        parser.push(chunk);
      } catch (error) {
        this.#lose(messageOf(error));
      }
    });
    socket.on('error', (error) => this.#lose(error.message)).on('close', () => this.#lose(this.#lastComplaint));
    this.#pinging = setInterval(() => {
      if (this.#silentPings++ >= SILENT_PINGS_ALLOWED) this.#lose('the server stopped answering');
      else socket.write('PING\r\n');
    }, silenceMs / SILENT_PINGS_ALLOWED).unref();
    socket.resume().write(`SUB ${this.#inbox}* 1\r\n`);
  }

  /** Resolves with the reason. */
  get closed(): Promise<WeirError> {
    return this.#ended.promise;
  }

  get isOpen(): boolean {
    return this.#failure === undefined;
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
      const replyTo = this.#inbox + (this.#requests++).toString(36);
      let heard = false;
      const settle = (): void => {
        this.#pending.delete(replyTo);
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
      this.#pending.set(replyTo, {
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
      this.#send(request, replyTo);
    });
  }

  close(): void {
    this.#end(new WeirError('CLOSED', 'The connection has been closed.'));
  }

  #send({ subject, headers, body }: Request, replyTo: string): void {
    const socket = this.#socket;
    if (socket.writableCorked === 0) {
      socket.cork();
      process.nextTick(() => socket.uncork());
    }
    const size = Buffer.byteLength(body);
    if (headers?.length) {
      socket.write(`HPUB ${subject} ${replyTo} ${headers.length} ${headers.length + size}\r\n`);
      socket.write(headers);
    } else {
      socket.write(`PUB ${subject} ${replyTo} ${size}\r\n`);
    }
    socket.write(body);
    socket.write('\r\n');
  }

  /** A refused publish gets no reply, only a complaint that names its subject. */
  #onControl(verb: string, argument: string): void {
    if (verb === 'PING') this.#socket.write('PONG\r\n');
    if (verb !== '-ERR') return;
    const [, action, quoted] = VIOLATION.exec(argument) ?? [];
    if (action === 'Subscription') return this.#end(notAllowed('subscribe', '_INBOX.>'));
    if (action === undefined) return void (this.#lastComplaint = `the server said ${argument}`);
    for (const pending of this.#pending.values()) {
      if (JSON.stringify(pending.subject) === quoted) pending.fail(notAllowed('publish', pending.subject));
    }
  }

  #lose(cause: string): void {
    this.#end(new WeirError('CONNECTION_LOST', `The connection to NATS was lost: ${cause}`));
  }

  #end(failure: WeirError): void {
    if (this.#failure) return;
    this.#failure = failure;
    clearInterval(this.#pinging);
    this.#socket.destroy();
    for (const pending of this.#pending.values()) pending.fail(failure);
    this.#ended.resolve(failure);
  }
}
