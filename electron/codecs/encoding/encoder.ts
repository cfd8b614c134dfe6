import type { DecoderSpec, PrimitiveType } from '../../../shared/model/schema.ts';
import { toExactJson } from '../decoding/decoded.ts';
import type { Decoded } from '../decoding/decoded.ts';
import { parseAvroSchema } from './avro-schema.ts';
import { encodeAvro } from './avro.ts';
import { divide, floatBytes, signedBytes, toBoolean, toInteger, toTemporal, toText } from './scalars.ts';

/** Takes a value in the form that decoding gives. Throws a Misfit, or UNSUPPORTED where the decoding has no inverse. */
export type Encoder = (value: Decoded) => Buffer;

const NANOS_PER_SECOND = 1_000_000_000n;

function integer(bits: number): Encoder {
  return (value) => signedBytes(toInteger(value, bits), bits / 8);
}

function pair([first, second]: [bigint, bigint], secondSize: number): Buffer {
  return Buffer.concat([signedBytes(first, 8), signedBytes(second, secondSize)]);
}

const epochMillis: Encoder = (value) => signedBytes(toTemporal(value, 'instant'), 8);

const PRIMITIVES: Record<PrimitiveType, Encoder> = {
  string: (value) => Buffer.from(toText(value)),
  boolean: (value) => Buffer.from([Number(toBoolean(value))]),
  int8: integer(8),
  int16: integer(16),
  int32: integer(32),
  int64: integer(64),
  float: (value) => floatBytes(value, 4),
  double: (value) => floatBytes(value, 8),
  date: epochMillis,
  time: epochMillis,
  timestamp: epochMillis,
  instant: (value) => pair(divide(toTemporal(value, 'instant', 9), NANOS_PER_SECOND), 4),
  'local-date': (value) => signedBytes(toTemporal(value, 'date'), 8),
  'local-time': (value) => signedBytes(toTemporal(value, 'time', 9), 8),
  'local-date-time': (value) => pair(divide(toTemporal(value, 'local', 9), 86_400n * NANOS_PER_SECOND), 8),
};

export async function compileEncoder(spec: DecoderSpec): Promise<Encoder> {
  switch (spec.format) {
    case 'primitive':
      return PRIMITIVES[spec.type];
    case 'json':
      return (value) => Buffer.from(toExactJson(value));
    case 'msgpack':
      return (await import('./msgpack.ts')).encodeMsgpack;
    case 'cbor':
      return (await import('./cbor.ts')).encodeCbor;
    case 'kafka-internal':
      return (await import('./kafka-internal.ts')).internalEncoder(spec);
    case 'chain':
      return (await import('./chain.ts')).chainEncoder(spec, await compileEncoder(spec.data));
    case 'avro': {
      const type = parseAvroSchema(spec.schema);
      return (value) => encodeAvro(type, value);
    }
    case 'registry':
      return (await import('./registry.ts')).registryEncoder(spec);
    case 'protobuf':
      return (await import('./protobuf.ts')).protobufEncoder(spec);
  }
}
