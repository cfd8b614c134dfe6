const FRAME_MAGIC = 0x184d2204;
const HAS_DICTIONARY = 0x01;
const HAS_CONTENT_CHECKSUM = 0x04;
const HAS_CONTENT_SIZE = 0x08;
const HAS_BLOCK_CHECKSUMS = 0x10;
const STORED = 0x8000_0000;
/** Copies go up to sixteen bytes at a time, and so may run this far past their end. */
const OVERRUN = 16;

/** Memory that one call after another expands into. */
export class Lz4Output {
  bytes = Buffer.alloc(0);
  words = new DataView(this.bytes.buffer);

  reserve(kept: number, size: number): void {
    if (this.bytes.length >= size + OVERRUN) return;
    const larger = Buffer.allocUnsafeSlow(Math.max(size + OVERRUN, 2 * this.bytes.length));
    this.bytes.copy(larger, 0, 0, kept);
    this.bytes = larger;
    this.words = new DataView(larger.buffer);
  }
}

/** Appends one block to the output, and gives the output's new size. Matches may reach into earlier blocks. */
function decodeBlock(
  input: Buffer,
  words: DataView,
  output: Lz4Output,
  from: number,
  end: number,
  start: number,
  room: number,
): number {
  const { bytes: target, words: targetWords } = output;
  const wordsEnd = input.length - OVERRUN;
  let read = from;
  let written = start;
  while (read < end) {
    const token = input[read++]!;
    let literals = token >>> 4;
    if (literals === 15) for (let more = 255; more === 255 && read < end;) literals += more = input[read++]!;
    if (read + literals > end || written + literals > room) throw new Error('a literal runs past the end');
    if (read + literals > wordsEnd) {
      for (let i = 0; i < literals; i++) target[written + i] = input[read + i]!;
    } else {
      targetWords.setBigInt64(written, words.getBigInt64(read, true), true);
      for (let i = 8; i < literals; i += 8)
        targetWords.setBigInt64(written + i, words.getBigInt64(read + i, true), true);
    }
    read += literals;
    written += literals;
    if (read === end) break;

    if (read + 2 > end) throw new Error('the block is cut short');
    const distance = words.getUint16(read, true);
    read += 2;
    let length = (token & 15) + 4;
    if (length === 19) for (let more = 255; more === 255 && read < end;) length += more = input[read++]!;
    const source = written - distance;
    if (distance === 0 || source < 0 || written + length > room) throw new Error('a match is out of range');
    if (distance < 8) {
      for (let i = 0; i < length; i++) target[written + i] = target[source + i]!;
    } else {
      for (let i = 0; i < length; i += 16) {
        targetWords.setBigInt64(written + i, targetWords.getBigInt64(source + i, true), true);
        targetWords.setBigInt64(written + i + 8, targetWords.getBigInt64(source + i + 8, true), true);
      }
    }
    written += length;
  }
  return written;
}

/**
 * Undefined if the frames hold more than `limit` bytes. Their own checksums are left to the caller's.
 * The next call with `output` overwrites the result: a search drops most of what it expands, and fresh memory would cost it more
 * than the decoding does.
 */
export function decompressLz4Frames(input: Buffer, limit: number, output = new Lz4Output()): Buffer | undefined {
  const words = new DataView(input.buffer, input.byteOffset, input.length);
  let written = 0;
  for (let read = 0; read < input.length;) {
    if (words.getUint32(read, true) !== FRAME_MAGIC) throw new Error('it is not an LZ4 frame');
    const flags = words.getUint8(read + 4);
    const maxBlockSize = 1 << (8 + 2 * ((words.getUint8(read + 5) >>> 4) & 7));
    if (flags & HAS_DICTIONARY) throw new Error('it needs a dictionary');
    read += flags & HAS_CONTENT_SIZE ? 15 : 7;
    for (let header; (header = words.getUint32(read, true)) !== 0;) {
      const [start, end] = [read + 4, read + 4 + (header % STORED)];
      if (end > input.length || end - start > maxBlockSize) throw new Error('a block runs past the end');
      output.reserve(written, written + maxBlockSize);
      if (header >= STORED) written += input.copy(output.bytes, written, start, end);
      else written = decodeBlock(input, words, output, start, end, written, written + maxBlockSize);
      if (written > limit) return undefined;
      read = flags & HAS_BLOCK_CHECKSUMS ? end + 4 : end;
    }
    read += flags & HAS_CONTENT_CHECKSUM ? 8 : 4;
  }
  return output.bytes.subarray(0, written);
}
