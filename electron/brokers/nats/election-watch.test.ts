import { afterEach, expect, test, vi } from 'vitest';
import type { StreamInfo } from './client/stream.ts';
import { ElectionWatch } from './election-watch.ts';

vi.mock('../../async/flow.ts', () => ({ sleep: (ms: number) => new Promise((resolve) => setTimeout(resolve, ms)) }));
afterEach(() => void vi.useRealTimers());

function infoOf(leader: string, { sequence = 1, active = 1e8, appliedAgoMs = 60_000 } = {}): StreamInfo {
  const replicas = [
    { name: 'other', current: true, active },
    { name: 'down', current: false },
  ];
  const state = { last_seq: sequence, last_ts: new Date(Date.now() - appliedAgoMs).toISOString() };
  return { cluster: { name: 'east', leader, replicas }, state, ts: new Date().toISOString() } as StreamInfo;
}

test.each([
  ['a new leader is idle', true, () => infoOf('b')],
  ['a new leader stores what others send at once', true, () => infoOf('b', { sequence: Date.now(), appliedAgoMs: 5 })],
  ['the leader is the same', false, () => infoOf('a')],
  ['a new leader has no quorum', false, () => infoOf('b', { active: 5e9 })],
  ['a new leader works off a backlog', false, () => infoOf('b', { sequence: Date.now() })],
])('when %s, a send without a receipt is given up: %s', async (_, isLost, now) => {
  vi.useFakeTimers();
  const watch = new ElectionWatch({ name: 'S', info: async () => now() }, infoOf('a'));
  let given: AbortSignal | undefined;
  void watch.during((signal) => new Promise(() => void (given = signal)));
  await vi.advanceTimersByTimeAsync(2500);
  expect(given!.aborted).toBe(false);
  await vi.advanceTimersByTimeAsync(20_000);
  expect([given!.aborted, watch.hasLostSends]).toEqual([isLost, isLost]);
});
