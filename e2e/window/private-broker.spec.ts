import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { rest, startPrivatePulsar } from '../servers/pulsar.ts';
import type { SecurePulsar } from '../servers/pulsar.ts';
import { expectAccessible } from './accessibility.ts';
import { openTab, segment } from './app.ts';
import type { Weir } from './app.ts';
import { expect, test } from './fixtures.ts';
import { createTopic, retainingNamespace } from './topics.ts';
import type { ScalableTopic } from './topics.ts';

let server: SecurePulsar;
let namespace: string;
let topic: ScalableTopic;

test.describe.configure({ timeout: 240_000 });
test.beforeAll(async () => {
  server = await startPrivatePulsar({ secure: true });
  namespace = await retainingNamespace(server);
  topic = await createTopic(namespace, 'orders', 1, server);
});
test.afterAll(() => server.stop());

async function connect(weir: Weir, token: string) {
  const { page, home } = weir;
  await writeFile(join(home, 'token'), token);
  await page.getByRole('button', { name: 'Add connection' }).click();
  await page.getByLabel('Broker URL').fill(server.serviceUrl);
  await page.getByLabel('Admin URL').fill(server.adminUrl);
  await page.getByText('TLS', { exact: true }).click();
  await page.getByLabel('Certificate authority').fill(server.caFile);
  await page.getByLabel('Authentication').selectOption('token');
  await page.getByLabel('Token from').selectOption('file');
  await page.getByLabel('Token', { exact: true }).fill(join(home, 'token'));
  await expectAccessible(page);
  await page.getByRole('button', { name: 'Save' }).click();
  return weir;
}

test('a role that may not list namespaces types one, over TLS with a token', async ({ launch }) => {
  const { page } = await connect(await launch(), server.viewerToken);

  await page.getByRole('button', { name: 'Type one' }).click();
  await page.getByRole('textbox', { name: 'Namespace' }).fill(namespace);
  await page.keyboard.press('Enter');
  await page.getByRole('treeitem', { name: 'orders' }).click();
  await expect(segment(page, 0)).toBeVisible();
});

test('a role with a grant on one topic opens it by name, where subscriptions must begin with the role', async ({
  launch,
}) => {
  const closed = await retainingNamespace(server);
  await createTopic(closed, 'payments', 1, server);
  await rest('POST', `/admin/v2/scalable/${closed}/payments/permissions/single`, ['consume'], server);
  await rest('POST', `/admin/v2/namespaces/${closed}/subscriptionAuthMode`, 'Prefix', server);
  const { page } = await connect(await launch(), server.tokenFor('single'));

  await page.getByLabel('Filter topics').fill(`${closed}/payments`);
  const open = page.getByRole('button', { name: 'Open the topic of this name' });
  await expect(open).toBeVisible();
  await expectAccessible(page);
  await open.click();
  await expect(segment(page, 0)).toBeVisible();
  await openTab(page, 'Messages');
  await expect(page.getByText(/no messages/i).first()).toBeVisible();
});

test('a restart of the broker marks the view stale, and it recovers by itself', async ({ launch }) => {
  const { page } = await connect(await launch(), server.adminToken);
  await page.getByRole('treeitem', { name: 'orders' }).click();
  await expect(segment(page, 0)).toBeVisible();

  const stale = page.getByRole('status').filter({ hasText: 'Stale.' });
  await server.kill('SIGTERM');
  await expect(stale).toBeVisible();
  await expectAccessible(page);
  await expect(segment(page, 0)).toBeVisible();
  await server.start();
  await expect(stale).toBeHidden({ timeout: 60_000 });
  await expect(() => topic.change('split/0')).toPass({ timeout: 60_000 });
  await expect(segment(page, 2)).toBeVisible();
  await createTopic(namespace, 'afterwards', 1, server);
  await expect(page.getByRole('treeitem', { name: 'afterwards' })).toBeVisible();
});
