import { randomUUID } from 'node:crypto';
import { hasCode, isTransient, toFailure, WeirError } from '../../../shared/model/errors.ts';
import { formatPosition } from '../../../shared/model/offset.ts';
import { Backoff } from '../../async/backoff.ts';
import { Notifier } from '../../async/flow.ts';
import type { Outgoing, Publisher, PublisherOptions, SendOutcome } from '../publish.ts';
import type { TopicIdentity } from '../topic-identity.ts';
import { acknowledgementIn } from './acknowledgement.ts';
import type { Acknowledgement } from './acknowledgement.ts';
import { isReplicated } from './client/cluster-info.ts';
import type { NatsSocket } from './client/connection.ts';
import type { StreamInfo } from './client/stream.ts';
import { PART } from './context.ts';
import type { StreamContext } from './context.ts';
import { ElectionWatch } from './election-watch.ts';
import { findLostSends } from './lost-sends.ts';
import { objectionTo, toRequest, usesSendId } from './outgoing.ts';
import type { PublishRequest } from './outgoing.ts';
import { streamIdentity } from './stream-identity.ts';

export const SEND_TIMEOUT_MS = 30_000;
/** A stream drops what it cannot queue, and by default queues 10,000. */
const MAX_UNCONFIRMED = 2000;
/** A stream that has no leader may stay silent. A send with an id is repeated after this long. */
const REPEAT_AFTER_MS = 5000;
const RECONNECTING = { initialMs: 25, maxMs: 500 };
/** JetStream or the stream is not available just now, and a message with that id is still being stored. */
const PASSING_CODES = ['10008', '10009', '10039', '10118', '10158'];
/** A stream that is shutting down uses the same code as one that is full. */
const SHUTTING_DOWN = /(store|stream) (is )?closed/;
const NEVER = new AbortController().signal;

interface StreamSend {
  message: Outgoing;
  request: PublishRequest;
  settle(outcome: SendOutcome): void;
  /** When the first attempt that may have been stored was sent. */
  doubtfulSince?: number | undefined;
  /** A later message of its subject has been stored. */
  isOvertaken?: true;
}

export function duplicateWindowMs({ config }: StreamInfo): number {
  return (config.duplicate_window ?? 0) / 1e6;
}

/** The id of the server that a publisher began on, which is a new one at each start. */
export function serverIn(token: string): string {
  return token.split(' ')[1] ?? '';
}

function stored(sequence: number): SendOutcome & { outcome: 'sent' } {
  return { outcome: 'sent', position: formatPosition(PART, String(sequence)) };
}

function unconfirmed({ doubtfulSince }: StreamSend, error: unknown): SendOutcome {
  return { outcome: doubtfulSince === undefined ? 'failed' : 'unknown', error: toFailure(error) };
}

function streamWasAway(error: unknown): boolean {
  if (hasCode(error, 'CONNECTION_LOST', 'NO_RESPONDERS')) return true;
  if (!(error instanceof WeirError) || error.brokerCode === undefined) return false;
  return PASSING_CODES.includes(error.brokerCode) || SHUTTING_DOWN.test(error.message);
}

/**
 * Sends in order, with many messages unconfirmed. When the stream goes away it waits for it, and then repeats only what
 * cannot be stored twice by that.
 */
export class NatsPublisher implements Publisher {
  readonly #context: StreamContext;
  readonly #timeoutMs: number;
  readonly #signal: AbortSignal;
  readonly #idle = new Notifier();
  readonly #backoff = new Backoff(RECONNECTING);
  #token: Promise<string> | undefined;
  #queue: StreamSend[] = [];
  #nextInQueue = 0;
  /** In order, those that have been sent and have no outcome yet. */
  readonly #begun = new Set<StreamSend>();
  #awaitingReply = 0;
  /** Set while the stream is known to answer. */
  #socket: NatsSocket | undefined;
  #isResuming = false;
  #outage: { since: number; cause: unknown } | undefined;
  #seen: { serverId: string | undefined; instance: TopicIdentity['instance'] } | undefined;
  /** No send without an outcome is stored at or before it. */
  #lastSequence = 0;
  /** The sequences beyond that of the sends that were confirmed before an earlier one. */
  readonly #confirmedEarly = new Set<number>();
  /** Only a replicated stream has elections. */
  #elections: ElectionWatch | undefined;

