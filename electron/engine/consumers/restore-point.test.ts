import { expect, test } from 'vitest';
import { findRestorePoint } from './restore-point.ts';

const SAVED_AT = '2026-01-01T12:00:00.000Z';

/** From what format 4 stored, which names no instance, on a topic that was created at this time. */
function restorePoint(created: string) {
  const before = { subscription: 'billing', cuts: { 0: '81' } };
  const row = { at: SAVED_AT, title: 'Reset', clusterId: 'old-1', topicInstance: null, data: { before } };
  const store = { audit: { list: async () => [row] } };
  const cluster = {
    observe: async () => ({ fingerprint: { origin: created, marks: [], createdAt: Date.parse(created) } }),
    match: async () => ({ certain: ['old-1'], inDoubt: [] }),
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
    warnings: [expect.stringMatching(/probably a new topic.* 30 s after/)],
  });
  const older = await restorePoint('2026-01-01T11:00:00Z');
  expect(older.warnings).toEqual([expect.stringContaining('cannot tell')]);
});
