import { afterEach, expect, test, vi } from 'vitest';
import { awaitReadiness } from './readiness.ts';

afterEach(() => void vi.useRealTimers());

/** Each look at the server takes four minutes. */
function outcomeOf({ readyAt = Infinity, logsUntil = Infinity, endsAt = Infinity }): Promise<string | undefined> {
  vi.useFakeTimers({ toFake: ['Date'], now: 0 });
  const minute = (): number => Date.now() / 60_000;
  const server = {
    isReady() {
      vi.setSystemTime(Date.now() + 4 * 60_000);
      return Promise.resolve(minute() >= readyAt);
    },
    hasEnded: () => minute() >= endsAt,
    logSize: () => Promise.resolve(Math.min(minute(), logsUntil)),
  };
  return awaitReadiness(server, new AbortController().signal);
}

test.each([
  ['that is slow but gets on is waited for', { readyAt: 20 }, undefined],
  ['that hangs is given up', { logsUntil: 4 }, 'logged nothing for 5 minutes'],
  ['that only logs is given up in the end', {}, 'was not ready after 30 minutes'],
  ['that ends is not waited for', { endsAt: 4 }, 'stopped'],
])('a server %s', async (_, server, outcome) => {
  expect(await outcomeOf(server)).toBe(outcome);
});
