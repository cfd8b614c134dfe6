import { expect, test, vi } from 'vitest';
import { Client } from './client.ts';
import { describeStreams } from './listing.ts';
import { parseNatsUrl } from './url.ts';

test('streams that a page reports as missing are told, and count once towards the next page', async () => {
  const client = new Client(parseNatsUrl('nats://unused'), {} as never);
  const described = (...names: string[]) => names.map((name) => ({ config: { name } }));
  const call = vi
    .spyOn(client, 'call')
    .mockResolvedValueOnce({
      total: 5,
      streams: described('a', 'down'),
      missing: ['down', 'silent', 'new'],
      offline: { new: 'unsupported' },
    })
    .mockResolvedValueOnce({ total: 5, streams: described('z') });
  const { streams, undescribed } = await describeStreams(client, new AbortController().signal);
  expect(call.mock.calls.map(([, input]) => input)).toEqual([{ offset: 0 }, { offset: 4 }]);
  expect(streams).toEqual(described('a', 'down', 'z'));
  expect(Object.fromEntries(undescribed)).toEqual({ silent: null, new: 'unsupported' });
});
