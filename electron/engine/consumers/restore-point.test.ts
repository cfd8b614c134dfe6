import { expect, test } from 'vitest';
import { findRestorePoint } from './restore-point.ts';

const SAVED_AT = '2026-01-01T12:00:00.000Z';

/** From what format 4 stored, which names no instance, on a topic that was created at this time. */
function restorePoint(created: string | null, address = 'nats://broker:4222') {
  const before = { subscription: 'billing', cuts: { 0: '81' } };
  const row = {
    at: SAVED_AT,
    title: 'Reset',
    cluster: address,
    clusterId: 'old-1',
    topicInstance: null,
    data: { before },
  };
  const store = { audit: { list: async () => [row] } };
  const cluster = {
    observe: async () => ({ fingerprint: { origin: created, marks: [], createdAt: created && Date.parse(created) } }),
    match: async () => ({ certain: ['old-1'], inDoubt: [], related: [{ record: { id: 'old-1', isLegacy: true } }] }),
  };
  const topic = { topic: { summary: { name: 'orders' } }, identity: { instance: created, replaces: () => false } };
  const { signal } = new AbortController();
  return findRestorePoint(store as never, { identity: cluster } as never, topic as never, before, signal);
}

test('a position from an earlier version is refused on a topic that was created after it was saved', async () => {
  await expect(restorePoint('2026-01-02T12:00:00Z')).rejects.toMatchObject({
    code: 'NOT_FOUND',
    message: expect.stringContaining('orders is new'),
  });
  // A broker's clock may be a little ahead.
  expect(await restorePoint('2026-01-01T12:00:30Z')).toMatchObject({
    cuts: { 0: '81' },
    isUnproved: true,
    warnings: [expect.stringMatching(/probably a new topic.* 30 s after/)],
  });
  const older = await restorePoint('2026-01-01T11:00:00Z');
  expect(older.warnings).toEqual([expect.stringContaining('cannot tell')]);
});

test('a position from an earlier version must be confirmed where only a local port names its cluster', async () => {
  expect(await restorePoint(null, 'kafka://127.0.0.1:9092')).toMatchObject({
    isUnproved: true,
    warnings: expect.arrayContaining([expect.stringContaining('a local port can lead to any cluster')]),
  });
  expect(await restorePoint(null, 'kafka://broker:9092')).toMatchObject({ isUnproved: false });
  expect(await restorePoint('2025-01-01T00:00:00Z', 'nats://127.0.0.1:4222')).toMatchObject({ isUnproved: false });
});
