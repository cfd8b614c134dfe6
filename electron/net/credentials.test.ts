import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readSecret } from './credentials.ts';

const script = (code: string) => ({ kind: 'command', command: `"${process.execPath}" -e "${code}"` }) as const;

test('a secret comes from a variable, a file or a command, without its line end', async () => {
  const folder = await mkdtemp(join(tmpdir(), 'weir-secret-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  await writeFile(join(folder, 'token'), 'from-file\r\n');
  vi.stubEnv('WEIR_TEST_SECRET', 'from-env');
  expect(await readSecret({ kind: 'env', name: 'WEIR_TEST_SECRET' })).toBe('from-env');
  expect(await readSecret({ kind: 'file', path: join(folder, 'token') })).toBe('from-file');
  expect(await readSecret(script('console.log(42)'))).toBe('42');
});

test('a missing secret names its source, and a failed command shows nothing of its text or output', async () => {
  await expect(readSecret({ kind: 'env', name: 'WEIR_TEST_UNSET' })).rejects.toMatchObject({
    code: 'SECRET_UNAVAILABLE',
    message: expect.stringContaining('WEIR_TEST_UNSET'),
  });
  await expect(readSecret(script('console.error(987654); process.exit(3)'))).rejects.toMatchObject({
    message: 'Cannot read the secret from its command: it ended with status 3',
  });
});
