import { expect, test } from 'vitest';
import { sharedEndpoint } from './same-cluster.ts';

const NAMES: Record<string, string[]> = {
  'broker.test': ['192.0.2.7'],
  'alias.test': ['192.0.2.9', '192.0.2.7'],
  'me.test': ['127.0.1.1'],
};
const resolve = (host: string) => Promise.resolve(NAMES[host] ?? []);
const at = (...hosts: string[]) => hosts.map((host) => ({ host, port: 6650 }));

test.each([
  ['localhost', '127.0.0.1'],
  ['LOCALHOST.', '::1'],
  ['127.1', '0.0.0.0'],
  ['::ffff:127.0.0.1', 'me.test'],
  ['Broker.Test.', 'broker.test'],
  ['broker.test', '192.0.2.7'],
  ['broker.test', 'alias.test'],
  ['2001:db8:0:0::1', '2001:DB8::1'],
])('%s and %s are the same host', async (one, other) => {
  expect(await sharedEndpoint(at('other.test', one), at(other, 'third.test'), resolve)).toEqual(at(one)[0]);
});

test('another port, another address and names that do not resolve are other clusters', async () => {
  expect(await sharedEndpoint(at('localhost'), [{ host: 'localhost', port: 6660 }], resolve)).toBeUndefined();
  expect(await sharedEndpoint(at('broker.test', 'a.test'), at('192.0.2.8', 'b.test'), resolve)).toBeUndefined();
});
