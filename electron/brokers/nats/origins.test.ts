import { expect, test } from 'vitest';
import type { StreamInfo } from './client/stream.ts';
import { originCaveats, originFacts, upstreamsOf } from './origins.ts';

const external = { api: 'JS.shop.API' };

test.each([
  ['1,200 messages behind', { lag: 1200, active: 1e8 }, 60],
  ['no contact yet', { lag: 0, active: -1 }, 2],
  ['stalled, since it does not answer', { lag: 0, active: -1 }, 60],
  ['stalled, since it has been silent for 42 s', { lag: 0, active: 42e9 }, 60],
  [
    'stalled, since the server reports "stream not found"',
    { error: { code: 404, description: 'stream not found' } },
    2,
  ],
])('a mirror is "%s" with %o, %d s after it was made', async (progress, report, seconds) => {
  const mirror = { name: 'ORDERS', external };
  const times = { created: new Date(0).toISOString(), ts: new Date(seconds * 1000).toISOString() };
  const info = { config: { mirror }, mirror: { ...mirror, ...report }, ...times } as StreamInfo;
  const upstreams = await upstreamsOf({} as never, info, new AbortController().signal);
  expect(originFacts(info.config, upstreams)).toEqual([
    ['Mirror of', `ORDERS behind the API prefix JS.shop.API: ${progress}`],
  ]);
  expect(originCaveats(upstreams)).toEqual([expect.stringContaining(progress)]);
});
