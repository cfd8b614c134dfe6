import { copyLiteral, copyMatch } from './compression-copy.ts';

const MAX_SIZE_BYTES = 5;

/** The size that a raw Snappy block claims, and where its elements start. */
export function readSnappyHeader(block: Buffer): { size: number; start: number } {
  let size = 0;
  for (let at = 0; at < Math.min(block.length, MAX_SIZE_BYTES); at++) {
    size += (block[at]! & 0x7f) * 2 ** (7 * at);
    if (block[at]! < 0x80) return { size, start: at + 1 };
  }
  throw new Error('the block has no size');
}

/** Written here because the WebAssembly decoder traps on damaged input, and then keeps the memory it had taken. */
export function decompressSnappy(block: Buffer, start: number, size: number): Buffer {
  const output = Buffer.allocUnsafe(size);
  const end = block.length;
  let read = start;
  let written = 0;
  while (read < end) {
    const tag = block[read++]!;
    const kind = tag & 3;
    let length = (tag >>> 2) + 1;
    if (kind === 0) {
      if (length > 60) {
        const width = length - 60;
        length = block.readUIntLE(read, width) + 1;
        read += width;
      }
      if (read + length > end || written + length > size) throw new Error('a literal runs past the end');
      copyLiteral(block, read, output, written, length);
      read += length;
    } else {
      const width = kind === 3 ? 4 : kind;
      if (read + width > end) throw new Error('the block is cut short');
      let distance = block[read]!;
      if (kind === 1) {
        length = ((tag >>> 2) & 7) + 4;
        distance |= (tag >>> 5) << 8;
      } else {
        distance = kind === 2 ? distance | (block[read + 1]! << 8) : block.readUInt32LE(read);
      }
      read += width;
      if (distance === 0 || distance > written || written + length > size) throw new Error('a match is out of range');
      copyMatch(output, written, distance, length);
    }
    written += length;
  }
  return output.subarray(0, written);
}
