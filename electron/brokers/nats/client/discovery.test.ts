import { expect, test } from 'vitest';
import { discover } from './discovery.ts';

const greeting = { version: '2.15.3', max_payload: 1, port: 4222, cluster: 'east' };
const urls = ['10.0.0.2:4222', 'n2.example:4222'];

test.each([
  ['a name, told over TLS', 'nats.example', urls, ['nats.example', 'n2.example']],
  ['an IP address, told over TLS', '10.0.0.1', urls, ['10.0.0.2', 'n2.example']],
  ['a name, told only before TLS', 'nats.example', undefined, ['nats.example', 'nats.example']],
])('reached by %s, each server must have TLS and the right name', (_, host, laterUrls, names) => {
  const socket = { greeting: { ...greeting, connect_urls: urls }, secure: true, laterUrls };
  expect(discover(socket, { host, port: 4222, tls: false })).toMatchObject(
    names.map((certifiedAs) => ({ certifiedAs, tls: true, cluster: 'east' })),
  );
});

test('the name in the URL still counts after a failover', () => {
  const dialed = { host: '10.0.0.3', port: 4222, tls: true, certifiedAs: 'nats.example' };
  expect(discover({ greeting, secure: true, laterUrls: urls }, dialed)[0]).toMatchObject({
    certifiedAs: 'nats.example',
  });
});

test('nothing is taken from behind a forwarded port, and what is no address is passed over', () => {
  const socket = { greeting, secure: false, laterUrls: ['127.0.0.1:4222', 'user:secret@other', ''] };
  expect(discover(socket, { host: '127.0.0.1', port: 14_222, tls: false })).toEqual([]);
  expect(discover(socket, { host: 'localhost', port: 4222, tls: false })).toMatchObject([{ host: '127.0.0.1' }]);
});
