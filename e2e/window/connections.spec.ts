import { once } from 'node:events';
import { createServer } from 'node:net';
import type { AddressInfo } from 'node:net';
import { freePort } from '../../electron/sandbox/ports.ts';
import { brokerInventory, sharedPulsar } from '../servers/pulsar.ts';
import { expectAccessible } from './accessibility.ts';
import { at, segment } from './app.ts';
import { expect, test } from './fixtures.ts';
import { createTopic } from './topics.ts';

test('a connection is tested step by step, saved, opened again by name, edited and removed', async ({ launch }) => {
  const { serviceUrl, adminUrl } = sharedPulsar();
  const first = await launch();
  await first.page.getByRole('button', { name: 'Add connection' }).click();
  const form = first.page.getByRole('dialog');
  const tryWith = async (url: string, admin: string) => {
    await form.getByLabel('Broker URL').fill(url);
    await form.getByLabel('Admin URL').fill(admin);
    await form.getByRole('button', { name: 'Test' }).click();
  };
  const steps = (outcome: string) => form.getByRole('listitem', { name: new RegExp(`: ${outcome}$`) });
  await form.getByRole('button', { name: 'Save' }).click();
  await expect(form.getByRole('alert')).toContainText('needs the URL');

  const closed = `127.0.0.1:${await freePort()}`;
  await tryWith(`pulsar://${closed}`, adminUrl);
  await expect(steps('failed')).toContainText(closed);
  await expect(steps('passed')).toHaveCount(0);
  await tryWith(adminUrl.replace('http', 'pulsar'), adminUrl);
  await expect(steps('failed')).toContainText('HTTP');
  await tryWith(serviceUrl, `http://${closed}`);
  await expect(steps('(warning|failed)').first()).toContainText(closed);
  await expectAccessible(first.page);
  await expect(steps('passed').first()).toBeVisible();
  await tryWith(serviceUrl, adminUrl);
  await expect(steps('passed').first()).toBeVisible();
  await expect(steps('(warning|failed|skipped)')).toHaveCount(0);

  await form.getByLabel('Name', { exact: true }).fill('staging');
  await form.getByRole('button', { name: 'Save' }).click();
  await expect(first.page.getByRole('button', { name: 'Connection: staging' })).toContainText('Pulsar 5');
  await first.app.close();

  const { page } = await launch(['-c', 'staging'], { home: first.home });
  await page.getByRole('button', { name: 'Connection: staging' }).click();
  await page.getByRole('menuitem', { name: 'Edit connection…' }).click();
  await page.getByLabel('Name', { exact: true }).fill('production');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('button', { name: 'Connection: production' })).toContainText('Pulsar 5');
  await expect(page.getByRole('treeitem', { name: 'public' })).toBeVisible();

  await page.getByRole('button', { name: 'All connections' }).click();
  await expectAccessible(page);
  await page.getByRole('button', { name: 'Remove production' }).click();
  await expectAccessible(page);
  await page.getByRole('button', { name: 'Remove', exact: true }).click();
  await expect(page.getByText('No connections yet')).toBeVisible();
});

test('an unknown name on the command line leaves the first screen usable', async ({ launch }) => {
  const { page } = await launch(['-c', 'nowhere']);
  await expect(page.getByRole('alert')).toContainText('no saved connection named "nowhere"');
  await expect(page.getByRole('button', { name: 'Start the sandbox' })).toBeEnabled();
});

test('a server that answers with a corrupt frame is named as the cause', async ({ launch }) => {
  await using server = createServer((socket) =>
    socket
      .on('error', () => socket.destroy())
      .resume()
      .end(Buffer.from('0000000800000004ffffffff', 'hex')),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const { app, page } = await launch(
    at(undefined, { serviceUrl: `pulsar://${address}`, adminUrl: sharedPulsar().adminUrl }),
  );
  await expect(page.getByRole('main').getByRole('alert')).toContainText(address);
  await expectAccessible(page);
  await app.close();
});

test('a missing topic is reported and not created, and one that is deleted is reported too', async ({
  launch,
  namespace,
}) => {
  const { page } = await launch(at(`topic://${namespace}/ordres`));
  await expect(page.getByRole('alert')).toContainText('TOPIC_NOT_FOUND');
  await expectAccessible(page);
  expect(await brokerInventory(namespace)).toEqual({});

  const topic = await createTopic(namespace, 'ordres');
  await page.getByRole('button', { name: 'Try again' }).click();
  await expect(segment(page, 0)).toBeVisible();
  await topic.remove();
  await expect(page.getByRole('alert')).toContainText('TOPIC_NOT_FOUND');
});
