import type { Decoded } from '../decoding/decoded.ts';

/**
 * What an expression sees of one message. Only the fields that it names are read, but each as often as it is named,
 * so an expensive one should be a getter that remembers its result. An error thrown by a getter passes through.
 */
export interface RecordView {
  readonly topic: string;
  readonly part: string;
  readonly position: string;
  readonly publishedAt: Date;
  readonly eventAt: Date | null;
  /** Decoded by a schema or parsed as JSON; failing that text, bytes or null. */
  readonly key: Decoded;
  readonly value: Decoded;
  /** Each name's last value. */
  readonly headers: Readonly<Record<string, string | Uint8Array | null>>;
  readonly state: string;
  readonly producer: string | null;
  readonly orderingKey: string | Uint8Array | null;
  readonly schemaVersion: string | null;
  readonly transactionId: string | null;
  readonly subject: string | null;
  /** Why a dead letter failed. */
  readonly reason: string | null;
}

/** The CEL type of each. What may be null has to be `dyn`. */
export const VARIABLE_TYPES: Record<keyof RecordView, string> = {
  topic: 'string',
  part: 'string',
  position: 'string',
  publishedAt: 'google.protobuf.Timestamp',
  eventAt: 'dyn',
  key: 'dyn',
  value: 'dyn',
  headers: 'map<string, dyn>',
  state: 'string',
  producer: 'dyn',
  orderingKey: 'dyn',
  schemaVersion: 'dyn',
  transactionId: 'dyn',
  subject: 'dyn',
  reason: 'dyn',
};

/** The fields that hold what the producer wrote. */
export const CONTENT_FIELDS = ['key', 'value', 'headers'] as const;
export type ContentField = (typeof CONTENT_FIELDS)[number];
