import { expect, test } from 'vitest';
import { profileSchema } from '../../../../shared/model/connection.ts';
import { broker } from '../adapter.ts';
import { parseNatsUrl } from './url.ts';

test.each([
  ['nats://a,b:1', { apiPrefix: '$JS.API', inboxPrefix: '_INBOX', discovers: true }],
  ['nats://a,nats://b:1?domain=Hub', { apiPrefix: '$JS.Hub.API', addresses: [{ port: 4222 }, { host: 'b', port: 1 }] }],
  ['tls://a/?api_prefix=%24JS.x.API.&inbox_prefix=_me', { apiPrefix: '$JS.x.API', inboxPrefix: '_me' }],
  ['nats://a?discover=false', { discovers: false }],
])('%s is read', (url, expected) => {
  expect(parseNatsUrl(url)).toMatchObject(expected);
});

test.each([
  ['nats://a?domian=hub', 'unknown'],
  ['nats://a?domain=one&domain=two', 'given twice'],
  ['nats://a?domain=', 'not the name'],
  ['nats://a?domain=a.b', 'not the name'],
  ['nats://a?domain=hub,b:4222', 'not the name'],
  ['nats://a?domain=hub&api_prefix=x', 'both'],
  ['nats://a?api_prefix=a.>', 'wildcard'],
  ['nats://a?inbox_prefix=a%0D%0APUB', 'control character'],
  ['nats://a?discover=no', 'neither true nor false'],
])('%s is refused', (url, cause) => {
  expect(() => parseNatsUrl(url)).toThrow(cause);
});

test('each JetStream behind a server has an address of its own, and the other parameters are no part of it', () => {
  const addressOf = (url: string) => broker.addressOf(profileSchema.parse({ name: 'a', url }));
  expect(addressOf('nats://B,a?inbox_prefix=x&discover=false')).toBe('nats://a:4222,b:4222');
  expect(addressOf('nats://a?domain=hub')).toBe(addressOf('nats://a?api_prefix=$JS.hub.API'));
  expect(new Set(['', '?domain=hub', '?domain=edge'].map((query) => addressOf(`nats://a${query}`))).size).toBe(3);
});
