import { spawnSync } from 'node:child_process';
import { mkdir, mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { installOnce } from './cache.ts';

let cache: string;
let target: string;

beforeEach(async () => {
  cache = await mkdtemp(join(tmpdir(), 'weir-cache-'));
  target = join(cache, 'tool');
});
afterEach(() => rm(cache, { recursive: true }));

const writing = (text: string) => async (staging: string) => {
  await mkdir(join(staging, 'out'));
  await writeFile(join(staging, 'out', 'file'), text);
  return join(staging, 'out');
};

test('installations that race end with one whole result and no leftovers', async () => {
  const results = await Promise.all(['a', 'b', 'c'].map((text) => installOnce(target, {}, writing(text))));
  expect(results).toEqual([target, target, target]);
  expect(await readFile(join(target, 'file'), 'utf8')).toMatch(/^[abc]$/);
  expect(await readdir(cache)).toEqual(['tool']);
});

test('a second installation waits for the first and reuses it', async () => {
  const [started, waiting] = [Promise.withResolvers<void>(), Promise.withResolvers<string>()];
  const first = installOnce(target, {}, async (staging) => {
    started.resolve();
    await waiting.promise;
    return writing('first')(staging);
  });
  await started.promise;
  await Promise.all([
    first,
    installOnce(target, { onProgress: waiting.resolve }, () => Promise.reject(new Error('built twice'))),
  ]);
  expect(await waiting.promise).toContain('Waiting for another process');
});

test('a failed installation leaves nothing that could pass for a finished one', async () => {
  const failing = (staging: string) => writing('half')(staging).then(() => Promise.reject(new Error('no network')));
  await expect(installOnce(target, {}, failing)).rejects.toThrow('no network');
  expect(await readdir(cache)).toEqual([]);
});

test('what a killed process left half done is removed, not awaited', async () => {
  await mkdir(`${target}.staging-${spawnSync(process.execPath, ['--version']).pid}-abcdef`);
  await installOnce(target, {}, writing('whole'));
  expect(await readdir(cache)).toEqual(['tool']);
});

test.each([
  ['file', 'it is a file'],
  ['file/below', 'a part of that path is a file'],
])('a cache at %s is refused with the cause and the setting that mends it', async (folder, cause) => {
  await writeFile(join(cache, 'file'), '');
  await expect(installOnce(join(cache, folder, 'tool'), {}, writing('a'))).rejects.toMatchObject({
    code: 'SETUP_FAILED',
    message: expect.stringContaining(cause),
    hint: expect.stringContaining('WEIR_CACHE'),
  });
});
