import { z } from 'zod';

export const PRIMITIVE_TYPES = [
  'string',
  'boolean',
  'int8',
  'int16',
  'int32',
  'int64',
  'float',
  'double',
  'date',
  'time',
  'timestamp',
  'instant',
  'local-date',
  'local-time',
  'local-date-time',
] as const;
export type PrimitiveType = (typeof PRIMITIVE_TYPES)[number];

export const FRAME_TYPES = ['confluent', 'apicurio', 'glue'] as const;
export type FrameType = (typeof FRAME_TYPES)[number];

export const COMPRESSIONS = ['gzip', 'zlib', 'zstd', 'snappy', 'lz4'] as const;
export type ValueCompression = (typeof COMPRESSIONS)[number];

export const INTERNAL_LOGS = ['consumer-offsets', 'transaction-state'] as const;
export type InternalLog = (typeof INTERNAL_LOGS)[number];

/** A format that can end a chain. */
const formatSpecSchema = z.discriminatedUnion('format', [
  z.object({ format: z.literal('primitive'), type: z.enum(PRIMITIVE_TYPES) }),
  z.object({ format: z.literal('json') }),
  z.object({ format: z.literal('msgpack') }),
  z.object({ format: z.literal('cbor') }),
  z.object({ format: z.literal('avro'), schema: z.string() }),
  z.object({
    format: z.literal('protobuf'),
    /** The full name of the root message. */
    messageType: z.string(),
    /** Either a serialised FileDescriptorSet in base64, or .proto sources by import path. */
    descriptorSet: z.string().optional(),
    sources: z.record(z.string(), z.string()).optional(),
  }),
]);
export type FormatSpec = z.infer<typeof formatSpecSchema>;

/** The bytes with which a registry's serialiser names the schema. `id` is the one that writes name. */
const frameSpecSchema = z.object({ type: z.enum(FRAME_TYPES), id: z.string().max(64).optional() });
export type FrameSpec = z.infer<typeof frameSpecSchema>;

/** Decoding takes off the frame, then the compression, and then reads `data`. */
const chainSpecSchema = z.object({
  format: z.literal('chain'),
  frame: frameSpecSchema.optional(),
  compression: z.enum(COMPRESSIONS).optional(),
  data: formatSpecSchema,
});
export type ChainSpec = z.infer<typeof chainSpecSchema>;

/** All that a worker needs to decode one key or value. */
export const decoderSpecSchema = z.discriminatedUnion('format', [
  ...formatSpecSchema.options,
  chainSpecSchema,
  /** The records that Kafka's coordinators keep in `__consumer_offsets` and `__transaction_state`. */
  z.object({ format: z.literal('kafka-internal'), log: z.enum(INTERNAL_LOGS), side: z.enum(['key', 'value']) }),
  /** Data by a schema from a registry. A reference follows those that it needs itself. */
  z.object({
    format: z.literal('registry'),
    id: z.number().int().min(0).max(0x7fff_ffff),
    type: z.enum(['avro', 'protobuf', 'json']),
    schema: z.string(),
    references: z.array(z.tuple([z.string(), z.string()])),
    /** Confluent's by default. It is `none` where the id is in a header. */
    frame: z.enum(['confluent', 'apicurio', 'none']).optional(),
    /** The Protobuf message to write, and without a frame to read: its name, or its indexes as in `1.0`. */
    message: z.string().optional(),
  }),
]);
export type DecoderSpec = z.infer<typeof decoderSpecSchema>;

/** How the messages of one schema version decode. A side with no spec stays as bytes. */
export interface Decoding {
  key?: DecoderSpec;
  value?: DecoderSpec;
  /** The stored value holds both key and value, each with its length in front. */
  inlineKey?: true;
  /** Why Weir cannot decode this version. Its messages carry this as their error. */
  unsupported?: string;
  /** The same, where only the key is affected. */
  keyUnsupported?: string;
  /**
   * Only the key's first bytes name its schema, and a binary number can begin alike. A key that does not fit then stays
   * bytes. It is `doubtful` if the schema is not known as one for this topic's keys.
   */
  keyGuess?: 'likely' | 'doubtful';
}

/** An operator's choice for a topic, which wins over its schemas. `bytes` switches decoding off. */
export const decodingOverrideSchema = z.object({
  key: z.union([decoderSpecSchema, z.object({ format: z.literal('bytes') })]).optional(),
  value: z.union([decoderSpecSchema, z.object({ format: z.literal('bytes') })]).optional(),
});
export type DecodingOverride = z.infer<typeof decodingOverrideSchema>;

export function internalTopicOf(log: InternalLog): string {
  return `__${log.replace('-', '_')}`;
}

/** Undefined for any topic but Kafka's own two. */
export function internalDecoding(topic: string): DecodingOverride | undefined {
  const log = INTERNAL_LOGS.find((known) => internalTopicOf(known) === topic);
  const format = 'kafka-internal';
  return log && { key: { format, log, side: 'key' }, value: { format, log, side: 'value' } };
}

export interface SchemaVersion {
  version: string;
  /** The broker's word for it, such as `AVRO`. */
  type: string;
  /** It describes keys, alone or with values. */
  hasKey?: true;
  createdAt: number | null;
  /** Laid out in lines for reading and comparing; empty for a primitive. */
  definition: string;
  properties: Record<string, string>;
}