  constructor(context: StreamContext, { sendTimeoutMs = SEND_TIMEOUT_MS, signal = NEVER }: PublisherOptions) {
    this.#context = context;
    this.#timeoutMs = sendTimeoutMs;
    this.#signal = signal;
  }

  token(): Promise<string> {
    return (this.#token ??= this.#context.stream.client.connection(this.#signal).then(
      ({ greeting }) => `${randomUUID()} ${greeting.server_id}`,
      // The sends wait for a server that is away. A token that names none only makes a recovery more careful.
      () => randomUUID(),
    ));
  }

  send(message: Outgoing): Promise<SendOutcome> {
    const request = toRequest(this.#context, message);
    const objection = objectionTo(this.#context, message, request);
    if (objection) return Promise.resolve({ outcome: 'failed', error: { code: 'INVALID_INPUT', message: objection } });
    return new Promise((settle) => {
      this.#queue.push({ message, request, settle });
      this.#advance();
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    while (this.#hasWork) await this.#idle.wait();
  }

  get #hasWork(): boolean {
    return this.#begun.size > 0 || this.#nextInQueue < this.#queue.length;
  }

  #advance(): void {
    if (!this.#hasWork) return this.#idle.notify();
    const socket = this.#socket;
    if (!socket?.isOpen) {
      if (this.#awaitingReply === 0 && !this.#isResuming) void this.#resume();
      return;
    }
    while (this.#nextInQueue < this.#queue.length && this.#awaitingReply < MAX_UNCONFIRMED)
      this.#transmit(socket, this.#queue[this.#nextInQueue++]!);
    if (2 * this.#nextInQueue >= this.#queue.length) {
      this.#queue = this.#queue.slice(this.#nextInQueue);
      this.#nextInQueue = 0;
    }
  }

  #transmit(socket: NatsSocket, send: StreamSend): void {
    const { request, message } = send;
    const hasId = usesSendId(message);
    const sentAt = Date.now();
    this.#begun.add(send);
    this.#awaitingReply++;
    request.timeoutMs = hasId ? Math.min(REPEAT_AFTER_MS, this.#timeoutMs) : this.#timeoutMs;
    const elections = this.#elections;
    const exchange = (signal?: AbortSignal): Promise<Acknowledgement> =>
      socket.exchange(request, ({ body }) => acknowledgementIn(body, request.subject, this.#context), signal);
    void (elections ? elections.during(exchange) : exchange())
      .then((acknowledgement) => this.#confirm(send, acknowledgement))
      .catch((error: unknown) => {
        if (hasCode(error, 'TIMEOUT', 'CONNECTION_LOST', 'CLOSED', 'CORRUPT_DATA')) send.doubtfulSince ??= sentAt;
        if (!streamWasAway(error) && !((hasId || elections?.hasLostSends) && hasCode(error, 'TIMEOUT')))
          return this.#settle(send, unconfirmed(send, error));
        this.#socket = undefined;
        this.#outage = { since: this.#outage?.since ?? Date.now(), cause: error };
      })
      .then(() => {
        this.#awaitingReply--;
        this.#advance();
      });
  }

  #confirm(send: StreamSend, { stream, seq, duplicate }: Acknowledgement): void {
    const { name } = this.#context.config;
    if (stream !== name) throw new WeirError('CORRUPT_DATA', `The stream ${stream} stored it, and not ${name}.`);
    if (duplicate && !usesSendId(send.message)) {
      throw new WeirError('ALREADY_EXISTS', `The stream took it for a duplicate of ${seq}, and did not store it.`, {
        hint: 'Remove or change its Nats-Msg-Id header.',
      });
    }
    let isOldest = true;
    for (const earlier of this.#begun) {
      if (earlier === send) break;
      isOldest = false;
      if (earlier.request.subject === send.request.subject) earlier.isOvertaken = true;
    }
    if (isOldest) {
      this.#lastSequence = Math.max(this.#lastSequence, seq);
      if (this.#socket) this.#outage = undefined;
      if (this.#begun.size === 1) this.#confirmedEarly.clear();
    } else this.#confirmedEarly.add(seq);
    this.#settle(send, duplicate ? { ...stored(seq), isRepeat: true } : stored(seq));
  }

  #settle(send: StreamSend, outcome: SendOutcome): void {
    this.#begun.delete(send);
    send.settle(outcome);
  }

  /** Runs when no reply is due, and ends with a stream that answers or with every send given up. */
  async #resume(): Promise<void> {
    this.#isResuming = true;
    if (!this.#outage) this.#backoff.reset();
    try {
      const socket = await this.#awaitStream();
      this.#socket = socket;
      for (const send of this.#begun) this.#transmit(socket, send);
    } catch (error) {
      // CONNECTION_LOST would invite the caller to try again at once.
      const cause = hasCode(error, 'CONNECTION_LOST') ? new WeirError('TIMEOUT', error.message) : error;
      for (const send of this.#begun) this.#settle(send, unconfirmed(send, cause));
      for (const send of this.#queue.splice(this.#nextInQueue)) send.settle(unconfirmed(send, cause));
      this.#outage = undefined;
    }
    this.#isResuming = false;
    this.#advance();
  }

  async #awaitStream(): Promise<NatsSocket> {
    for (;;) {
      if (this.#outage) {
        if (this.#signal.aborted || Date.now() - this.#outage.since > this.#timeoutMs) throw this.#outage.cause;
        await this.#backoff.wait();
      }
      const socket = await this.#attach().catch((error: unknown) => {
        if (!isTransient(error) && !streamWasAway(error)) throw error;
        this.#outage = { since: this.#outage?.since ?? Date.now(), cause: error };
      });
      if (!socket) continue;
      const unsafe = [...this.#begun].find(({ isOvertaken, message, doubtfulSince }) => {
        return isOvertaken ?? (doubtfulSince !== undefined && !usesSendId(message));
      });
      // Whatever is sent now would overtake it.
      if (unsafe) throw this.#outage?.cause;
      return socket;
    }
  }

  /** Checks that the stream is back, and learns what it can of the sends whose replies were lost. */
  async #attach(): Promise<NatsSocket> {
    const { stream } = this.#context;
    const signal = this.#outage ? this.#signal : NEVER;
    const socket = await stream.client.connection(signal);
    const info = await stream.info(signal);
    const identity = streamIdentity(info);
    if (identity.replaces(this.#seen?.instance))
      throw new WeirError('TOPIC_NOT_FOUND', `The stream ${stream.name} was deleted, and another has its name.`);
    const serverId = socket.greeting.server_id;
    await this.#resolveLost(info, serverId !== this.#seen?.serverId, signal);
    for (const send of this.#begun) {
      // Nothing would ever answer on a subject that the stream has given up.
      const objection = objectionTo({ ...this.#context, config: info.config }, send.message, send.request);
      if (objection) this.#settle(send, unconfirmed(send, new WeirError('INVALID_INPUT', objection)));
    }
    this.#seen = { serverId, instance: identity.instance };
    this.#elections = isReplicated(info.cluster) ? new ElectionWatch(stream, info) : undefined;
    if (![...this.#begun].some(({ doubtfulSince }) => doubtfulSince !== undefined))
      this.#lastSequence = info.state.last_seq;
    return socket;
  }

  async #resolveLost(info: StreamInfo, isOtherServer: boolean, signal: AbortSignal): Promise<void> {
    const { stream } = this.#context;
    // A server that starts again remembers only the ids of the messages that it still has.
    const keepsIds = (!isOtherServer && !stream.client.hasOwnPrefix) || info.config.retention === 'limits';
    const rememberedSince = keepsIds ? Date.now() - duplicateWindowMs(info) + REPEAT_AFTER_MS : Infinity;
    const lost = [...this.#begun].filter(({ doubtfulSince }) => doubtfulSince !== undefined);
    for (const send of lost) {
      if (usesSendId(send.message) && send.doubtfulSince! < rememberedSince)
        this.#settle(send, unconfirmed(send, this.#outage?.cause));
    }
    const withoutId = lost.filter(({ message }) => !usesSendId(message));
    if (withoutId.length === 0) return;
    const requests = withoutId.map(({ request }) => request);
    const since = { after: this.#lastSequence, confirmed: this.#confirmedEarly };
    const { found, isComplete } = await findLostSends(stream, info, since, requests, signal);
    // A server that is still running, alone, in a cluster or beyond a leaf node, may yet get the bytes of the old connection.
    const hasRestarted = isOtherServer && !info.cluster?.name && !stream.client.hasOwnPrefix;
    const isFinal = isComplete && (hasRestarted || this.#elections?.hasLostSends === true);
    for (const [index, send] of withoutId.entries()) {
      if (index < found.length) this.#settle(send, stored(found[index]!));
      else if (isFinal) send.doubtfulSince = undefined;
    }
    this.#lastSequence = found.at(-1) ?? this.#lastSequence;
  }
}
