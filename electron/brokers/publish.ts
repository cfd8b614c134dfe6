import { asSentence, isTransient, messageOf } from '../../shared/model/errors.ts';
import type { Failure } from '../../shared/model/errors.ts';
import type { Cursor } from '../../shared/model/message.ts';
import type { OwnField } from '../../shared/model/topic.ts';
import type { WritePermit } from './write-permit.ts';

/** A message to store exactly as it is. Its bytes are not copied, so leave them alone until its send has settled. */
export interface Outgoing {
  key: Buffer | null;
  value: Buffer | null;
  headers: [name: string, value: Buffer | null][];
  /** Milliseconds since 1970. */
  eventAt: number | null;
  orderingKey?: Buffer | undefined;
  /** The key was stored as bytes, even if they happen to be valid text. Some brokers keep the two apart. */
  binaryKey?: boolean | undefined;
  /** A version of the target's own schema. */
  schemaVersion?: string | undefined;
  subject?: string | undefined;
  rank?: string | undefined;
  /** Those of the message that this one repeats. */
  details?: Record<string, string> | undefined;
  /** The part of this same topic that a replayed message was in. A broker whose parts never change may keep to it. */
  formerPart?: string | undefined;
  /**
   * The same for each attempt at one send, even by another process, and for no other send. A broker that deduplicates
   * stores only the first attempt that reaches it.
   */
  sendId?: string | undefined;
}

/**
 * `position` may be absent when the broker recognised the message as one that it had stored already. `isRepeat` tells
 * that it did so by the `sendId`.
 */
export type SendOutcome =
  | { outcome: 'sent'; position?: string; isRepeat?: true }
  | { outcome: 'failed' | 'unknown'; error: Failure };

/** What becomes of the sends of an earlier publisher that the network may still hold. */
export type FenceOutcome =
  /** All that it will ever store is in the topic now. */
  | { outcome: 'fenced' }
  /**
   * They can still arrive. Of two with one `sendId` that arrive within `windowMs`, only the first is stored. With
   * `forgetsRemoved` that may not hold where the first has been removed since.
   */
  | { outcome: 'deduplicated'; windowMs: number; caveat: string; forgetsRemoved?: boolean }
  | { outcome: 'unfenced'; reason: string };

/** Why a message cannot be stored exactly, if it cannot. */
export type Objection = (message: Outgoing) => string | undefined;

export interface PublishLimits {
  objection: Objection;
  /** The least of the limits on a message's size. `objection` knows what counts towards each. */
  maxBytes: number;
}

export interface MessageSender extends AsyncDisposable {
  /**
   * Never rejects. A key's messages are stored in the order of these calls. The caller bounds how many are unsettled.
   * A send whose receipt is lost with its connection is repeated, and stored twice unless the broker recognises it.
   */
  send(message: Outgoing): Promise<SendOutcome>;
}

export interface Publisher extends MessageSender {
  /** Names this publisher to `Publish.fence`. It never changes, so store it before the first send. */
  token(): Promise<string>;
  /** How many sends it has repeated although the broker may not recognise them. See `repeatLost`. */
  mayBeDoubled?(): number;
}

/** The tokens of Weir's publishers that have left lately, in any process. For a broker that goes on listing those. */
export interface FinishedPublishers {
  finished(): Promise<string[]>;
  addFinished(token: string): Promise<void>;
}

export interface PublisherOptions {
  /** After this without a receipt, a send's outcome is `unknown`. */
  sendTimeoutMs?: number | undefined;
  /** With false, a send is never repeated where that could store it twice: its outcome is `unknown` instead. */
  repeatLost?: boolean | undefined;
  /** Ends the wait for a broker that is away. A send that is under way still gets its receipt. */
  signal?: AbortSignal | undefined;
}

export interface Publish {
  /** What an operator should know about where messages will land. */
  readonly caveats: string[];
  /** Why the broker's makers do not support this write. The connection must then allow such writes. */
  readonly unsupported?: string;
  /** A schema version is only a number that the producer states, so it is stored as given. */
  readonly plainVersions?: true;
  /** What a producer states here, in place of headers and an event time. */
  readonly ownFields?: OwnField[];
  /** Messages have no headers, so a replayed copy is stored without Weir's mark and cannot be found again. */
  readonly unmarked?: true;
  /** Why this broker cannot store a message exactly, if it cannot. */
  objection(message: Outgoing): string | undefined;
  /** Throws the cause where the server takes no writes at all, so that no plan is made. */
  checkWritable?(signal: AbortSignal): Promise<void>;
  /** What the topic's present settings refuse besides, such as a message that is too large. */
  limits?(signal: AbortSignal): Promise<PublishLimits>;
  /** How it keeps a `sendId`, if it does. A message that must stay exactly as it is cannot have one as a header. */
  readonly deduplicates?: 'invisibly' | { header: string };
  /** Where messages are `unmarked`: by `sendId`, the positions of those sends that it can find from a cursor on. */
  findSent?(sendIds: string[], since: Cursor, signal: AbortSignal): Promise<Map<string, string>>;
  /** What else the operator should know of a message. Each follows a count, as in `3 messages: ...`. */
  remarks?(message: Outgoing): string[];
  /** It never creates the topic or a schema version. Disposing of it waits for the sends under way. */
  open(options: PublisherOptions | undefined, permit: WritePermit): Publisher;
  /**
   * Keeps the late sends of an earlier publisher out of the topic, and disturbs no other producer. It can be repeated.
   * It rejects only if it is cancelled or the broker is out of reach.
   */
  fence(token: string, signal: AbortSignal, permit: WritePermit): Promise<FenceOutcome>;
}

/** Nothing that it sent is visible until `commit`. Disposing of it before that aborts. */
export interface TransactionalPublisher extends MessageSender {
  readonly id: string;
  commit(): Promise<void>;
}

export interface TransactionalPublish {
  readonly maxMessages?: number;
  /** A commit that the broker refuses has stored nothing. */
  readonly refusalIsFinal?: true;
  begin(timeoutMs: number, permit: WritePermit): Promise<TransactionalPublisher>;
}

/** All that a plan must check each message against. */
export async function publishLimits(publish: Publish, signal: AbortSignal): Promise<PublishLimits> {
  const limits = await publish.limits?.(signal);
  return {
    objection: (message) => publish.objection(message) ?? limits?.objection(message),
    maxBytes: limits?.maxBytes ?? Infinity,
  };
}

/** `source` is whose limit it is, as in "the stream's max_msg_size". */
export function sizeObjection(size: number, limit: number, source = 'the limit'): string | undefined {
  if (size <= limit) return undefined;
  return `With its headers it has ${size.toLocaleString('en')} bytes, and ${source} is ${limit.toLocaleString('en')}.`;
}

/** The outcome of a fence that the broker refused. It throws the errors that `Publish.fence` rejects with. */
export function refusedFence(error: unknown, signal: AbortSignal, remedy?: string): FenceOutcome {
  signal.throwIfAborted();
  if (isTransient(error)) throw error;
  const reason = `The earlier producer could not be fenced. ${asSentence(messageOf(error))}`;
  return { outcome: 'unfenced', reason: remedy ? `${reason} ${remedy}` : reason };
}
