import type { DecoderSpec } from '../../../shared/model/schema.ts';
import type { Decoder } from './decoded.ts';
import { decodeJson } from './json.ts';
import { primitiveDecoder } from './primitive.ts';

export { ExactNumber, isRecord, toExactJson, type Decoded, type DecodedRecord, type Decoder } from './decoded.ts';
export { decodeJson, parseExactJson } from './json.ts';
export { splitKeyValue } from './key-value.ts';

/** Loads only what the format needs. A schema that cannot be used gives INVALID_INPUT. */
export async function compileDecoder(spec: DecoderSpec): Promise<Decoder> {
  switch (spec.format) {
    case 'primitive':
      return primitiveDecoder(spec.type);
    case 'json':
      return { decode: decodeJson };
    case 'msgpack':
      return (await import('./msgpack.ts')).msgpackDecoder;
    case 'cbor':
      return (await import('./cbor.ts')).cborDecoder;
    case 'kafka-internal':
      return (await import('./kafka-internal.ts')).internalDecoder(spec);
    case 'chain':
      return (await import('./chain.ts')).chainDecoder(spec, compileDecoder);
    case 'avro':
      return (await import('./avro.ts')).avroDecoder(spec.schema);
    case 'registry':
      return (await import('./registry.ts')).registryDecoder(spec);
    case 'protobuf':
      return (await import('./protobuf.ts')).protobufDecoder(spec);
  }
}
