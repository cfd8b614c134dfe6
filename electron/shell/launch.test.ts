import { expect, test } from 'vitest';
import { parseLaunch } from './launch.ts';

test('a connection, an admin address and a topic are found among Chromium switches', () => {
  const args = ['--inspect=0', '--no-sandbox', '.', '--', '-c', 'pulsar://a:1', '--admin', 'http://a:2', 'orders'];
  expect(parseLaunch(args, { env: { WEIR_CONNECTION: 'other' }, namesApp: true })).toEqual({
    connection: 'pulsar://a:1',
    adminUrl: 'http://a:2',
    topic: 'orders',
    sandboxDemo: false,
    noWatch: false,
  });
});

test('a packaged app takes its first plain argument as the topic, and the connection from the environment', () => {
  expect(parseLaunch(['orders'], { env: { WEIR_CONNECTION: 'staging' }, namesApp: false })).toMatchObject({
    connection: 'staging',
    topic: 'orders',
  });
});
