import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import type { Page } from '@playwright/test';
import { startNats } from '../servers/nats.ts';
import { startNatsWitness } from '../witnesses/nats.ts';
import { expectAccessible } from './accessibility.ts';
import { allowWrites, answerFileDialog, at, enter, openTab, rowsOf, segment } from './app.ts';
import { expect, test } from './fixtures.ts';
import { expectInView, SMALL_WINDOW } from './in-view.ts';
import { createTopic } from './topics.ts';

const button = (page: Page, name: string | RegExp) => page.getByRole('button', { name, exact: true });
const field = (page: Page, name: string) => page.getByRole('textbox', { name, exact: true });

async function editConnection(page: Page): Promise<void> {
  await button(page, /^Connection:/).click();
  await page.getByRole('menuitem', { name: 'Edit connection…' }).click();
}

test("a key's panel, a request, checks and a connection's test follow their input", async ({ launch }) => {
  await using server = await startNats();
  await using other = await startNats();
  await using witness = await startNatsWitness(server.url);
  const { kv } = await witness.createBucket({ history: 5 }, 'settings');
  await kv.put('limit', '100');
  witness.connection.subscribe('price.get', { callback: (_, message) => void message.respond('12 euros') });
  const weir = await launch(['-c', server.url, 'KV_settings']);
  const { page } = weir;
  await page.setViewportSize(SMALL_WINDOW);

  await test.step('the open key under Follow', async () => {
    await openTab(page, 'Keys');
    await button(page, 'Follow').click();
    await expect(page.getByText('Following new messages')).toBeVisible();
    await rowsOf(page, 'Keys').click();
    await expect(rowsOf(page, 'History')).toHaveText([/head/]);
    await kv.put('limit', '250');
    await expect(rowsOf(page, 'History')).toHaveText([/head/, /\d$/]);
    await expect(page.getByRole('grid', { name: 'Difference' })).toContainText('250');
  });

  await test.step('a request survives a detour, and its reply belongs to it', async () => {
    await button(page, 'Request').click();
    await field(page, 'Subject').fill('price.get');
    await field(page, 'Value').fill('tea');
    await expectInView(page.getByRole('main'), /You can preview this change/);
    await allowWrites(page);
    await button(page, 'Checks').click();
    await button(page, 'Request').click();
    await expect(field(page, 'Value')).toHaveValue('tea');
    await button(page, 'Send').click();
    const reply = page.getByRole('complementary', { name: 'Reply' });
    await expect(reply).toContainText('12 euros');
    await expect(reply).not.toContainText('Stale');
    await field(page, 'Value').fill('coffee');
    await expect(reply).toContainText('Stale');
  });

  await test.step('checks, once the connection leads to another broker', async () => {
    const file = join(weir.home, 'checks.yaml');
    await writeFile(file, 'checks: [{check: head, topic: KV_settings, key: limit}]');
    await answerFileDialog(weir, file);
    await button(page, 'Checks').click();
    await button(page, 'Choose a file…').click();
    await button(page, 'Run').click();
    await expect(page.getByText('1 passed')).toBeVisible();
    await editConnection(page);
    await page.getByLabel('Broker URL').fill(other.url);
    await button(page, 'Save').click();
    await expect(page.getByText(/1 check, not run yet.*earlier results are gone/)).toBeVisible();
  });

  await test.step('a test that ends after its URL was changed', async () => {
    const [released, signedOut] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
    await using slow = createServer((socket) => {
      const upstream = connect(Number(new URL(server.url).port), '127.0.0.1');
      for (const end of [socket, upstream]) end.on('error', () => [socket, upstream].forEach((one) => one.destroy()));
      // The test's first connection only sees whether the port answers.
      socket.on('close', () => socket.bytesRead > 0 && signedOut.resolve()).pipe(upstream);
      void released.promise.then(() => upstream.pipe(socket));
    }).listen(0, '127.0.0.1');
    await once(slow, 'listening');
    await editConnection(page);
    await page.getByLabel('Broker URL').fill(`nats://127.0.0.1:${(slow.address() as AddressInfo).port}`);
    await button(page, 'Test').click();
    await expect(button(page, 'Test')).toBeDisabled();
    await page.getByLabel('Broker URL').fill('nats://127.0.0.1:');
    released.resolve();
    await signedOut.promise;
    await expect(button(page, 'Test')).toBeEnabled();
    await expect(page.getByRole('list', { name: 'Test steps' })).toHaveCount(0);
  });
});

