export type Bytes = null | string | Uint8Array;

type PrimitiveSchemaType =
  | 'STRING'
  | 'BOOLEAN'
  | 'INT8'
  | 'INT16'
  | 'INT32'
  | 'INT64'
  | 'FLOAT'
  | 'DOUBLE'
  | 'DATE'
  | 'TIME'
  | 'TIMESTAMP'
  | 'INSTANT'
  | 'LOCAL_DATE'
  | 'LOCAL_TIME'
  | 'LOCAL_DATE_TIME';

export type WitnessSchema = { properties?: Record<string, string> } & (
  | { type: PrimitiveSchemaType | 'BYTES' }
  /** The definition is an Avro schema, as Pulsar has it for all three. PROTOBUF takes only ready `value`s. */
  | { type: 'AVRO' | 'JSON' | 'PROTOBUF'; definition: string | object }
  /** Each file is a FileDescriptorProto in Protobuf's JSON form, after those that it imports. */
  | { type: 'PROTOBUF_NATIVE'; definition: { files: object[]; messageType: string } }
  | { type: 'KEY_VALUE'; key: WitnessSchema; value: WitnessSchema; encoding: 'INLINE' | 'SEPARATED' }
);

export interface WitnessMessage {
  /** Bytes make a binary key. Null and absent both mean no key. */
  key?: Bytes;
  /** The stored bytes as they are, under a schema too. */
  value?: Bytes;
  /**
   * In place of `value`: what Java encodes by the schema. Longs may be bigints, decimals are strings, dates and times
   * ISO text, and bytes a Uint8Array. A union names no branch, Protobuf takes its JSON form, KeyValue `{ key, value }`.
   */
  data?: unknown;
  properties?: Record<string, string>;
  /** Milliseconds since 1970. */
  eventTime?: number;
  /** In place of the producer's clock, as geo-replication keeps it. */
  publishTime?: number;
  orderingKey?: string | Uint8Array;
}

export interface ProducerOptions {
  /** topic:// goes through the V5 client and persistent:// through the classic one. */
  topic: string;
  compression?: 'NONE' | 'LZ4' | 'ZLIB' | 'ZSTD' | 'SNAPPY';
  /**
   * Entries hold exactly `maxMessages`, but for the last of each part. A segment with several buckets divides each
   * such batch by bucket, as the protocol demands; rebucket it to 1 for whole batches of different keys.
   */
  batching?: false | { maxMessages: number };
  producerName?: string;
}

/** Without `batching`, every message is an entry of its own. */
export interface ProduceRequest extends ProducerOptions {
  messages: WitnessMessage[];
  /** True cuts at the broker's largest message, 5 MB. */
  chunking?: boolean | { chunkSize: number };
  encrypt?: boolean;
  schema?: WitnessSchema;
  transaction?: 'commit' | 'abort' | 'open';
}

/**
 * Message `seq` has the key `k<seq % keys>` and about 300 bytes of JSON with `seq`, `status` and `amount`, which is
 * `seq * 7919 % 100000`. The status is `needle` when `(seq + 1) % needleEvery` is 0. Batches hold 200 unless told.
 */
export interface GenerateRequest extends ProducerOptions {
  count: number;
  firstSeq?: number;
  /** 1,000 unless told. */
  keys?: number;
  needleEvery?: number;
}

export interface ReadRequest {
  topic: string;
  /** How many to wait for. Any beyond are returned too. Without it, a scalable topic is read until it is quiet. */
  count?: number;
  /** Waits for this many and stops there, for a topic that is still being written. */
  limit?: number;
}

export interface SeenMessage {
  id: string;
  /** The segment or partition, by its topic name. */
  part: string;
  /** A Buffer for a binary key. */
  key: null | string | Buffer;
  value: Buffer | null;
  /** The value as UTF-8. */
  text: string | null;
  properties: Record<string, string>;
  publishTime: number;
  eventTime: number | null;
  orderingKey: Buffer | null;
  producerName: string;
  sequenceId: number;
  schemaVersion: number | null;
}

export interface TakeRequest {
  topic: string;
  /** Created at the earliest message if it does not exist. */
  subscription: string;
  /** A Queue or Shared consumer, in place of a Stream or Exclusive one. */
  shared?: boolean;
  name?: string;
  /** How many to receive. Without it, until the topic is quiet. */
  count?: number;
  /** True unless told. */
  acknowledge?: boolean;
  /** The values that a shared consumer leaves unacknowledged. */
  except?: string[];
  /** On a classic topic, subscribes with `Schema.STRING`. */
  stringSchema?: boolean;
  /** Stays connected until `leave`. */
  stay?: boolean;
}

export interface FailRequest {
  topic: string;
  subscription: string;
  /** It fails on the values in which this regular expression is found, and without one on all. */
  on?: string;
  /** In place of the name that the library chooses. */
  queue?: string;
  /** For a classic topic: through a retry topic, and not by negative acknowledgement. */
  retry?: boolean;
}

/** Checkpoints and ids are Java's bytes, in hex. */
export interface Resumed {
  texts: string[];
  checkpoint: string;
  /** Of the last message received. */
  messageId?: string;
}

export interface Witness {
  /** Gives each message's id as Java prints it, once all are stored. */
  produce(request: ProduceRequest): Promise<string[]>;
  generate(request: GenerateRequest): Promise<void>;
  read(request: ReadRequest): Promise<SeenMessage[]>;
  /** Ends every transaction that `produce` left open. */
  endTransactions(outcome: 'commit' | 'abort'): Promise<void>;
  /** Consumes through a durable subscription, and gives the values. */
  take(request: TakeRequest): Promise<(string | null)[]>;
  /** Three Key_Shared consumers stay until `leave`. Gives, for each of the next values, which of them got it. */
  shareByKey(request: { topic: string; count: number }): Promise<Record<string, number>>;
  /** Leaves a consumer running whose library dead-letters what it fails on, one consumer to a topic. */
  startFailing(request: FailRequest): Promise<void>;
  stopFailing(request: { topic: string }): Promise<void>;
  leave(): Promise<void>;
  /** Reads with a Checkpoint consumer. */
  resume(request: { topic: string; from?: string; count?: number }): Promise<Resumed>;
  close(): Promise<void>;
}
