import { expect, test } from 'vitest';
import type { StreamInfo } from './client/stream.ts';
import { streamIdentity } from './stream-identity.ts';

const at = (minute: number) => new Date(minute * 60_000).toISOString();

function stream(created: number, first: number, last: number, config = {}) {
  const state = { messages: 2, first_ts: at(first), last_ts: at(last) };
  return streamIdentity({ created: at(created), config, state } as StreamInfo);
}

test('a stream with a later creation time is the same only if it has a message from when it was last seen', () => {
  const { instance } = stream(1, 2, 5);
  expect(stream(1, 7, 9).replaces(instance)).toBe(false);
  expect(stream(8, 4, 9).replaces(instance)).toBe(false);
  expect(stream(8, 9, 9).replaces(instance)).toBe(true);
  expect(stream(8, 7, 9).replaces(instance)).toBe(true);
  expect(stream(8, 4, 9, { mirror: { name: 'origin' } }).replaces(instance)).toBe(true);
  expect(stream(8, 9, 9).replaces(null)).toBe(false);
});
