import { randomBytes } from 'node:crypto';
import type { Codec } from '../../codecs/compression.ts';
import { oneOf, toKeyValues, wholeNumber } from '../context.ts';
import { toSchemaData } from '../schema/schema.ts';
import type { AccessMode, KeyValue, SchemaData } from '../wire/commands.ts';
import type { BatchLimits } from './batches.ts';
import type { BatchingPolicy, InternalProducerOptions } from './options.ts';

/** A producer's options, checked and with their defaults. */
export interface ProducerSettings extends BatchLimits {
  name: string;
  nameIsChosen: boolean;
  schema: SchemaData | undefined;
  accessMode: AccessMode;
  properties: KeyValue[];
  codec: Codec;
  maxDelayMs: number;
  chunkSize: number | undefined;
  sendTimeoutMs: number;
  repeatLost: boolean;
  initialSequenceId: number;
  initialSubscription: string | undefined;
  encrypted: boolean;
}

const CODEC_BY_OPTION: Record<string, Codec> = {
  none: 'none',
  lz4: 'lz4-block',
  zlib: 'zlib',
  zstd: 'zstd',
  snappy: 'snappy',
};
const MODE_BY_OPTION: Record<string, AccessMode> = {
  shared: 'Shared',
  exclusive: 'Exclusive',
  'wait-for-exclusive': 'WaitForExclusive',
  'exclusive-with-fencing': 'ExclusiveWithFencing',
};

function choose<T>(name: string, choices: Record<string, T>, choice: string): T {
  return choices[oneOf(name, choice, Object.keys(choices) as [string])]!;
}

export function toSettings<T>(options: InternalProducerOptions<T>): ProducerSettings {
  const { chunking } = options;
  const batching: BatchingPolicy = options.batching === false ? { maxMessages: 1 } : (options.batching ?? {});
  return {
    name: options.name ?? `weir-${randomBytes(8).toString('hex')}`,
    nameIsChosen: options.name !== undefined,
    schema: toSchemaData(options.schema?.info),
    accessMode: choose('accessMode', MODE_BY_OPTION, options.accessMode ?? 'shared'),
    properties: toKeyValues(options.properties),
    codec: choose('compression', CODEC_BY_OPTION, options.compression ?? 'none'),
    maxMessages: wholeNumber('maxMessages', batching.maxMessages, 1000),
    maxBytes: wholeNumber('maxBytes', batching.maxBytes, 128 * 1024),
    singleKey: batching.singleKey ?? false,
    byKey: batching.byKey ?? false,
    maxDelayMs: wholeNumber('maxDelayMs', batching.maxDelayMs, 0, 0),
    chunkSize: chunking
      ? wholeNumber('chunkSize', chunking === true ? undefined : chunking.chunkSize, Infinity)
      : undefined,
    sendTimeoutMs: wholeNumber('sendTimeoutMs', options.sendTimeoutMs, 60_000, 0),
    repeatLost: options.repeatLost ?? true,
    initialSequenceId: wholeNumber('initialSequenceId', options.initialSequenceId, -1, -1),
    initialSubscription: options.initialSubscription,
    encrypted: options.encryption !== undefined || options.forwardsEncrypted === true,
  };
}
