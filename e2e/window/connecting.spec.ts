import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Bridge } from '../../shared/contract/bridge.ts';
import { freePort } from '../../electron/sandbox/ports.ts';
import { sharedPulsar } from '../servers/pulsar.ts';
import { startSshServer } from '../servers/openssh.ts';
import { farUrl } from '../servers/tunnels.ts';
import { everythingIn, leaked } from '../support/secrets.ts';
import { expectAccessible } from './accessibility.ts';
import { answerFileDialog } from './app.ts';
import { expect, test } from './fixtures.ts';

test('a file is imported, tunnelled and exported, and no secret reaches the page, the logs or the disk', async ({
  launch,
}) => {
  const folder = mkdtempSync(join(tmpdir(), 'weir-connecting-'));
  using _folder = { [Symbol.dispose]: () => rmSync(folder, { recursive: true }) };
  const secrets = { url: 'hush-url', token: 'hush-token', ssh: 'hush-ssh' };
  await using ssh = await startSshServer({ password: secrets.ssh });
  const { serviceUrl, adminUrl } = sharedPulsar();
  const file = (name: string, ...lines: string[]) => (
    writeFileSync(join(folder, name), lines.join('\r\n')),
    join(folder, name)
  );
  const conf = file(
    'staging.conf',
    `brokerServiceUrl = ${farUrl(serviceUrl, 'broker')}`,
    `webServiceUrl = ${farUrl(adminUrl, 'admin')}`,
    'authPlugin = org.apache.pulsar.client.impl.auth.AuthenticationToken',
    `authParams = token:${secrets.token}`,
  );

  const weir = await launch(['-c', `kafka://ana:${secrets.url}@127.0.0.1:${await freePort()}`]);
  const { page, app } = weir;
  let logs = '';
  for (const output of [app.process().stdout, app.process().stderr]) output?.on('data', (chunk) => (logs += chunk));
  const button = (name: string | RegExp) => page.getByRole('button', { name, exact: true });
  const form = page.getByRole('dialog');
  const field = (name: string) => form.getByLabel(name, { exact: true });

  await button(/^Connection: kafka:\/\/127/).click();
  await page.getByRole('menuitem', { name: 'Edit connection…' }).click();
  await expect(field('User')).toHaveValue('ana');
  await expect(field('Password')).toHaveAttribute('placeholder', 'Unchanged');
  await expect(field('Mechanism')).toBeVisible();
  let shown = await page.content();
  await field('Broker URL').fill('postgres://host/shop');
  await expect(field('Mechanism')).toHaveCount(0);
  await expect(field('Authentication').locator('option')).toHaveText(['None', 'User and password']);
  await button('Cancel').click();

  await button(/all connections/i).click();
  await answerFileDialog(weir, conf);
  await button('Import…').click();
  await expect(field('Name')).toHaveValue('staging');
  await expect(field('Token')).toHaveValue(conf);
  await expectAccessible(page);
  await form.getByText('Tunnel', { exact: true }).click();
  await field('Connect through').selectOption('ssh');
  await field('Tunnel host').fill(ssh.host);
  await field('Port').fill(String(ssh.port));
  await field('SSH user').fill('operator');
  await field('Sign in with').selectOption('password');
  await field('SSH password from').selectOption('file');
  await field('SSH password').fill(file('password', secrets.ssh));
  await field('Host key').fill(file('known_hosts'));
  await button('Test').click();
  const refused = form.getByRole('listitem', { name: 'Open the tunnel: failed' });
  await field('Host key').fill(/SHA256:[\w+/]+/.exec(await refused.innerText())![0]);
  await expectAccessible(page);
  shown += await page.content();
  await button('Save').click();
  await expect(button(/^Connection: staging/)).toContainText('Pulsar 5');

  await button(/all connections/i).click();
  const exported = join(folder, 'export.json');
  await answerFileDialog(weir, exported);
  await button('Export…').click();
  await expect(page.getByText('Exported, without secrets')).toBeVisible();
  const answers = await page.evaluate(() => {
    const bridge = (window as unknown as { weir: Bridge }).weir;
    return Promise.all([
      bridge.request('launch', null),
      bridge.request('call', { id: -1, name: 'connections.list', input: {} }),
    ]);
  });
  expect(JSON.stringify(answers)).toContain('"username":"ana"');
  await app.close();
  const everything = [shown, JSON.stringify(answers), logs, readFileSync(exported, 'utf8'), everythingIn(weir.home)];
  expect(leaked(Object.values(secrets), everything.join('\n'))).toEqual([]);
});
