import { constants, deflateSync, inflateSync, zstdCompressSync, zstdDecompressSync } from 'node:zlib';
import { messageOf, WeirError } from '../../shared/model/errors.ts';
import { decompressSnappy, readSnappyHeader } from './compression-snappy.ts';
import { wasmCodecs } from './compression-wasm.ts';
import { zstdDecompressInto } from './compression-zstd.ts';
import { compressLz4Block, decompressLz4Block } from './lz4.ts';

export type Codec = 'none' | 'lz4-block' | 'zlib' | 'zstd' | 'snappy';

export function compress(codec: Codec, bytes: Buffer): Buffer {
  switch (codec) {
    case 'none':
      return bytes;
    case 'lz4-block':
      return compressLz4Block(bytes);
    case 'zlib':
      return deflateSync(bytes);
    case 'zstd':
      // Pulsar's Java decoder wants the size in the frame header.
      return zstdCompressSync(bytes, { pledgedSrcSize: bytes.length });
    case 'snappy':
      return wasmCodecs().snappyCompress(bytes);
  }
}

/** Gives exactly `expectedSize` bytes or throws. Whatever the stream claims, no more than that is produced. */
export function decompress(codec: Codec, bytes: Buffer, expectedSize: number, limit: number): Buffer {
  if (codec === 'none') return bytes;
  checkLimit(codec, expectedSize, limit);
  try {
    const output = decode(codec, bytes, expectedSize, limit);
    if (output.length !== expectedSize) throw new Error(`it holds ${output.length} bytes, not ${expectedSize}`);
    return output;
  } catch (error) {
    if (error instanceof WeirError) throw error;
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') {
      throw new WeirError(
        'LIMIT_EXCEEDED',
        `The ${codec} data expands past the ${expectedSize} bytes that it declares (the limit is ${limit} bytes)`,
      );
    }
    throw new WeirError('CORRUPT_DATA', `The ${codec} data is damaged: ${messageOf(error)}`, { cause: error });
  }
}

const SCRATCH_BYTES = 1024 * 1024;
let scratch: Buffer | undefined;

/** `decompress` for a passing look: the result may be overwritten by the next call. It leaves no garbage behind. */
export function decompressBriefly(codec: Codec, bytes: Buffer, expectedSize: number, limit: number): Buffer {
  if (codec === 'zstd' && expectedSize > 0 && expectedSize < Math.min(SCRATCH_BYTES, limit)) {
    const output = (scratch ??= Buffer.allocUnsafeSlow(SCRATCH_BYTES)).subarray(0, expectedSize + 1);
    if (zstdDecompressInto(bytes, output)) return output.subarray(0, expectedSize);
  }
  return decompress(codec, bytes, expectedSize, limit);
}

function checkLimit(codec: Codec, size: number, limit: number): void {
  if (size <= limit) return;
  throw new WeirError('LIMIT_EXCEEDED', `The ${codec} data expands to ${size} bytes, over the limit of ${limit} bytes`);
}

function decode(codec: Exclude<Codec, 'none'>, bytes: Buffer, size: number, limit: number): Buffer {
  // One spare byte lets zlib see the end of the stream without starting a second chunk, which would cost a copy.
  const bounds = { chunkSize: Math.max(size + 1, constants.Z_MIN_CHUNK), maxOutputLength: Math.max(size, 1) };
  switch (codec) {
    case 'lz4-block':
      return decompressLz4Block(bytes, size);
    case 'zlib':
      // Java flushes its stream and never finishes it.
      return inflateSync(bytes, { ...bounds, finishFlush: constants.Z_SYNC_FLUSH });
    case 'zstd': {
      const output = Buffer.allocUnsafe(size + 1);
      return zstdDecompressInto(bytes, output) ? output.subarray(0, size) : zstdDecompressSync(bytes, bounds);
    }
    case 'snappy': {
      const header = readSnappyHeader(bytes);
      checkLimit(codec, header.size, limit);
      return decompressSnappy(bytes, header.start, header.size);
    }
  }
}
