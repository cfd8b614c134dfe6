import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { createEngine } from '../engine.ts';

function freshHome(): string {
  const home = mkdtempSync(join(tmpdir(), 'weir-store-'));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  return home;
}

function open(home: string) {
  const engine = createEngine({ home });
  onTestFinished(() => engine.close());
  return engine.client();
}

const profile = (name: string) => ({ name, url: 'pulsar://broker.invalid:6650' });

test('looking creates no store, and two engines that start together share one', async () => {
  const home = freshHome();
  const [app, cli] = [open(home), open(home)];
  expect(await app.call('connections.list', {})).toEqual([]);
  expect(existsSync(join(home, 'weir.db'))).toBe(false);
  const names = ["a'; DROP TABLE connections; --", 'b'];
  await Promise.all([app, cli].map((api, index) => api.call('connections.save', { profile: profile(names[index]!) })));
  await cli.call('settings.set', { timeZone: 'Asia/Kolkata' });
  expect((await app.call('connections.list', {})).map(({ name }) => name)).toEqual(names);
  expect(await app.call('settings.get', {})).toMatchObject({ timeZone: 'Asia/Kolkata', theme: 'system' });
});

test('a rename onto another connection is refused, and both remain', async () => {
  const api = open(freshHome());
  for (const name of ['a', 'b']) await api.call('connections.save', { profile: profile(name) });
  await expect(api.call('connections.save', { profile: profile('b'), replaces: 'a' })).rejects.toMatchObject({
    code: 'ALREADY_EXISTS',
  });
  expect(await api.call('connections.list', {})).toHaveLength(2);
});

test('a store from a newer version is refused and left untouched', async () => {
  const home = freshHome();
  const file = join(home, 'weir.db');
  const newer = new DatabaseSync(file);
  newer.exec('PRAGMA user_version = 999');
  newer.close();
  const before = readFileSync(file);
  await expect(open(home).call('connections.save', { profile: profile('a') })).rejects.toThrow('a newer Weir wrote it');
  expect(readFileSync(file)).toEqual(before);
});

test('an unknown operation and malformed input are refused with their cause', async () => {
  const api = open(freshHome());
  await expect(api.call('constructor' as never, {} as never)).rejects.toMatchObject({ code: 'INVALID_INPUT' });
  await expect(api.call('settings.set', { timeZone: 'Mars/Olympus' })).rejects.toThrow(
    'timeZone: Not a known time zone',
  );
  const withPassword = { ...profile('a'), adminUrl: 'http://admin:hunter2@broker.invalid' };
  await expect(api.call('connections.save', { profile: withPassword })).rejects.toThrow('not a plain HTTP address');
});
