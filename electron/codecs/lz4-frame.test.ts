import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { wasmCodecs } from './compression-wasm.ts';
import { decompressLz4Frames } from './lz4-frame.ts';

const LIMIT = 1 << 22;
const runs = fc.array(fc.tuple(fc.uint8Array({ minLength: 1, maxLength: 20 }), fc.integer({ min: 1, max: 9000 })), {
  minLength: 1,
});

test("another encoder's frames decode to what it was given, whatever the distance of their matches", async () => {
  const roundTrip = fc.property(runs, (pieces) => {
    const bytes = Buffer.concat(pieces.map(([pattern, size]) => Buffer.alloc(size * 3, pattern)));
    expect(decompressLz4Frames(wasmCodecs().lz4Compress(bytes), LIMIT)?.equals(bytes)).toBe(true);
  });
  await fc.assert(roundTrip, { seed: 1, numRuns: 200 });
});

test('a frame that is cut short throws, and one over the limit gives nothing', () => {
  const frame = wasmCodecs().lz4Compress(Buffer.alloc(200_000, 'pattern'));
  for (let size = 1; size < frame.length; size += 37) {
    expect(() => decompressLz4Frames(frame.subarray(0, size), LIMIT)).toThrow(Error);
  }
  expect(decompressLz4Frames(frame, 199_999)).toBeUndefined();
});
