import type { ChainSteps, SchemaFileFormat, FormatName, Wrapping } from '../../../shared/model/chain.ts';
import type { FormatSpec, FrameType, InternalLog, ValueCompression } from '../../../shared/model/schema.ts';
import { engine, shell } from '../../state/engine.ts';

export const FRAME_LABELS: Record<FrameType, string> = {
  confluent: 'Confluent',
  apicurio: 'Apicurio',
  glue: 'AWS Glue',
};

export const COMPRESSION_LABELS: Record<ValueCompression, string> = {
  gzip: 'gzip',
  zlib: 'zlib',
  zstd: 'zstd',
  snappy: 'Snappy',
  lz4: 'LZ4',
};

export const FORMAT_LABELS: Record<FormatName, string> = {
  json: 'JSON',
  msgpack: 'MessagePack',
  cbor: 'CBOR',
  avro: 'Avro',
  protobuf: 'Protobuf',
  string: 'String',
  boolean: 'Boolean',
  int8: '8-bit integer',
  int16: '16-bit integer',
  int32: '32-bit integer',
  int64: '64-bit integer',
  float: 'Float',
  double: 'Double',
  date: 'Date',
  time: 'Time',
  timestamp: 'Timestamp',
  instant: 'Instant',
  'local-date': 'Local date',
  'local-time': 'Local time',
  'local-date-time': 'Local date and time',
};

export const INTERNAL_LABELS: Record<InternalLog, string> = {
  'consumer-offsets': "Kafka's consumer offsets",
  'transaction-state': "Kafka's transaction state",
};

const FILES = {
  avro: { title: 'Choose an Avro schema', extensions: ['avsc', 'json'] },
  protobuf: { title: 'Choose a .proto or descriptor file', extensions: ['proto', 'desc', 'pb', 'binpb', 'protoset'] },
};

/** Undefined if the operator chose no file. */
export async function chooseSchemaFile(format: SchemaFileFormat): Promise<FormatSpec | undefined> {
  const file = await shell('chooseFile', FILES[format]);
  return file === null ? undefined : (await engine.call('decoding.load', { format, file })).spec;
}

/** Such as `Confluent frame (schema 7) → gzip → JSON`. */
export function describeSteps({ frame, compression, format }: Wrapping & Partial<ChainSteps>): string {
  const id = frame?.id === undefined ? '' : ` (schema ${frame.id})`;
  return [
    frame && `${FRAME_LABELS[frame.type]} frame${id}`,
    compression && COMPRESSION_LABELS[compression],
    format && FORMAT_LABELS[format],
  ]
    .filter((step) => step !== undefined)
    .join(' → ');
}
