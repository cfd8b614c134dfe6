import { expect, test } from 'vitest';
import { backoffMs } from '../async/backoff.ts';
import { PulsarClient } from './client.ts';

const serviceUrl = 'pulsar://127.0.0.1:1';

test('a backoff may have a fraction or no ceiling, as in release 0.1.0, and its waits still fit a timer', async () => {
  const backoff = { initialMs: 12.5, maxMs: Infinity };
  await new PulsarClient({ serviceUrl, backoff }).close();
  expect([1, 2000].map((attempts) => backoffMs(backoff, attempts))).toEqual([25, 2 ** 31 - 1]);
});

test.each([-1, NaN])('a backoff of %d ms is refused', (initialMs) => {
  expect(() => new PulsarClient({ serviceUrl, backoff: { initialMs, maxMs: 1 } })).toThrow('initialMs must be');
});
