import { WeirError } from '../../../shared/model/errors.ts';
import type { ChainSpec, FormatSpec, ValueCompression } from '../../../shared/model/schema.ts';
import { expand } from '../compression-unsized.ts';
import { MAX_MESSAGE_BYTES } from '../limits.ts';
import type { Decoder } from './decoded.ts';
import { announcesZlib, checkFrame, frameBytes, frameIdOf, FRAMES } from './frame.ts';

/** A copy, since a codec may reuse its output, and zlib's small results each hold on to a larger chunk. */
export function expandValue(codec: ValueCompression, bytes: Buffer): Buffer {
  return Buffer.from(expand(codec, bytes, MAX_MESSAGE_BYTES, 'value'));
}

/** What follows the frame, with the frame's own compression undone. */
export function afterFrame({ frame }: Pick<ChainSpec, 'frame'>, stored: Buffer): Buffer {
  if (!frame) return stored;
  checkFrame(frame.type, stored);
  const rest = stored.subarray(FRAMES[frame.type].size);
  return announcesZlib(frame.type, stored) ? expandValue('zlib', rest) : rest;
}

/** Gives the function that takes the frame and the compression off stored bytes. */
export function unwrapperOf(spec: ChainSpec): (stored: Buffer) => Buffer {
  const { frame, compression, data } = spec;
  const named = frame && frameBytes(frame);
  const onlyId = frame && named && frameIdOf(frame.type, named);
  return (stored) => {
    const rest = afterFrame(spec, stored);
    // Avro has no tags, so data of another schema version can decode without an error and be wrong.
    if (frame && data.format === 'avro' && frameIdOf(frame.type, stored) !== onlyId) {
      const file =
        onlyId === undefined
          ? 'the decoding does not say which id its file is for'
          : `the schema file is for ${onlyId}`;
      throw new WeirError('CORRUPT_DATA', `It was written with schema ${frameIdOf(frame.type, stored)}, and ${file}.`);
    }
    return compression ? expandValue(compression, rest) : rest;
  };
}

/** Confluent's serialisers leave out the length when the whole schema is `bytes`. */
export function isBareBytes({ frame, data }: ChainSpec): boolean {
  return frame?.type === 'confluent' && data.format === 'avro' && data.schema.trim() === '"bytes"';
}

export async function chainDecoder(spec: ChainSpec, compile: (data: FormatSpec) => Promise<Decoder>): Promise<Decoder> {
  const unwrap = unwrapperOf(spec);
  let data: Decoder;
  if (spec.frame && spec.data.format === 'protobuf') {
    data = (await import('./protobuf-framed.ts')).framedProtobufDecoder(spec.frame.type, spec.data);
  } else {
    data = isBareBytes(spec) ? { decode: (bytes) => bytes } : await compile(spec.data);
  }
  return { decode: (bytes, key, wanted) => data.decode(unwrap(bytes), key, wanted), chain: { unwrap, data } };
}
