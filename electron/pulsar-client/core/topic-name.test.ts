import { expect, test } from 'vitest';
import { classicPath, scalablePath } from './admin-paths.ts';
import { parseServiceUrl } from './service-url.ts';
import { formatTopicName, parsePartition, parseTopicName, segmentName } from './topic-name.ts';

const withCode = (code: string) => expect.objectContaining({ code });

test.each([
  ['orders', 'topic://public/default/orders'],
  ['shop/eu/a:b', 'topic://shop/eu/a:b'],
  ['persistent://shop/eu/a%20b', 'persistent://shop/eu/a%20b'],
])('%s is short for %s', (name, full) => {
  expect(formatTopicName(parseTopicName(name))).toBe(full);
});

test.each(['', 'shop/eu', 'kafka://a/b/c', 'topic://shop/eu/', 'topic://../eu/x'])('%j is not a topic name', (name) => {
  expect(() => parseTopicName(name)).toThrow(withCode('INVALID_INPUT'));
});

test('segments and partitions have derived names', () => {
  expect(segmentName('topic://a/b/c', 12, { start: 0, end: 0x7fff })).toBe('segment://a/b/c/0000-7fff-12');
  expect(parsePartition('persistent://a/b/c-partition-3')).toEqual({ topic: 'persistent://a/b/c', index: 3 });
});

test('a name that a route cannot carry is refused, and never sent as another name', () => {
  expect(() => scalablePath('topic://a/b/c d')).toThrow(withCode('UNSUPPORTED'));
  expect(() => scalablePath('topic://a/b/..')).toThrow(withCode('UNSUPPORTED'));
  expect(() => classicPath('persistent://a/b/..')).toThrow(withCode('INVALID_INPUT'));
});

test('a service URL may list several hosts, and its scheme gives the default port', () => {
  expect(parseServiceUrl('pulsar+ssl://a,[::1]:7000/')).toEqual([
    { host: 'a', port: 6651, tls: true },
    { host: '::1', port: 7000, tls: true },
  ]);
  for (const url of ['http://a:8080', 'a:6650', 'pulsar://a:99999', 'pulsar://']) {
    expect(() => parseServiceUrl(url)).toThrow(withCode('INVALID_INPUT'));
  }
});
