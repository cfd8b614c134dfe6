import { copyFileSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { profileSchema } from '../../../shared/model/connection.ts';
import type { StoreDamage } from '../../../shared/model/store.ts';
import { createEngine } from '../api/engine.ts';
import { MIGRATIONS } from './migrations.ts';
import { Store } from './store.ts';
import { StoreThread } from './store-thread.ts';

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

test('a connection is replaced only at the revision that was read', async () => {
  const store = new Store(freshHome());
  onTestFinished(() => store.close());
  const first = profileSchema.parse({ ...profile('a'), readOnly: false });
  const read = { name: 'a', revision: (await store.connections.add(first, null))!.revision };
  const edits = [
    { ...first, readOnly: true },
    { ...first, name: 'b' },
  ];
  const written = await Promise.all(edits.map((edit) => store.connections.replace(read, edit, null)));
  expect(written).toMatchObject([{ profile: edits[0] }, null]);
  expect(await store.connections.replace(read, first, null)).toBeNull();
  expect(await store.connections.list()).toEqual([written[0]]);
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

function openStore(home: string) {
  const told: StoreDamage[] = [];
  const store = new StoreThread(home, (damage) => told.push(damage));
  onTestFinished(() => store.close());
  return Object.assign(store, { told });
}

const save = (store: StoreThread, name: string) => store.write(['INSERT INTO settings VALUES (?, ?)', name, '1']);
const names = async (store: StoreThread) =>
  (await store.read<{ name: string }>('SELECT name, value FROM settings ORDER BY name')).map(({ name }) => name);
const keptFiles = (home: string) => readdirSync(home).filter((name) => /damaged-\w+$/.test(name));

async function storeBytes(): Promise<Buffer> {
  const home = freshHome();
  const store = openStore(home);
  await save(store, 'old');
  await store.close();
  return readFileSync(join(home, 'weir.db'));
}

test('the log that a newer version left when it crashed is not copied into its store', async () => {
  const [source, home] = [freshHome(), freshHome()];
  using newer = new DatabaseSync(join(source, 'weir.db'));
  newer.exec('PRAGMA journal_mode = WAL; CREATE TABLE future (id); PRAGMA user_version = 999');
  const files = ['weir.db', 'weir.db-wal'];
  for (const name of files) copyFileSync(join(source, name), join(home, name));
  const store = openStore(home);
  await expect(names(store)).rejects.toMatchObject({ code: 'STORE_FAILED', hint: expect.stringContaining('Upgrade') });
  await store.close();
  for (const name of files) expect(readFileSync(join(home, name))).toEqual(readFileSync(join(source, name)));
});

test('a store that a newer version migrates while it is open is written no more', async () => {
  const home = freshHome();
  const store = openStore(home);
  await save(store, 'before');
  using newer = new DatabaseSync(join(home, 'weir.db'));
  newer.exec('PRAGMA user_version = 999');
  await expect(save(store, 'after')).rejects.toThrow('a newer Weir wrote it');
  expect(newer.prepare('SELECT name FROM settings').all()).toEqual([{ name: 'before' }]);
});

test.each<[string, (whole: Buffer) => Buffer]>([
  ['is no database', () => Buffer.from('not a database, but perhaps still of value '.repeat(50))],
  ['is cut short', (whole) => whole.subarray(0, 5000)],
  ['has ruined pages behind a good header', (whole) => whole.fill(0xab, 4096)],
])('a store that %s is set aside once, byte for byte, and writes wait for the operator', async (_, ruin) => {
  const home = freshHome();
  const damaged = ruin(await storeBytes());
  writeFileSync(join(home, 'weir.db'), damaged);
  const stores = [openStore(home), openStore(home), openStore(home)];
  expect(await Promise.all(stores.map(names))).toEqual([[], [], []]);
  expect(keptFiles(home)).toHaveLength(1);
  const finder = stores.find(({ told }) => told.length > 0)!;
  expect(finder.told).toMatchObject([{ keptAt: join(home, keptFiles(home)[0]!) }]);

  await expect(save(finder, 'early')).rejects.toThrow('the store was found damaged');
  finder.acknowledgeDamage();
  await save(finder, 'new');
  expect(await Promise.all(stores.map(names))).toEqual([['new'], ['new'], ['new']]);
  await Promise.all(stores.map((store) => store.close()));
  expect(readFileSync(finder.told[0]!.keptAt).equals(damaged)).toBe(true);
});

test('whoever has a store open while another sets it aside is told, and moves to the new one', async () => {
  const home = freshHome();
  // The second page is the table of connections.
  writeFileSync(join(home, 'weir.db'), (await storeBytes()).fill(0xab, 4096, 8192));
  const [app, cli] = [openStore(home), openStore(home)];
  await save(app, 'in the log');
  await expect(cli.write(["INSERT INTO connections VALUES ('a', '{}', NULL)"])).rejects.toThrow('found damaged');
  cli.acknowledgeDamage();
  await save(cli, 'new');

  expect(await names(app)).toEqual(['new']);
  expect(app.told).toEqual(cli.told);
  using kept = new DatabaseSync(app.told[0]!.keptAt, { readOnly: true });
  expect(kept.prepare('SELECT name FROM settings ORDER BY name').all()).toEqual([
    { name: 'in the log' },
    { name: 'old' },
  ]);
});

test.each([0, 1])('eight that start together on format %i migrate it once, and lose no write', async (version) => {
  const home = freshHome();
  if (version > 0) {
    using old = new DatabaseSync(join(home, 'weir.db'));
    old.exec(`${MIGRATIONS[0]} INSERT INTO settings VALUES ('old', '1'); PRAGMA user_version = 1`);
  }
  const ids = Array.from({ length: 8 }, (_, index) => String(index));
  await Promise.all(ids.map((id) => save(openStore(home), id)));
  const store = openStore(home);
  expect(await names(store)).toEqual(version > 0 ? [...ids, 'old'] : ids);
  expect(await store.read('PRAGMA user_version')).toEqual([{ user_version: MIGRATIONS.length }]);
});

test('an unknown operation and malformed input are refused with their cause', async () => {
  const api = open(freshHome());
  await expect(api.call('constructor' as never, {} as never)).rejects.toMatchObject({ code: 'INVALID_INPUT' });
  await expect(api.call('settings.set', { timeZone: 'Mars/Olympus' })).rejects.toThrow(
    'Time zone is not one that Weir knows.',
  );
  const withPassword = { ...profile('a'), adminUrl: 'http://admin:hunter2@broker.invalid' };
  await expect(api.call('connections.save', { profile: withPassword })).rejects.toThrow('not a plain HTTP address');
});
