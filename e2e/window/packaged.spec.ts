import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { FuseState, FuseV1Options, getCurrentFuseWire } from '@electron/fuses';
import { chromium } from '@playwright/test';
import { electronFlags } from '../../build/electron-runtime.ts';
import { packageApp } from '../../build/packaging/package.ts';
import { at, enter, openTab, rowsOf } from './app.ts';
import { expect, test } from './fixtures.ts';
import { prepareSecuredForms } from './secured-forms.ts';
import { createTopic } from './topics.ts';

const CODECS = ['NONE', 'LZ4', 'ZLIB', 'ZSTD', 'SNAPPY'] as const;
const AVRO = { type: 'record', name: 'Payment', fields: [{ name: 'payer', type: 'string' }] };
const PROTO = {
  name: 'parcel.proto',
  syntax: 'proto3',
  messageType: [{ name: 'Parcel', field: [{ name: 'city', number: 1, type: 'TYPE_STRING', label: 'LABEL_OPTIONAL' }] }],
};

/** Playwright launches Electron through Node's inspector, which a fuse removes. Chromium's own port remains. */
async function launchPackaged(executable: string, args: string[], home: string, env: object) {
  const child = spawn(executable, [...electronFlags(), '--remote-debugging-port=0', '--', ...args], {
    cwd: home,
    // With its fuse intact, the second would start plain Node in place of the app.
    env: { ...process.env, ...env, WEIR_HOME: home, ELECTRON_RUN_AS_NODE: '1' },
  });
  const exited = once(child, 'exit');
  const said: string[] = [];
  const address = await new Promise<string>((resolve, reject) => {
    createInterface({ input: child.stderr }).on('line', (line) => {
      said.push(line);
      const found = /ws:\/\/\S+/.exec(line);
      if (found) resolve(found[0]);
    });
    exited.then(() => reject(new Error(`The packaged app exited:\n${said.join('\n')}`)), reject);
  });
  return {
    address,
    async [Symbol.asyncDispose]() {
      child.kill();
      await exited;
    },
  };
}

test('the packaged app has its fuses set, reads every codec and schema in its workers, and signs in with keys', async ({
  namespace,
  witness,
}) => {
  test.slow();
  // Outside the checkout, where nothing that was left out can be found in a parent folder.
  const folder = await mkdtemp(join(tmpdir(), 'weir-packaged-'));
  await using _folder = { [Symbol.asyncDispose]: () => rm(folder, { recursive: true, force: true, maxRetries: 5 }) };
  const { executable } = await packageApp([], folder);
  expect(await getCurrentFuseWire(executable)).toMatchObject({
    [FuseV1Options.RunAsNode]: FuseState.DISABLE,
    [FuseV1Options.EnableNodeOptionsEnvironmentVariable]: FuseState.DISABLE,
    [FuseV1Options.EnableNodeCliInspectArguments]: FuseState.DISABLE,
    [FuseV1Options.OnlyLoadAppFromAsar]: FuseState.ENABLE,
    [FuseV1Options.EnableEmbeddedAsarIntegrityValidation]: FuseState.ENABLE,
  });

  const { name: topic } = await createTopic(namespace, 'codecs');
  for (const compression of CODECS) {
    // The Java producer leaves a batch under 4 KB uncompressed.
    const value = (seq: number) => JSON.stringify({ codec: compression, seq, padding: 'weir '.repeat(500) });
    const messages = [0, 1, 2].map((seq) => ({ key: compression, value: value(seq) }));
    await witness.produce({ topic, compression, messages, batching: { maxMessages: 3 } });
  }
  await witness.produce({
    topic: (await createTopic(namespace, 'avro')).name,
    schema: { type: 'AVRO', definition: AVRO },
    messages: [{ data: { payer: 'Ann' } }],
  });
  await witness.produce({
    topic: (await createTopic(namespace, 'protobuf')).name,
    schema: { type: 'PROTOBUF_NATIVE', definition: { files: [PROTO], messageType: 'Parcel' } },
    messages: [{ data: { city: 'Lisbon' } }],
  });

  await using secured = await prepareSecuredForms(folder);
  await using app = await launchPackaged(executable, at(topic), folder, secured.env);
  await using browser = await chromium.connectOverCDP(app.address);
  await expect.poll(() => browser.contexts()[0]?.pages().length).toBe(1);
  const page = browser.contexts()[0]!.pages()[0]!;

  await openTab(page, 'Search');
  await enter(page, 'Filter', 'value.seq == 2 ');
  await expect(page.getByRole('status', { name: 'Search status' })).toHaveText('Complete5 matches in 15 messages');
  for (const codec of CODECS) await expect(rowsOf(page, 'Matches').filter({ hasText: `"${codec}"` })).toHaveCount(1);
  await openTab(page, 'Keys');
  await expect(rowsOf(page, 'Keys')).toHaveText(CODECS.toSorted().map((codec) => new RegExp(`^${codec}3`)));

  await page.getByRole('textbox', { name: 'Filter topics' }).fill(namespace);
  for (const [name, decoded] of Object.entries({ avro: /"payer": ?"Ann"/, protobuf: /"city": ?"Lisbon"/ })) {
    await page.getByRole('treeitem', { name }).click();
    await expect(page.getByRole('heading', { level: 1 })).toHaveText(name);
    await openTab(page, 'Messages');
    await expect(rowsOf(page)).toHaveText([decoded]);
  }
  // The store has a worker of its own.
  const saved = await page.evaluate(() =>
    (window as unknown as { weir: { request(channel: string, input: unknown): unknown } }).weir.request('call', {
      id: -1,
      name: 'settings.set',
      input: { timeZone: 'Asia/Kolkata' },
    }),
  );
  expect(saved).toMatchObject({ value: { timeZone: 'Asia/Kolkata' } });

  await page.getByRole('button', { name: /all connections/i }).click();
  await page.getByRole('button', { name: 'Add connection' }).click();
  await secured.tryIn(page);
});
