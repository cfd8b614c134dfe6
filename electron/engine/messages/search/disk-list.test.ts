import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { GrowingHistogram } from './histogram.ts';
import { DiskList } from './disk-list.ts';

test('any slice of a disk list is that slice of what was appended', async () => {
  const sizes = fc.array(fc.nat(700), { maxLength: 5 });
  const property = fc.asyncProperty(
    sizes,
    fc.nat(2500),
    fc.integer({ min: 1, max: 1000 }),
    async (batches, start, count) => {
      const diskList = new DiskList<string>();
      const rows: string[] = [];
      for (const size of batches) {
        const batch = Array.from({ length: size }, (_, index) => `é${rows.length + index}`);
        rows.push(...batch);
        await diskList.append(batch);
      }
      expect([diskList.length, await diskList.slice(start, count)]).toEqual([
        rows.length,
        rows.slice(start, start + count),
      ]);
      await diskList.close();
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 100 });
});

test('a histogram puts each time in its own bucket, however the range grew', async () => {
  const time = fc.oneof(fc.integer({ min: 1e12, max: 1e12 + 5000 }), fc.integer({ min: 0, max: 2e12 }));
  const property = fc.property(fc.array(time, { minLength: 1 }), (times) => {
    const histogram = new GrowingHistogram();
    for (const one of times) histogram.add(one);
    const { start, bucketMs, counts } = histogram.snapshot()!;
    expect(counts.length).toBeLessThanOrEqual(120);
    expect(counts).toEqual(
      counts.map((_, index) => times.filter((one) => Math.floor((one - start) / bucketMs) === index).length),
    );
    expect(counts.reduce((sum, count) => sum + count)).toBe(times.length);
  });
  await fc.assert(property, { seed: 5, numRuns: 200 });
});
