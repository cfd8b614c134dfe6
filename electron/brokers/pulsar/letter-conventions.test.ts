import { expect, test } from 'vitest';
import { letterConventions } from './letter-conventions.ts';

function originOf(topic: string, id: string) {
  const headers = Object.entries({ REAL_TOPIC: topic, ORIGIN_MESSAGE_ID: id }).map(([name, text]): [string, Buffer] => [
    name,
    Buffer.from(text),
  ]);
  return letterConventions.map((each) => each.read({ key: null, value: null, headers })).find(Boolean)?.origin;
}

test("an origin is read from Java's ids and from those of C++, and a damaged id still names the topic", () => {
  expect(originOf('topic://a/b/c', '7:3:-1:2')).toEqual({ topic: 'topic://a/b/c', part: null, offset: '7:3:2' });
  const topic = 'persistent://a/b/c';
  expect(originOf(`${topic}-partition-4`, '(7,3,4,-1)')).toEqual({ topic, part: '4', offset: '7:3:0' });
  expect(originOf(topic, 'nonsense')).toEqual({ topic, part: null, offset: null });
});

test('a classic name gives every source that its hyphens allow, the longest first', () => {
  const named = letterConventions.flatMap((each) => each.recognise?.('persistent://a/b/x-y-z-RETRY') ?? []);
  expect(named).toEqual([{ role: 'retry', sources: ['x-y', 'x', 'x-y-z'].map((name) => `persistent://a/b/${name}`) }]);
});
