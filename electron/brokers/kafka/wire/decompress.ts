// A batch does not say how large it becomes, so each codec is stopped at the limit.

import { gunzipSync, zstdDecompressSync } from 'node:zlib';
import { messageOf, WeirError } from '../../../../shared/model/errors.ts';
import { decompressSnappy, readSnappyHeader } from '../../../codecs/compression-snappy.ts';
import { decompressLz4Frames } from '../../../codecs/lz4-frame.ts';
import { WireReader } from './bytes.ts';

export const CODEC_NAMES = ['none', 'gzip', 'snappy', 'lz4', 'zstd'];

const XERIAL_MAGIC = Buffer.from('\x82SNAPPY\0', 'latin1');
const XERIAL_HEADER_BYTES = 16;

/** Java writes blocks with lengths behind a header of its own, and librdkafka one bare block. */
function snappyBlocks(bytes: Buffer): Buffer[] {
  if (!bytes.subarray(0, XERIAL_MAGIC.length).equals(XERIAL_MAGIC)) return [bytes];
  const blocks: Buffer[] = [];
  for (const input = new WireReader(bytes, XERIAL_HEADER_BYTES); input.at < bytes.length;) {
    blocks.push(input.take(bytes.readInt32BE(input.skip(4))));
  }
  return blocks;
}

function unsnappy(bytes: Buffer, limit: number): Buffer | undefined {
  const blocks = snappyBlocks(bytes).map((block) => ({ block, ...readSnappyHeader(block) }));
  if (blocks.reduce((sum, { size }) => sum + size, 0) > limit) return undefined;
  const pieces = blocks.map(({ block, start, size }) => decompressSnappy(block, start, size));
  return pieces.length === 1 ? pieces[0] : Buffer.concat(pieces);
}

function expand(name: string | undefined, bytes: Buffer, limit: number): Buffer | undefined {
  if (name === 'lz4') return decompressLz4Frames(bytes, limit);
  if (name === 'snappy') return unsnappy(bytes, limit);
  if (name === 'gzip') return gunzipSync(bytes, { maxOutputLength: limit });
  if (name === 'zstd') return zstdDecompressSync(bytes, { maxOutputLength: limit });
  throw new Error('no codec has that number');
}

/** The result may be overwritten by the next call, so copy what must last. */
export function decompress(codec: number, bytes: Buffer, limit: number): Buffer {
  if (codec === 0) return bytes;
  const name = CODEC_NAMES[codec];
  try {
    const expanded = expand(name, bytes, limit);
    if (expanded) return expanded;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_BUFFER_TOO_LARGE') {
      throw new WeirError('CORRUPT_DATA', `The ${name ?? `codec ${codec}`} data is damaged: ${messageOf(error)}`);
    }
  }
  throw new WeirError(
    'LIMIT_EXCEEDED',
    `The ${name} data expands past the limit of ${limit / 2 ** 20} MiB for a batch`,
  );
}
