import { spawnSync } from 'node:child_process';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, test } from 'vitest';
import { inProject } from '../../build/project.ts';
import { Store } from '../../electron/engine/store/store.ts';
import { freshNamespace, rest } from '../servers/pulsar.ts';
import { builtCli, sharedPulsarFlags } from '../support/cli.ts';
import { scratchFolder } from '../support/engine.ts';

const homes = { full: scratchFolder(), damaged: scratchFolder(), shared: scratchFolder() };
const messageFile = join(scratchFolder(), 'message.jsonl');
await writeFile(messageFile, '{"value":{"text":"one"}}\n');

/** The arguments that send one message to a new topic, and the broker's own count of what reached it. */
async function target() {
  const path = `${await freshNamespace()}/orders`;
  await rest('PUT', `/admin/v2/persistent/${path}`);
  return {
    produce: ['produce', `persistent://${path}`, messageFile, '--yes', '--json', ...sharedPulsarFlags()],
    received: async () =>
      ((await rest('GET', `/admin/v2/persistent/${path}/stats`)) as { msgInCounter: number }).msgInCounter,
  };
}

test('when the disk takes no more, a write is refused before the broker sees it', async () => {
  const weir = await builtCli(homes.full);
  const { produce, received } = await target();
  const store = new Store(homes.full);
  await store.settings.set({});
  await store.close();
  // A limit on file size fills the disk for one process, without root. This keeps the log open and beyond it.
  using other = new DatabaseSync(join(homes.full, 'weir.db'));
  other.exec("INSERT INTO searches VALUES ('ballast', hex(zeroblob(100000)))");

  const command = [process.execPath, inProject('bin', 'weir.js'), ...produce];
  const refused = spawnSync('sh', ['-c', 'ulimit -f 64 && exec "$@"', 'sh', ...command], {
    env: { ...process.env, WEIR_HOME: homes.full },
    encoding: 'utf8',
  });
  expect(refused.stderr).toMatch(/STORE_FAILED.*its disk is full.*Free some space/);
  expect(refused.status).toBe(3);
  expect(await received()).toBe(0);

  expect((await weir(produce).ended).status).toBe(0);
  expect(await received()).toBe(1);
});

test('the command that finds the store damaged says where it went, and sends nothing', async () => {
  const weir = await builtCli(homes.damaged);
  const { produce, received } = await target();
  const damaged = 'no database '.repeat(100);
  await writeFile(join(homes.damaged, 'weir.db'), damaged);
  const refused = await weir(produce).ended;
  expect(refused.notices()).toMatchObject([
    { warning: { code: 'STORE_DAMAGED' } },
    { error: { code: 'STORE_FAILED' } },
  ]);
  expect(await received()).toBe(0);

  expect(await weir(produce).ended).toMatchObject({ status: 0 });
  expect(await received()).toBe(1);
  expect(await readFile(String(refused.notices()[0]!.warning!.keptAt), 'utf8')).toBe(damaged);
});

test('processes that create the store together all keep their write', async () => {
  const weir = await builtCli(homes.shared);
  const names = ['a', 'b', 'c'];
  const added = names.map((name) => weir(['connection', 'add', name, 'pulsar://127.0.0.1:6650']).ended);
  expect(await Promise.all(added)).toMatchObject(names.map(() => ({ status: 0, stderr: '' })));
  expect((await weir(['connection', 'list', '--json']).ended).lines().map(({ name }) => name)).toEqual(names);
});
