import { expect, test } from 'vitest';
import { encodeEntry } from '../producer/entry-encoder.ts';
import { toPending } from '../producer/pending.ts';
import { ChunkJoiner, toArrival, unpack } from './arrivals.ts';

function entriesOf(values: string[], chunkSize?: number): Buffer[] {
  const outcome = { resolve: () => undefined, reject: () => undefined };
  const messages = values.map((value, order) => toPending({ value }, undefined, order, outcome));
  const settings = { producerName: 'p', schemaVersion: undefined, bucketed: true, maxMessageSize: 1000, chunkSize };
  return encodeEntry(messages, ({ order }) => order, { ...settings, codec: 'none' }).parts;
}

const arrive = (bytes: Buffer, ackSet?: bigint[]) =>
  toArrival({ consumerId: 1, ledger: 3, entry: 4, redeliveryCount: 0, ackSet, bytes });
const valuesOf = ({ items }: ReturnType<typeof unpack>) => items.map(({ value }) => value?.toString());

test('the acknowledged messages of a batch are neither handed over nor charged', () => {
  const arrival = arrive(entriesOf(['a', 'b', 'c'])[0]!, [0b101n]);
  expect([valuesOf(unpack(arrival, 't')), arrival.permits]).toEqual([['a', 'c'], 2]);
});

test.each([
  ['a wrong checksum', (entry: Buffer) => entry.fill('?', entry.length - 1)],
  ['metadata that is cut short', (entry: Buffer) => entry.subarray(0, 12)],
])('an entry with %s becomes one message that says so', (_what, damage) => {
  const contents = unpack(arrive(damage(entriesOf(['a', 'b'])[0]!)), 't');
  expect(contents.items).toHaveLength(1);
  expect(contents.damage).toMatchObject({ code: 'CORRUPT_DATA', message: expect.stringContaining('3:4 of t') });
});

test('interleaved and repeated chunks are joined into their own messages', () => {
  const [first, second] = [entriesOf(['abcde'], 2), entriesOf(['xyz'], 2)];
  const joiner = new ChunkJoiner(() => expect.unreachable());
  const wholes = [first[0], second[0], first[0], first[1], second[1], first[2]].flatMap(
    (bytes) => joiner.add(arrive(bytes!)) ?? [],
  );
  expect(wholes.flatMap((arrival) => valuesOf(unpack(arrival, 't')))).toEqual(['xyz', 'abcde']);
});
