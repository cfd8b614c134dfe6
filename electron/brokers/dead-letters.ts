import type { Offset } from '../../shared/model/offset.ts';
import type { RawRecord } from './block.ts';
import type { WritePermit } from './write-permit.ts';

/** Where a letter failed. Whatever the convention does not record is null. */
export interface Origin {
  /** A full name. */
  topic: string;
  part: string | null;
  /** An offset that comes without a part must be unique in the topic, and rise with time across its parts. */
  offset: Offset | null;
}

export interface LetterFacts {
  /** A `pointer` holds nothing of the message that failed, so the engine fetches the original, which may be gone. */
  body: 'copy' | 'pointer';
  origin: Origin | null;
  consumer: string | null;
  reason: string | null;
  attempts: number | null;
}

export interface QueueName {
  role: 'dead' | 'retry';
  /** The full names that its source may have, likeliest first. The first that exists is taken. */
  sources: string[];
  /** The broker itself gives this name, so the source is no guess. */
  isCertain?: true;
}

/** One thing that a home-made letter may mean by the text that it gives as its origin. */
export interface SourceName {
  topic: string;
  /** Where the text names one part of the topic, or one of its subjects. */
  part?: string | undefined;
  subject?: string | undefined;
}

export type SourceNamer = (text: string) => SourceName[];

/** One way of writing dead letters, such as one client library's. Its functions are pure, and never throw. */
export interface Convention {
  /** For people, as in `Kafka Connect`. */
  readonly name: string;
  /** What a topic's full name says, if this convention names queues so. */
  recognise?(topic: string): QueueName | undefined;
  /** Undefined for a message that it did not write. */
  read(message: Pick<RawRecord, 'key' | 'value' | 'headers'> & Partial<RawRecord>): LetterFacts | undefined;
  /** Whether it added this header, which a replay then removes. */
  owns(header: string): boolean;
  /** Applications give their own headers the same names, so it owns them only in a topic where it has read a letter. */
  readonly hasCommonNames?: true;
}

export interface Retention {
  /** For how long every message is sure to be kept, whoever has read it: 0 if not at all, Infinity for ever. */
  keptMs: number;
  /** A sentence on how the topic can lose letters that nobody has dealt with, or null if something prevents that. */
  risk: string | null;
  /** The subscriptions that hold its messages until they acknowledge them. */
  subscriptions: string[];
  /** Those that the broker lists as subscriptions, though they hold nothing. */
  readers?: string[] | undefined;
  /** Why `risk` may be wrong: a policy or a part could not be read. */
  unread?: string | undefined;
  /** Why no policy at all could be read. `risk` then goes by the subscriptions alone. */
  refusal?: string | undefined;
}

export interface LetterAddress {
  part: string;
  offset: Offset;
  /** The record's own. */
  details: Record<string, string>;
}

/** Hands letters back to the consumer that failed on them, and to no other, without writing a new message. */
export interface Redrive {
  readonly consumer: string;
  /** What an operator should know first. */
  readonly caveats: string[];
  /** Why the broker's makers do not support this write. The connection must then allow such writes. */
  readonly unsupported?: string;
  /** Throws the cause where the server takes no writes at all, so that no plan is made. */
  checkWritable(signal: AbortSignal): Promise<void>;
  /** Of these letters, those whose key has another head by now, each with that head. */
  superseded(letters: Offset[], signal: AbortSignal): Promise<Map<Offset, { offset: Offset; time: number }>>;
  /** Gives those that were still dead, and so were handed back. Repeating it does no harm. */
  apply(letters: Offset[], signal: AbortSignal, permit: WritePermit): Promise<Offset[]>;
}

/** What a topic can do as a dead-letter queue, and as the target of a replay. */
export interface DeadLetters {
  /** The first that reads a letter describes it. */
  readonly conventions: readonly Convention[];
  /** The topic's own settings make it a queue of this convention, even while it is empty. */
  readonly setUpFor?: Convention;
  /** Whether a message of a queue is surely no letter, as with the broker's other notices. */
  isUnrelated?(message: Pick<RawRecord, 'key' | 'value'>): boolean;
  /** Gives what this queue's letters may mean by an origin, likeliest first. Without it, the text is a topic's name. */
  sourceNamer?(signal: AbortSignal): Promise<SourceNamer>;
  /** Headers that steer the broker itself, which a replay must not send again. */
  isControlHeader?(name: string): boolean;
  retention(signal: AbortSignal): Promise<Retention>;
  /** How many letters it holds, where the distance between its ends says nothing of that. */
  count?(signal: AbortSignal): Promise<number>;
  /** Where `PartLog.measure` counts batches and not letters: what the letters of one batch have in common. */
  batchOf?(offset: Offset): string;
  /** Where messages can go from within a log, and every offset was one: how many were written between two cuts. */
  writtenBetween?(from: Offset, to: Offset): number;
  /** Where only the broker can tell: whether it has removed messages from within a range, as compaction does. */
  isThinned?(part: string, from: Offset, to: Offset, signal: AbortSignal): Promise<boolean>;
  /** A value that changes whenever messages are removed from the start of a part, or null if that cannot be told. */
  floor?(part: string, signal: AbortSignal): Promise<string | null>;
  /** Whether a part has stored messages that cannot be read yet, as behind an open transaction. */
  isHeldBack?(part: string, signal: AbortSignal): Promise<boolean>;
  /** What a replay does unless it names a target or changes the letters. */
  readonly redrive?: Redrive;
  /** What the name of a subscription must begin with, for this user to use it. */
  requiredPrefix?(signal: AbortSignal): Promise<string>;
  /** Creates a subscription that holds every letter, from the oldest on. */
  protect?(subscription: string, signal: AbortSignal, permit: WritePermit): Promise<void>;
  /** Acknowledges these letters and no others, on a subscription that exists. */
  acknowledge?(subscription: string, letters: LetterAddress[], signal: AbortSignal, permit: WritePermit): Promise<void>;
  /** Those that `acknowledge` would leave unacknowledged without a word, if there are any. */
  ignoredAcks?(
    letters: LetterAddress[],
    signal: AbortSignal,
  ): Promise<{ letters: Set<LetterAddress>; reason: string } | undefined>;
}

/** For a broker that only announces failed messages, so that they leave no trace unless a queue captures that. */
export interface LetterCapture {
  /** The queues that do, and a sentence on what none of them captures. */
  state(signal: AbortSignal): Promise<{ queues: string[]; gap: string | null }>;
  /** Prepares a queue that closes the gap. Throws ALREADY_EXISTS if there is no gap, or if the name is taken. */
  prepare(
    name: string | undefined,
    signal: AbortSignal,
  ): Promise<{
    name: string;
    facts: [string, string][];
    warnings: string[];
    apply(signal: AbortSignal, permit: WritePermit): Promise<unknown>;
  }>;
}

/** A header's last value as text, for conventions. */
export function headerText({ headers }: Pick<RawRecord, 'headers'>, name: string): string | null {
  return headers.findLast(([own]) => own === name)?.[1]?.toString() ?? null;
}
