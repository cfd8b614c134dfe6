import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { FrameDecoder, readDelivery } from './frames.ts';
import { decodeCommand, encodeCommand } from './protocol.ts';

function feed(decoder: FrameDecoder, stream: Buffer, readSizes = [stream.length]): void {
  for (let at = 0, turn = 0; at < stream.length; turn++) {
    const count = stream.copy(decoder.space(), 0, at, at + readSizes[turn % readSizes.length]!);
    expect(count).toBeGreaterThan(0);
    decoder.commit(count);
    at += count;
  }
}

test('frames come out whole and in order however the reads fall', async () => {
  const sizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 100 }), fc.integer({ min: 1, max: 3_000_000 })));
  const reads = fc.array(fc.integer({ min: 1, max: 20 }), { maxLength: 3 });
  const property = fc.property(sizes, reads, fc.integer({ min: 9000, max: 3_000_000 }), (entrySizes, small, large) => {
    const entries = entrySizes.map((size, index) => Buffer.alloc(size, `${index}-abc`));
    const frames = entries.flatMap((entry, entryId) => {
      const command = { consumerId: 7, messageId: { ledgerId: 2 ** 40, entryId }, ackSet: ['-2'] };
      return [encodeCommand('message', command, entry.length), entry];
    });
    const seen: unknown[] = [];
    const decoder = new FrameDecoder(4_000_000, (...frame) => {
      const { bytes, entry, ledger, consumerId, ackSet } = readDelivery(...frame)!;
      seen.push([consumerId, ledger, entry, ackSet, bytes.equals(entries[entry]!)]);
    });
    feed(decoder, Buffer.concat(frames), [...small, large]);
    expect(seen).toEqual(entries.map((_, index) => [7, 2 ** 40, index, [-2n], true]));
  });
  await fc.assert(property, { seed: 3, numRuns: 30 });
});

test('a frame over the limit is refused from its header alone', () => {
  const header = encodeCommand('ping', {}, 5000).subarray(0, 8);
  expect(() => feed(new FrameDecoder(1000, () => undefined), header)).toThrow('over the limit of 1000');
});

test('a command survives coding, and one of a newer broker is passed over', () => {
  const body = { producerId: 1, sequenceId: 2 ** 45, messageId: { ledgerId: -1, entryId: -1 } };
  const frame = encodeCommand('sendReceipt', body);
  expect(decodeCommand(frame, 8, frame.length)).toMatchObject({ name: 'sendReceipt', body });
  expect(decodeCommand(Buffer.from([8, 120]), 0, 2)).toBeUndefined();
});
