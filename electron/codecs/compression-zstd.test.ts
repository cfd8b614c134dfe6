import { expect, test } from 'vitest';
import { zstdDecompressInto } from './compression-zstd.ts';
import { compress, decompress, decompressBriefly } from './compression.ts';

const text = Buffer.from('order '.repeat(2000));
const frame = compress('zstd', text);

test('this Node still lets one zstd context be kept', () => {
  for (const output of [Buffer.alloc(text.length + 1), Buffer.alloc(text.length + 1)]) {
    expect(zstdDecompressInto(frame, output)).toBe(true);
    expect(output.subarray(0, -1)).toEqual(text);
  }
});

test.each([decompress, decompressBriefly])('a damaged frame is refused and does not spoil the next', (inflate) => {
  for (const damaged of [frame.subarray(0, -3), Buffer.from('not zstd at all'), frame.subarray(0, 5)]) {
    expect(() => inflate('zstd', damaged, text.length, 1 << 20)).toThrow('zstd');
    expect(inflate('zstd', frame, text.length, 1 << 20)).toEqual(text);
  }
});
