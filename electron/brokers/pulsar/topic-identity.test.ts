import { expect, test } from 'vitest';
import { plainPart } from '../plain-part.ts';
import { classicIdentity, scalableIdentity } from './topic-identity.ts';

/** By id, when each segment that the broker still lists was created. */
function scalable(segments: Record<number, number>) {
  const parts = Object.entries(segments).map(([id, createdAt]) => plainPart({ id, createdAt }));
  return scalableIdentity({ topic: 'topic://a/b/c', epoch: 0, parts });
}

/** When each partition was created. Null is one that does not exist. */
function classic(times: (number | null | undefined)[], isPartitioned = true) {
  const read = async (topic: string) => {
    const time = times[Number(topic.at(-1))];
    return time === null ? undefined : (time ?? 0);
  };
  const physical = times.map((_, index) => `persistent://a/b/c-partition-${index}`);
  return classicIdentity({ read }, physical, isPartitioned, new AbortController().signal);
}

test('a scalable topic stays the same when the segments that it was known by are pruned', () => {
  const { instance } = scalable({ 0: 100 });
  expect(scalable({ 0: 100, 1: 200, 2: 200 }).replaces(instance)).toBe(false);
  expect(scalable({ 1: 200, 2: 200 }).replaces(instance)).toBe(false);
});

test('a scalable topic is new when a segment has another age, or its ids have not come as far', () => {
  const { instance } = scalable({ 1: 200, 2: 200 });
  expect(scalable({ 0: 900, 1: 950, 2: 950 }).replaces(instance)).toBe(true);
  expect(scalable({ 0: 900 }).replaces(instance)).toBe(true);
});

test('a partitioned topic stays the same when an idle partition is deleted, and when that comes back', async () => {
  const { instance } = await classic([100, 101]);
  expect((await classic([null, 101])).replaces(instance)).toBe(false);
  expect((await classic([900, 101])).replaces(instance)).toBe(false);
  expect((await classic([900, 901])).replaces(instance)).toBe(true);
  expect((await classic([900], false)).replaces(instance)).toBe(true);
});

test('where the stats have no creation time the identity is unknown, and nothing is taken for new', async () => {
  const identity = await classic([undefined], false);
  expect(identity).toMatchObject({ instance: null, unknown: expect.stringContaining('does not say when') });
  expect(identity.replaces('plain@100')).toBe(false);
});
