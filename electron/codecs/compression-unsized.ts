// Compressed data that does not say how large it becomes, such as a Kafka batch or a single value. Each codec is stopped at the limit.

import { gunzipSync, inflateSync, zstdDecompressSync } from 'node:zlib';
import { messageOf, WeirError } from '../../shared/model/errors.ts';
import type { ValueCompression } from '../../shared/model/schema.ts';
import { decompressSnappy, readSnappyHeader } from './compression-snappy.ts';
import { decompressLz4Frames, Lz4Output } from './lz4-frame.ts';

export const XERIAL_MAGIC = Buffer.from('\x82SNAPPY\0', 'latin1');
export const XERIAL_HEADER_BYTES = 16;

/** What Node gives with `info`. `bytesWritten` counts the input that it took. */
interface ZlibResult {
  buffer: Buffer;
  engine: { bytesWritten: number };
}

/** Java writes blocks with lengths behind a header of its own, and librdkafka one bare block. */
function snappyBlocks(bytes: Buffer): Buffer[] {
  if (!bytes.subarray(0, XERIAL_MAGIC.length).equals(XERIAL_MAGIC)) return [bytes];
  const blocks: Buffer[] = [];
  for (let at = XERIAL_HEADER_BYTES; at < bytes.length;) {
    const start = at + 4;
    at = start > bytes.length ? Infinity : start + bytes.readUInt32BE(at);
    if (at > bytes.length) throw new Error('a block runs past the end');
    blocks.push(bytes.subarray(start, at));
  }
  return blocks;
}

function unsnappy(bytes: Buffer, limit: number): Buffer | undefined {
  const blocks = snappyBlocks(bytes).map((block) => ({ block, ...readSnappyHeader(block) }));
  if (blocks.reduce((sum, { size }) => sum + size, 0) > limit) return undefined;
  const pieces = blocks.map(({ block, start, size }) => {
    const piece = decompressSnappy(block, start, size);
    if (piece.length < size) throw new Error('the block is cut short');
    return piece;
  });
  return pieces.length === 1 ? pieces[0] : Buffer.concat(pieces);
}

/** Node stops after one frame, and would drop the others in silence. */
function unzstd(bytes: Buffer, limit: number): Buffer | undefined {
  const pieces: Buffer[] = [];
  let [read, size] = [0, 0];
  do {
    const frame = zstdDecompressSync(bytes.subarray(read), { maxOutputLength: limit, info: true }) as unknown;
    const { buffer, engine } = frame as ZlibResult;
    if ((size += buffer.length) > limit) return undefined;
    // A small result holds on to a whole chunk, which many frames would multiply.
    pieces.push(read > 0 ? Buffer.from(buffer) : buffer);
    read += engine.bytesWritten;
  } while (read < bytes.length);
  return pieces.length === 1 ? pieces[0] : Buffer.concat(pieces);
}

/** Node stops at the end of the first stream, and would drop what follows in silence. */
function unzlib(bytes: Buffer, limit: number): Buffer {
  const { buffer, engine } = inflateSync(bytes, { maxOutputLength: limit, info: true }) as unknown as ZlibResult;
  if (engine.bytesWritten < bytes.length) throw new Error('bytes are left over');
  return buffer;
}

type CompressedUnit = 'batch' | 'value';

/** A value is expanded while its batch is still being read, so each has memory of its own. */
const LZ4_OUTPUTS: Record<CompressedUnit, Lz4Output> = { batch: new Lz4Output(), value: new Lz4Output() };

const EXPANDERS: Record<ValueCompression, (bytes: Buffer, limit: number, unit: CompressedUnit) => Buffer | undefined> =
  {
    gzip: (bytes, maxOutputLength) => gunzipSync(bytes, { maxOutputLength }),
    zlib: unzlib,
    zstd: unzstd,
    snappy: unsnappy,
    lz4: (bytes, limit, unit) => decompressLz4Frames(bytes, limit, LZ4_OUTPUTS[unit]),
  };

/** The result may be overwritten by the next call for that unit, so copy what must last. */
export function expand(codec: ValueCompression, bytes: Buffer, limit: number, unit: CompressedUnit): Buffer {
  try {
    const expanded = EXPANDERS[codec](bytes, limit, unit);
    if (expanded) return expanded;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_BUFFER_TOO_LARGE') {
      throw new WeirError('CORRUPT_DATA', `The ${codec} data is damaged: ${messageOf(error)}`);
    }
  }
  throw new WeirError(
    'LIMIT_EXCEEDED',
    `The ${codec} data expands past the limit of ${limit / 2 ** 20} MiB for a ${unit}`,
  );
}
