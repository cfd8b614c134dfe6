import { deflateSync, gzipSync } from 'node:zlib';
import { WeirError } from '../../../shared/model/errors.ts';
import type { ChainSpec, ValueCompression } from '../../../shared/model/schema.ts';
import { XERIAL_HEADER_BYTES, XERIAL_MAGIC } from '../compression-unsized.ts';
import { wasmCodecs } from '../compression-wasm.ts';
import { compress } from '../compression.ts';
import { afterFrame, isBareBytes } from '../decoding/chain.ts';
import type { Decoded } from '../decoding/decoded.ts';
import { announcesZlib, frameBytes, FRAMES } from '../decoding/frame.ts';
import { MAX_MESSAGE_BYTES } from '../limits.ts';
import { toBinary } from './scalars.ts';

/** The inverse of `expand`. `like` is data of the same codec, whose variant is kept. */
export function compressValue(codec: ValueCompression, bytes: Buffer, like?: Buffer): Buffer {
  if (codec === 'gzip') return gzipSync(bytes);
  if (codec === 'zlib') return deflateSync(bytes);
  if (codec === 'lz4') return wasmCodecs().lz4Compress(bytes);
  const block = compress(codec, bytes);
  if (codec === 'zstd' || !like?.subarray(0, XERIAL_MAGIC.length).equals(XERIAL_MAGIC)) return block;
  const size = Buffer.alloc(4);
  size.writeUInt32BE(block.length);
  return Buffer.concat([like.subarray(0, XERIAL_HEADER_BYTES), size, block]);
}

/** Compresses and frames `data`. With `like`, a stored value of this chain, it keeps that one's frame. */
export function wrap(spec: ChainSpec, data: Buffer, like?: Buffer): Buffer {
  const { frame, compression } = spec;
  if (data.length > MAX_MESSAGE_BYTES) {
    const limit = `${MAX_MESSAGE_BYTES / 2 ** 20} MiB`;
    throw new WeirError('LIMIT_EXCEEDED', `Before compression, the data is over the limit of ${limit} for a value.`);
  }
  const rest = compression ? compressValue(compression, data, like && afterFrame(spec, like)) : data;
  if (!frame) return rest;
  const head = like?.subarray(0, FRAMES[frame.type].size) ?? frameBytes(frame);
  if (head) return Buffer.concat([head, announcesZlib(frame.type, head) ? compressValue('zlib', rest) : rest]);
  throw new WeirError('UNSUPPORTED', `Weir cannot write ${FRAMES[frame.type].name}'s frame without the schema's id.`, {
    hint: "Add the id to the frame in the topic's decoding, or give the data as bytes.",
  });
}

export async function chainEncoder(
  spec: ChainSpec,
  encodeData: (value: Decoded) => Buffer,
): Promise<(value: Decoded) => Buffer> {
  const { frame, data } = spec;
  if (isBareBytes(spec)) return (value) => wrap(spec, toBinary(value));
  if (!frame || data.format !== 'protobuf') return (value) => wrap(spec, encodeData(value));
  const { prefix } = (await import('../decoding/protobuf-framed.ts')).messageNaming(frame.type, data);
  return (value) => wrap(spec, Buffer.concat([prefix, encodeData(value)]));
}
