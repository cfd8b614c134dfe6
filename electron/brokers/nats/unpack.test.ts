import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { BlockMaker } from './block-format.ts';
import { unpack } from './unpack.ts';

test('a batch tells whether a body is binary, so that a search does not rule it out by its text', () => {
  const messages = Array.from({ length: 128 }, (_, index) => ({
    sequence: index + 1,
    time: 0,
    nanos: 0,
    subject: Buffer.from('orders'),
    headers: Buffer.from('NATS/1.0\r\nA: \x01\r\n\r\n'),
    body: index === 100 ? gzipSync('text') : Buffer.from(index % 2 ? 'text' : ''),
  }));
  const [block] = new BlockMaker('1', 1, '').upTo(129, messages);
  expect(Array.from(unpack(block), (batch) => batch.holdsBinary())).toEqual([false, true]);
});
