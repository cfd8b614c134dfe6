import type { Failure } from '../../shared/model/errors.ts';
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
}

/** `position` is absent when the broker recognised the message as one that it had stored already. */
export type SendOutcome = { outcome: 'sent'; position?: string } | { outcome: 'failed' | 'unknown'; error: Failure };

export interface Publisher extends AsyncDisposable {
  /**
   * Never rejects. A key's messages are stored in the order of these calls. The caller bounds how many are unsettled.
   * A send whose receipt is lost with its connection is repeated, and stored twice unless the broker recognises it.
   */
  send(message: Outgoing): Promise<SendOutcome>;
}

export interface PublisherOptions {
  /** After this without a receipt, a send's outcome is `unknown`. */
  sendTimeoutMs?: number | undefined;
  /** With false, a send is never repeated where that could store it twice: its outcome is `unknown` instead. */
  repeatLost?: boolean | undefined;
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
  /** What else the operator should know of a message. Each follows a count, as in `3 messages: ...`. */
  remarks?(message: Outgoing): string[];
  /** It never creates the topic or a schema version. Disposing of it waits for the sends under way. */
  open(options: PublisherOptions | undefined, permit: WritePermit): Publisher;
}

/** Nothing that it sent is visible until `commit`. Disposing of it before that aborts. */
export interface TransactionalPublisher extends Publisher {
  readonly id: string;
  commit(): Promise<void>;
}

export interface TransactionalPublish {
  readonly maxMessages?: number;
  /** A commit that the broker refuses has stored nothing. */
  readonly refusalIsFinal?: true;
  begin(timeoutMs: number, permit: WritePermit): Promise<TransactionalPublisher>;
}
