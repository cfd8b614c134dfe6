import { startNats, startNatsCluster, untilFormed } from '../servers/nats.ts';
import { startNatsWitness } from '../witnesses/nats.ts';
import { expectAccessible } from './accessibility.ts';
import { allowWrites, enter, openTab, rowsOf } from './app.ts';
import { expect, test } from './fixtures.ts';

test("a bucket's heads show with history and markers, and a stream is filtered by subject and paused", async ({
  launch,
}) => {
  await using server = await startNats();
  await using witness = await startNatsWitness(server.url);
  const { kv } = await witness.createBucket({ history: 5 }, 'settings');
  await kv.put('limit', '100');
  await kv.put('limit', '250');
  await kv.put('banner', 'sale');
  await kv.delete('banner');
  await witness.createStream({ name: 'orders' });
  await witness.addConsumer('orders', 'billing');
  await witness.publish(['eu.paid', 'us.paid', 'eu.new'].map((rest) => ({ subject: `orders.${rest}`, value: rest })));

  const { page } = await launch(['-c', server.url, 'KV_settings']);
  await expect(page.getByRole('tab', { selected: true })).toHaveText('Bucket');
  await expect(page.getByRole('region', { name: 'Settings' })).toContainText('5 per subject');
  await expectAccessible(page);
  await openTab(page, 'Keys');
  await expect(rowsOf(page, 'Keys')).toHaveText([/limit.*250/]);
  await rowsOf(page, 'Keys').click();
  await expect(rowsOf(page, 'History')).toHaveCount(2);
  await page.getByRole('combobox', { name: 'Show' }).selectOption('deleted');
  await expect(rowsOf(page, 'Keys')).toHaveText([/banner.*deleted/]);

  await page.getByRole('treeitem', { name: 'orders' }).click();
  await expect(page.getByRole('heading', { name: 'orders', exact: true })).toBeVisible();
  await openTab(page, 'Messages');
  await enter(page, 'Subject', 'orders.*.paid');
  await expect(rowsOf(page)).toHaveText([/us\.paid/, /eu\.paid/]);
  await openTab(page, 'Search');
  await enter(page, 'Subject', 'orders.eu.>');
  await expect(rowsOf(page, 'Matches')).toHaveText([/eu\.new/, /eu\.paid/]);

  await allowWrites(page);
  await openTab(page, 'Consumers');
  await page.getByRole('button', { name: 'Skip one…' }).click();
  await page.getByRole('region', { name: 'Plan' }).getByText('billing').first().waitFor();
  await expectAccessible(page);
  await page.getByRole('button', { name: 'Cancel' }).click();
  await page.getByRole('button', { name: 'Pause…' }).click();
  await expectAccessible(page);
  await page.getByRole('button', { name: 'Pause', exact: true }).click();
  await page.getByRole('button', { name: 'Done' }).click();
  await expect(rowsOf(page, 'Consumers')).toHaveText([/billing.*3 messages.*paused/]);
});

test('dead letters are captured on request and replayed, and a request tells its three endings apart', async ({
  launch,
}) => {
  await using server = await startNats();
  await using witness = await startNatsWitness(server.url);
  await witness.createStream({ name: 'orders' });
  await witness.publish([{ subject: 'orders.paid', value: '{"id":7}', headers: [['Nats-Msg-Id', '7']] }]);
  const { page } = await launch(['-c', server.url]);
  const dialog = page.getByRole('dialog');
  await allowWrites(page);
  await page.getByRole('button', { name: 'Dead letters', exact: true }).click();
  await page.getByRole('button', { name: 'Capture them…' }).click();
  await expectAccessible(page);
  await dialog.getByRole('button', { name: 'Create' }).click();
  await dialog.getByRole('button', { name: 'Done' }).click();
  await expect(rowsOf(page, 'Queues')).toHaveText([/DEAD_LETTERS/]);

  await witness.addConsumer('orders', 'billing');
  await witness.take('orders', 'billing', 1, (message) => message.term('card declined'));
  await expect.poll(() => witness.read('DEAD_LETTERS')).toHaveLength(1);
  await rowsOf(page, 'Queues').click();
  await expect(rowsOf(page, 'Letters')).toHaveText([/orders\.paid.*"id":7/]);
  await page.getByRole('button', { name: /^Replay/ }).click();
  await expect(dialog.getByRole('region', { name: 'Plan' })).toContainText('Headers removedNats-Msg-Id');
  await dialog.getByRole('button', { name: 'Replay', exact: true }).click();
  await dialog.getByRole('button', { name: 'Done' }).click();
  expect((await witness.read('orders')).map((message) => message.string())).toEqual(['{"id":7}', '{"id":7}']);

  witness.connection.subscribe('price.get', {
    callback: (_, message) => void message.respond(`quote ${message.string()}`),
  });
  witness.connection.subscribe('price.silent');
  await witness.connection.flush();
  await page.getByRole('button', { name: 'Request', exact: true }).click();
  await page.getByRole('textbox', { name: 'Value' }).fill('tea');
  for (const [subject, wait, ending] of [
    ['price.get', '30 s', 'quote tea'],
    ['price.nobody', '30 s', 'No responders'],
    ['price.silent', '1 s', 'Timed out'],
  ] as const) {
    await page.getByRole('combobox', { name: 'Wait at most' }).selectOption({ label: wait });
    await page.getByRole('textbox', { name: 'Subject' }).fill(subject);
    await page.getByRole('button', { name: 'Send', exact: true }).click();
    await expect(page.getByRole('complementary', { name: 'Reply' })).toContainText(ending);
    await expectAccessible(page);
  }
});

test('a domain is named in the form, and a stream shows its replicas and a source that has stalled', async ({
  launch,
}) => {
  await using cluster = await startNatsCluster({ domain: 'hub' });
  await untilFormed(cluster);
  const { url } = cluster.servers[0]!;
  await using witness = await startNatsWitness(url);
  await witness.createStream({ name: 'orders' });
  await witness.publish([{ subject: 'orders.paid', value: '{"id":7}' }]);
  await witness.manager.streams.add({
    name: 'archive',
    sources: [{ name: 'orders' }, { name: 'refunds' }],
    num_replicas: 3,
  });
  await witness.addConsumer('archive', 'billing');

  const { page } = await launch();
  await page.getByRole('button', { name: 'Add connection' }).click();
  const form = page.getByRole('dialog');
  await form.getByLabel('Name', { exact: true }).fill('Central');
  await form.getByLabel('Broker URL').fill(url);
  await form.getByText('Cluster', { exact: true }).click();
  await form.getByLabel('Domain', { exact: true }).fill('hub');
  await expect(form.getByLabel('Broker URL')).toHaveValue(`${url}?domain=hub`);
  await form.getByRole('button', { name: 'Test' }).click();
  await expect(form).toContainText('2 found in the domain hub');
  await expectAccessible(page);
  await form.getByRole('button', { name: 'Save' }).click();

  await page.getByRole('treeitem', { name: 'archive' }).click();
  const settings = page.getByRole('region', { name: 'Settings' });
  await expect(settings).toContainText('orders: up to date');
  await expect(settings).toContainText(/Domain\s*hub.*Leader\s*n\d.*in sync.*in sync/);
  await expect(settings).toContainText('refunds: stalled');
  await expect(page.getByText('The stream gets nothing from refunds').first()).toBeVisible();
  await expectAccessible(page);
});