test('a saved search stays with its topic and its connection, and a stored .proto keeps its types', async ({
  launch,
}) => {
  await using server = await startNats();
  await using witness = await startNatsWitness(server.url);
  for (const name of ['orders', 'refunds']) {
    await witness.createStream({ name });
    await witness.publish([{ subject: `${name}.new`, value: `one of the ${name}` }]);
  }
  const weir = await launch(['-c', server.url, 'orders']);
  const { page } = weir;
  await page.setViewportSize(SMALL_WINDOW);
  const heading = page.getByRole('heading', { level: 1 });
  const saved = page.getByRole('grid', { name: 'Saved searches' }).getByRole('row');
  const openSaved = () => page.getByRole('button', { name: 'Saved searches' }).click();

  await test.step('results are marked once the form has changed, and the form survives a detour', async () => {
    await openTab(page, 'Search');
    await enter(page, 'Text', 'one');
    await expect(rowsOf(page, 'Matches')).toHaveText([/orders/]);
    await page.keyboard.press('ControlOrMeta+s');
    await enter(page, 'Name', 'Mine');
    await expect(page.getByRole('dialog')).toHaveCount(0);
    await expect(button(page, 'Run it again')).toHaveCount(0);
    await field(page, 'Text').fill('half typed');
    await expect(button(page, 'Run it again')).toBeVisible();
    await page.getByRole('treeitem', { name: 'refunds' }).click();
    await expect(heading).toHaveText('refunds');
    await page.getByRole('treeitem', { name: 'orders' }).click();
    await expect(field(page, 'Text')).toHaveValue('half typed');
  });

  await test.step('a search that names no connection, as older stores have them, opens under its topic', async () => {
    using store = new DatabaseSync(join(weir.home, 'weir.db'), { timeout: 10_000 });
    const insert = store.prepare('INSERT INTO searches VALUES (?, ?)');
    insert.run('Old', JSON.stringify({ topics: ['refunds'], criteria: { contains: 'one' } }));
    insert.run('Old, elsewhere', JSON.stringify({ topics: ['payments'] }));
    await openSaved();
    await expect(saved).toHaveText([/^Mine/, /^Oldrefunds/]);
    await saved.last().click();
    await expect(heading).toHaveText('refunds');
    await expect(rowsOf(page, 'Matches')).toHaveText([/one of the refunds/]);
  });

  await test.step('a removal is undone', async () => {
    await openSaved();
    await button(page, /^Remove Mine/).click();
    await expect(saved).toHaveText([/^Old/]);
    await expectAccessible(page);
    await button(page, 'Undo').click();
    await expect(saved).toHaveText([/^Mine/, /^Old/]);
    await saved.first().click();
    await expect(heading).toHaveText('orders');
  });

  await test.step("a .proto's types, on coming back", async () => {
    const file = join(weir.home, 'shop.proto');
    await writeFile(file, 'syntax = "proto3"; message Order {} message Refund {}');
    await answerFileDialog(weir, file);
    await openTab(page, 'Schema');
    await page.getByLabel('Decode the value').selectOption('protobuf');
    const types = page.getByLabel('Message type of the value').getByRole('option');
    await expect(types).toHaveCount(2);
    await openTab(page, 'Search');
    await openTab(page, 'Schema');
    await expect(types).toHaveText(['Order', 'Refund']);
  });

  await test.step('another connection is not offered the search', async () => {
    const second = await launch(['-c', server.url.replace('127.0.0.1', 'localhost'), 'orders'], { home: weir.home });
    await openTab(second.page, 'Search');
    await second.page.getByRole('button', { name: 'Saved searches' }).click();
    await expect(second.page.getByRole('grid', { name: 'Saved searches' }).getByRole('row')).toHaveText([/^Old/]);
  });
});

test('the inspector follows the epoch, and a finding goes once fixed while watching is paused', async ({
  launch,
  namespace,
  witness,
}) => {
  const topic = await createTopic(namespace, 'orders');
  await witness.produce({ topic: topic.name, messages: [{ key: 'a', value: 'one' }] });
  await witness.take({ topic: topic.name, subscription: 'away', shared: true, count: 1 });
  await topic.change('split/0');
  const { page } = await launch(at(topic.name));
  await page.setViewportSize(SMALL_WINDOW);
  await allowWrites(page);

  await test.step('the inspector', async () => {
    const inspector = page.getByRole('complementary', { name: 'Inspector' });
    await segment(page, 1).click();
    await button(page, 'Split…').click();
    await expect(button(page, 'Split')).toBeEnabled();
    await expectInView(page.getByRole('complementary', { name: 'Layout change' }), 'Cancel');
    await button(page, 'Cancel').click();
    await page.getByRole('button', { name: 'Earlier epoch' }).click();
    await expect(inspector).toContainText('before segment 1 was created');
    await segment(page, 0).click();
    await expect(inspector.locator('header')).toHaveText('Segment 0active');
    await expect(inspector).not.toContainText(/Children|Backlog|Split…/);
  });

  await test.step('the finding', async () => {
    await expect(page.getByRole('region', { name: 'Findings' })).toContainText('away is missing');
    await button(page, /^Overview/).click();
    await button(page, 'Pause watching').click();
    const finding = page.getByRole('listitem', { name: `segment-uncovered on ${topic.name}` });
    await finding.getByRole('button', { name: 'Add to every segment…' }).click();
    await button(page, 'Add to every segment').click();
    await button(page, 'Done').click();
    await expect(finding).toHaveCount(0);
    await expect(page.getByText('Watching is paused')).toBeVisible();
  });
});
