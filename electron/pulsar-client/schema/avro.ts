import { createRequire } from 'node:module';
import type Avro from 'avsc';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import type { ValueCodec } from './types.ts';

type Long = number | bigint;

let loaded: { avro: typeof Avro; long: Avro.Type } | undefined;

function narrow(value: bigint): Long {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

/** On first use, because most scripts never need it. */
function load(): NonNullable<typeof loaded> {
  const avro = createRequire(import.meta.url)('avsc') as typeof Avro;
  const long = avro.types.LongType.__with({
    fromBuffer: (bytes: Buffer) => narrow(bytes.readBigInt64LE()),
    toBuffer(value: Long) {
      const bytes = Buffer.allocUnsafe(8);
      bytes.writeBigInt64LE(BigInt(value));
      return bytes;
    },
    fromJSON: (value: number) => narrow(BigInt(value)),
    toJSON: Number,
    isValid: (value: unknown) =>
      typeof value === 'bigint' ? value === BigInt.asIntN(64, value) : Number.isSafeInteger(value),
    compare: (a: Long, b: Long) => Number(a > b) - Number(a < b),
  });
  return { avro, long };
}

function parse(definition: string): Avro.Type {
  const { avro, long } = (loaded ??= load());
  const typeHook = (schema: unknown): Avro.Type | undefined =>
    schema === 'long' || (schema as { type?: unknown } | null)?.type === 'long' ? long : undefined;
  try {
    // Without record methods, values are plain data.
    return avro.Type.forSchema(JSON.parse(definition) as Avro.Schema, { typeHook, omitRecordMethods: true });
  } catch (error) {
    throw new WeirError('INVALID_INPUT', `The Avro schema is not valid: ${messageOf(error)}`, { cause: error });
  }
}

export function avroCodec<T>(definition: string): ValueCodec<T> {
  const type = parse(definition);
  return {
    info: { type: 'Avro', data: definition },
    encode: (value) => type.toBuffer(value),
    decode: (bytes) => type.fromBuffer(bytes) as T,
    decoderFor(writer) {
      if (writer.type !== 'Avro') throw new Error(`it was written as ${writer.type}, not as Avro`);
      const written = Buffer.from(writer.data ?? '').toString();
      const resolver = written === definition ? undefined : type.createResolver(parse(written));
      return (bytes) => type.fromBuffer(bytes, resolver) as T;
    },
  };
}
