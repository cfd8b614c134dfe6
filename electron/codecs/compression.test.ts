import { constants, deflateSync } from 'node:zlib';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { hasCode } from '../../shared/model/errors.ts';
import { compress, decompress } from './compression.ts';

const LIMIT = 1 << 20;
const RUNS = { seed: 7, numRuns: 200 };
const content = fc
  .array(fc.tuple(fc.uint8Array({ maxLength: 400, size: 'max' }), fc.integer({ min: 1, max: 40 })), { maxLength: 6 })
  .map((pieces) => Buffer.concat(pieces.flatMap(([piece, times]) => Array<Uint8Array>(times).fill(piece))));

describe.each(['lz4-block', 'zlib', 'zstd', 'snappy'] as const)('%s', (codec) => {
  test('gives back what was compressed', async () => {
    const roundTrips = (bytes: Buffer) => decompress(codec, compress(codec, bytes), bytes.length, LIMIT).equals(bytes);
    await fc.assert(fc.property(content, roundTrips), RUNS);
  });

  test('damaged data gives the promised size or a coded error', async () => {
    const property = fc.property(content, fc.nat(), fc.nat(255), fc.boolean(), (bytes, at, byte, cut) => {
      const packed = Buffer.from(compress(codec, bytes));
      packed[at % packed.length] = byte;
      try {
        const damaged = cut ? packed.subarray(0, at % packed.length) : packed;
        return decompress(codec, damaged, bytes.length, LIMIT).length === bytes.length;
      } catch (error) {
        return hasCode(error, 'CORRUPT_DATA', 'LIMIT_EXCEEDED');
      }
    });
    await fc.assert(property, RUNS);
  });

  test('data over the limit is refused, whether or not it admits its size', () => {
    const packed = compress(codec, Buffer.alloc(4 * LIMIT));
    expect(packed.length).toBeLessThan(LIMIT / 4);
    expect(() => decompress(codec, packed, 4 * LIMIT, LIMIT)).toThrow(`limit of ${LIMIT}`);
    const code = codec === 'lz4-block' ? 'CORRUPT_DATA' : 'LIMIT_EXCEEDED';
    expect(() => decompress(codec, packed, 100, LIMIT)).toThrow(expect.objectContaining({ code }));
  });
});

test('a zlib stream that was flushed and never finished is read', () => {
  const unfinished = deflateSync('hello', { finishFlush: constants.Z_SYNC_FLUSH });
  expect(decompress('zlib', unfinished, 5, LIMIT).toString()).toBe('hello');
});
