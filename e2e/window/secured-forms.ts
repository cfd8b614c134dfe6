// Electron has BoringSSL in place of Node's OpenSSL, and a package can lack a library that is loaded late. So whatever
// reads keys and certificates is also tried in the packaged app.

import { generateKeyPairSync } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from '@playwright/test';
import type { Page } from '@playwright/test';
import { freePort, LOOPBACK } from '../../electron/sandbox/ports.ts';
import { runProgram } from '../../electron/sandbox/programs.ts';
import { makeCertificates } from '../servers/credentials.ts';
import { KEY_PASSWORD, makeKeyStores, STORE_PASSWORD } from '../servers/key-stores.ts';
import { startNats } from '../servers/nats.ts';
import { startSshServer } from '../servers/openssh.ts';
import { expectAccessible } from './accessibility.ts';

export interface SecuredForms extends AsyncDisposable {
  /** For the app. It makes a private authority one of the system's. */
  env: Record<string, string>;
  /** Fills in and tests the open form of a new connection. */
  tryIn(page: Page): Promise<void>;
}

export async function prepareSecuredForms(folder: string): Promise<SecuredForms> {
  const { caFile, certificateFile, keyFile } = await makeCertificates(folder);
  const store = await makeKeyStores(caFile);
  const nats = await startNats({
    tls: { cert_file: certificateFile, key_file: keyFile, ca_file: caFile, verify: true, timeout: 30 },
  });
  const [sshKey, knownHosts] = [join(folder, 'ssh.pem'), join(folder, 'known_hosts')];
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const pem = privateKey.export({ format: 'pem', type: 'pkcs8', cipher: 'aes-256-cbc', passphrase: 'phrase' });
  writeFileSync(sshKey, pem, { mode: 0o600 });
  const ssh = await startSshServer({ publicKey: await runProgram('ssh-keygen', ['-y', '-P', 'phrase', '-f', sshKey]) });
  writeFileSync(knownHosts, `* ${ssh.hostKeys[0]}`);

  async function tryIn(page: Page): Promise<void> {
    const form = page.getByRole('dialog');
    const fill = async (fields: Record<string, string>): Promise<void> => {
      for (const [name, text] of Object.entries(fields)) await form.getByLabel(name, { exact: true }).fill(text);
    };
    const choose = (name: string, value: string) => form.getByLabel(name, { exact: true }).selectOption(value);
    const unfold = (title: string) => form.getByText(title, { exact: true }).click();
    const tested = async (step: RegExp, words = ''): Promise<void> => {
      await form.getByRole('button', { name: 'Test' }).click();
      await expect(form.getByRole('listitem', { name: step })).toContainText(words);
    };
    const [signedIn, failed] = [/^Sign in: passed$/, /: failed$/];

    await fill({ 'Broker URL': `tls://${nats.address}` });
    await unfold('TLS');
    await fill({
      'Client key': store('client.jks'),
      'Key store password': STORE_PASSWORD,
      'Key passphrase': KEY_PASSWORD,
    });
    await tested(signedIn);
    await fill({ 'Certificate authority': store('trust.p12'), 'Trust store password': 'wrong' });
    await tested(failed, 'the password does not open the trust store');
    await expectAccessible(page);
    await fill({ 'Trust store password': STORE_PASSWORD, 'Client key': store('several.p12'), 'Key alias': 'viewer' });
    await unfold('Tunnel');
    await choose('Connect through', 'ssh');
    await choose('Sign in with', 'key');
    await fill({ 'Tunnel host': ssh.host, Port: String(ssh.port), 'SSH user': 'operator', 'Host key': knownHosts });
    await fill({ 'SSH key': sshKey, 'SSH key passphrase': 'phrase' });
    await tested(signedIn);
    expect(ssh.destinations).toContain(nats.address);
    await choose('Connect through', 'none');
    await unfold('Tunnel');

    await fill({ 'Broker URL': `kafka+ssl://${LOOPBACK}:${await freePort()}` });
    await choose('Authentication', 'aws-iam');
    await choose('Credentials from', 'key');
    await fill({ 'AWS region': 'eu-west-1', 'Access key id': 'AKID', 'Secret access key': 'secret' });
    await tested(/^Get AWS credentials: passed$/, "From the connection's access key, for eu-west-1.");
    await expectAccessible(page);
  }

  return {
    env: { SSL_CERT_FILE: caFile, AWS_EC2_METADATA_DISABLED: 'true' },
    tryIn,
    async [Symbol.asyncDispose]() {
      await Promise.all([nats, ssh].map((server) => server[Symbol.asyncDispose]()));
    },
  };
}
