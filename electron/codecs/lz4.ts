import { copyLiteral, copyMatch } from './compression-copy.ts';

const MIN_MATCH = 4;
const MAX_DISTANCE = 0xffff;
const HASH_BITS = 13;
// The format demands that a block ends in five literals, and that its last match starts twelve bytes before the end.
const LAST_LITERALS = 5;
const LAST_MATCH_MARGIN = 12;

/** Decodes a raw LZ4 block, which unlike a frame does not carry its own size. */
export function decompressLz4Block(block: Buffer, size: number): Buffer {
  const output = Buffer.allocUnsafe(size);
  const end = block.length;
  let read = 0;
  let written = 0;
  while (read < end) {
    const token = block[read++]!;
    let literals = token >>> 4;
    if (literals === 15) for (let more = 255; more === 255 && read < end;) literals += more = block[read++]!;
    if (read + literals > end || written + literals > size) throw new Error('a literal runs past the end');
    copyLiteral(block, read, output, written, literals);
    read += literals;
    written += literals;
    if (read === end) break;

    if (read + 2 > end) throw new Error('the block is cut short');
    const distance = block[read++]! | (block[read++]! << 8);
    let length = (token & 15) + MIN_MATCH;
    if ((token & 15) === 15) for (let more = 255; more === 255 && read < end;) length += more = block[read++]!;
    if (distance === 0 || distance > written || written + length > size) throw new Error('a match is out of range');
    copyMatch(output, written, distance, length);
    written += length;
  }
  return output.subarray(0, written);
}

function writeLongLength(output: Buffer, at: number, length: number): number {
  if (length < 15) return at;
  let rest = length - 15;
  for (; rest >= 255; rest -= 255) output[at++] = 255;
  output[at] = rest;
  return at + 1;
}

function writeLiterals(input: Buffer, from: number, count: number, match: number, output: Buffer, at: number): number {
  output[at] = (Math.min(count, 15) << 4) | Math.min(match, 15);
  const start = writeLongLength(output, at + 1, count);
  copyLiteral(input, from, output, start, count);
  return start + count;
}

export function compressLz4Block(input: Buffer): Buffer {
  const output = Buffer.allocUnsafe(input.length + Math.ceil(input.length / 255) + 16);
  const words = new DataView(input.buffer, input.byteOffset, input.length);
  const lastSeen = new Int32Array(1 << HASH_BITS);
  const matchEnd = input.length - LAST_LITERALS;
  let written = 0;
  let anchor = 0;
  for (let at = 1; at < input.length - LAST_MATCH_MARGIN;) {
    const word = words.getInt32(at, true);
    const slot = Math.imul(word, 0x9e3779b1) >>> (32 - HASH_BITS);
    const earlier = lastSeen[slot]!;
    lastSeen[slot] = at;
    if (at - earlier > MAX_DISTANCE || words.getInt32(earlier, true) !== word) {
      // Strides lengthen through data that does not compress.
      at += 1 + ((at - anchor) >>> 6);
      continue;
    }
    let length = MIN_MATCH;
    while (at + length < matchEnd && input[earlier + length] === input[at + length]) length++;
    written = writeLiterals(input, anchor, at - anchor, length - MIN_MATCH, output, written);
    output[written++] = at - earlier;
    output[written++] = (at - earlier) >>> 8;
    written = writeLongLength(output, written, length - MIN_MATCH);
    anchor = at += length;
  }
  return output.subarray(0, writeLiterals(input, anchor, input.length - anchor, 0, output, written));
}
