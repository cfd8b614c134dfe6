import type { Coverage } from './coverage.ts';

/** Stored bytes: text where they are valid UTF-8. Null is not the same as empty. */
export type Bytes = null | { text: string } | { base64: string };

/** JSON kept as text, because parsing it would round large numbers. */
export type JsonText = string;

export type MessageState = 'plain' | 'committed' | 'aborted' | 'open' | 'held';

/** Stands for a missing publish time wherever one is kept as a number. It sorts first, and is in no range of time. */
export const NO_TIME = -1;

/** A publish time for people to read. */
export function showTime(publishedAt: string | null): string {
  return publishedAt ?? 'No time';
}

/** For sorting, oldest first. */
export function byPublishTime(one: Pick<Message, 'publishedAt'>, other: Pick<Message, 'publishedAt'>): number {
  return (one.publishedAt ?? '').localeCompare(other.publishedAt ?? '');
}

/** One try of a consumer at a message. */
export interface Attempt {
  /** From 1. It starts again after a redrive. */
  number: number;
  at: string;
  outcome: string;
  error: string;
}

export interface Message {
  topic: string;
  part: string;
  /** `part/offset`. It names one message for good. */
  position: string;
  /** Null where its producer gave it no time, as Kafka allows. */
  publishedAt: string | null;
  eventAt: string | null;
  key: Bytes;
  value: Bytes;
  /** In stored order; a name can repeat. */
  headers: [name: string, value: Bytes][];
  state: MessageState;
  orderingKey?: Bytes;
  schemaVersion?: string;
  producer?: string;
  transactionId?: string;
  /** What the broker routes it by, where that is not its key. */
  subject?: string;
  /** Among the messages of a key, the greatest rank is the head. It is text because it can pass 2^53. */
  rank?: string;
  /** Of a dead letter, where the broker records each try. Oldest first. */
  attemptLog?: Attempt[];
  /** What else the broker stored with it, such as compression, batch size, chunks and encryption. */
  details?: Record<string, string>;
  decodedKey?: JsonText;
  decodedValue?: JsonText;
  /** Which Protobuf message the value is, where its schema has several and each record says which. */
  valueType?: string;
  decodeError?: string;
  /** Why the value could not be fetched at all, as when it is encrypted or damaged. `value` is then null. */
  unreadable?: string;
  /** One per requested column; null where the message has no such field. */
  cells?: (string | null)[];
}

/** A message cut down for a list. Fetch it by position for the whole. */
export interface MessageRow extends Message {
  /** Of the whole value; null for a null value. */
  valueSize: number | null;
  /** Some of key, value, headers or decoded text was cut short, so none of them may be parsed or copied. */
  truncated: boolean;
  filterError?: string;
}

/** A place between messages in every part of a topic. Its values mean nothing outside the engine. */
export type Cursor = Record<string, string>;

export interface MessagePage {
  /** In the direction asked for: newest first when paging to older messages. */
  rows: MessageRow[];
  /** Which topic of its name the cursors are of. Pass it on with them. Null where the broker does not say. */
  instance: string | null;
  /** Where this page began. Page the other way from here. */
  start: Cursor;
  /** Where it ended. Go on from here. */
  next: Cursor;
  /** False once there is nothing further in this direction. */
  more: boolean;
  coverage: Coverage;
}
