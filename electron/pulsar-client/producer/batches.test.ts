import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { cutBatches } from './batches.ts';
import { type PendingMessage, toPending } from './pending.ts';

const SPLITS = [0x4000, 0x8000, 0xc000];
const LIMITS = { maxMessages: 5, maxBytes: 600 };
const outcome = { resolve: () => undefined, reject: () => undefined };
const bucketOf = (message: PendingMessage) => message.bucketHash >>> 14;
const sample = fc.record({
  key: fc.string({ maxLength: 2 }),
  size: fc.nat(700),
  delayed: fc.nat(9).map((n) => n === 0),
});

test('batches stay within a bucket and the limits, and keep the order that buckets and sequence ids need', async () => {
  const property = fc.property(fc.array(sample, { size: 'medium' }), fc.boolean(), (samples, numbered) => {
    const messages = samples.map(({ key, size, delayed }, order) => {
      const message = {
        key,
        value: 'x'.repeat(size),
        deliverAt: delayed ? 1 : undefined,
        sequenceId: numbered ? order : undefined,
      };
      return toPending(message, undefined, order, outcome);
    });
    const batches = cutBatches(messages, SPLITS, LIMITS);
    for (const batch of batches.filter(({ length }) => length > 1)) {
      expect(new Set(batch.map(bucketOf)).size).toBe(1);
      expect(batch.length).toBeLessThanOrEqual(LIMITS.maxMessages);
      expect(batch.reduce((sum, { size }) => sum + size, 0)).toBeLessThanOrEqual(LIMITS.maxBytes);
      expect(batch.filter(({ deliverAt }) => deliverAt)).toEqual([]);
    }
    const orders = (all: PendingMessage[]) =>
      (numbered ? all : all.toSorted((a, b) => bucketOf(a) - bucketOf(b))).map(({ order }) => order);
    expect(orders(batches.flat())).toEqual(orders(messages));
  });
  await fc.assert(property, { seed: 2, numRuns: 200 });
});

test('ordering keys never reorder a key, and with singleKey a batch has one key and one ordering key', async () => {
  const name = fc.option(fc.constantFrom('a', 'b', 'c', 'd'), { nil: undefined });
  const keys = fc.array(fc.record({ key: name, orderingKey: name }), { size: 'medium' });
  const property = fc.property(keys, (samples) => {
    const messages = samples.map((own, order) => toPending({ ...own, value: '' }, undefined, order, outcome));
    const byKey = (all: PendingMessage[]) =>
      Object.groupBy(
        all.filter(({ key }) => key),
        ({ key }) => key!,
      );
    expect(byKey(cutBatches(messages, SPLITS, LIMITS).flat())).toEqual(byKey(messages));
    const batches = cutBatches(messages, [], { ...LIMITS, singleKey: true });
    expect(batches.flat()).toEqual(messages);
    for (const batch of batches)
      expect(new Set(batch.map((one) => `${one.key} ${String(one.orderingKey)}`)).size).toBe(1);
  });
  await fc.assert(property, { seed: 2, numRuns: 200 });
});

test('byKey gathers interleaved keys, and keeps the order of each key and each ordering key', async () => {
  const limits = { ...LIMITS, byKey: true };
  const pending = (samples: object[]) =>
    samples.map((own, order) => toPending({ ...own, value: '' }, undefined, order, outcome));
  const interleaved = cutBatches(pending(['a', 'b', 'a', 'b', 'a'].map((key) => ({ key }))), [], limits);
  expect(interleaved.map((batch) => batch.map(({ order }) => order).join())).toEqual(['0,2,4', '1,3']);

  const name = fc.option(fc.constantFrom('a', 'b', 'c'), { nil: undefined });
  const property = fc.property(fc.array(fc.record({ key: name, orderingKey: name }), { size: 'medium' }), (samples) => {
    const messages = pending(samples);
    const batches = cutBatches(messages, SPLITS, limits);
    for (const batch of batches) expect(new Set(batch.map((one) => one.orderingKey ?? one.key)).size).toBe(1);
    for (const field of ['key', 'orderingKey'] as const) {
      const ofA = (all: PendingMessage[]) => all.filter((one) => one[field] === 'a');
      expect(ofA(batches.flat())).toEqual(ofA(messages));
    }
  });
  await fc.assert(property, { seed: 2, numRuns: 200 });
});
