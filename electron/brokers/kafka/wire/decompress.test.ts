import { gzipSync, zstdCompressSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { wasmCodecs } from '../../../codecs/compression-wasm.ts';
import { CODEC_NAMES, decompress } from './decompress.ts';

const BYTES = Buffer.alloc(300_000, 'order ');

test.each([
  ['gzip', gzipSync(BYTES)],
  ['snappy', wasmCodecs().snappyCompress(BYTES)],
  ['lz4', wasmCodecs().lz4Compress(BYTES)],
  ['zstd', zstdCompressSync(BYTES)],
])('%s data is expanded up to the limit and no further, and damage is named', (name, compressed) => {
  const codec = CODEC_NAMES.indexOf(name);
  expect(decompress(codec, compressed, BYTES.length).equals(BYTES)).toBe(true);
  expect(() => decompress(codec, compressed, BYTES.length - 1)).toThrow('expands past the limit');
  expect(() => decompress(codec, Buffer.from('\x05 no such data'), BYTES.length)).toThrow(
    `The ${name} data is damaged`,
  );
});
