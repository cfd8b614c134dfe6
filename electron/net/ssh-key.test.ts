import { generateKeyPairSync } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { readSshKey } from './ssh-key.ts';

const folder = mkdtempSync(join(tmpdir(), 'weir-ssh-key-'));
afterAll(() => rmSync(folder, { recursive: true }));

const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });

async function publicHalf(text: string, passphrase: string): Promise<string> {
  const file = join(folder, 'key');
  writeFileSync(file, text);
  return (await readSshKey(file, passphrase)).getPublicSSH().toString('base64');
}

describe.each(['pkcs8', 'sec1'] as const)('an encrypted %s key', (type) => {
  const pem = privateKey.export({ format: 'pem', type, cipher: 'aes-256-cbc', passphrase: 'right' }).toString();

  test.each(['\r', '\r\n'])('opens with lines that end in %j', async (end) => {
    expect(await publicHalf(pem.replaceAll('\n', end), 'right')).toBe(await publicHalf(pem, 'right'));
  });

  test('is refused for its passphrase when that is wrong', async () => {
    await expect(publicHalf(pem, 'wrong')).rejects.toThrow(/passphrase/i);
  });

  test('is called damaged when it is cut short', async () => {
    await expect(publicHalf(pem.slice(0, 150), 'right')).rejects.toThrow('it is damaged');
  });
});
