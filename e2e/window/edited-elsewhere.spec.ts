import { startNats } from '../servers/nats.ts';
import { startNatsWitness } from '../witnesses/nats.ts';
import { openTab, rowsOf, runCommand } from './app.ts';
import { expect, test } from './fixtures.ts';

test('the window follows what happens elsewhere to its connection and its topic', async ({ launch }) => {
  await using old = await startNats();
  await using moved = await startNats();
  await using oldWitness = await startNatsWitness(old.url);
  await using witness = await startNatsWitness(moved.url);
  for (const [each, value] of [
    [oldWitness, 'on the old server'],
    [witness, 'on the new server'],
  ] as const) {
    await each.createStream({ name: 'orders' });
    await each.publish([{ subject: 'orders.paid', value }]);
  }
  const { page, home } = await launch();
  const weir = (...args: string[]) => runCommand(home, 'connection', ...args);

  await weir('add', 'shop', old.url, '--allow-writes');
  await page.getByRole('button', { name: /^shop/ }).click();
  await page.getByRole('treeitem', { name: 'orders' }).click();
  await openTab(page, 'Messages');
  await expect(rowsOf(page)).toHaveText([/on the old server/]);
  await page.getByRole('button', { name: /^Connection:/ }).click();
  await page.getByText('Edit connection…').click();
  const form = page.getByRole('dialog', { name: 'Edit shop' });
  await form.getByLabel('Label').fill('typed');

  await weir('edit', 'shop', '--url', moved.url, '--read-only');
  await expect(page.locator('.top-bar')).toContainText('Read-only');
  await form.getByRole('button', { name: 'Save' }).click();
  await expect(form.getByRole('alert')).toContainText('Its URL and read-only setting changed');
  await expect(form.getByLabel('Label')).toHaveValue('typed');
  await expect(form.getByLabel('Broker URL')).toHaveValue(moved.url);
  await form.getByRole('button', { name: 'Save' }).click();
  await expect(form).toBeHidden();
  const { stdout } = await weir('list', '--json');
  expect(JSON.parse(stdout)).toMatchObject({ url: moved.url, readOnly: true, label: 'typed' });
  await expect(rowsOf(page)).toHaveText([/on the new server/]);
  // The figures show that the topic is being watched.
  await expect(page.locator('.topic-figures')).toContainText('stored');

  await witness.manager.streams.delete('orders');
  await witness.createStream({ name: 'orders' });
  await witness.publish([{ subject: 'orders.paid', value: 'in the new stream' }]);
  // The watch may look between the deletion and the creation, so its words can be those for either.
  const failed = page.getByRole('alert').filter({ hasText: 'Weir cannot follow this stream' });
  await failed.getByRole('button', { name: 'Try again' }).click();
  await expect(rowsOf(page)).toHaveText([/in the new stream/]);

  await weir('edit', 'shop', '--url', old.url);
  await expect(rowsOf(page)).toHaveText([/on the old server/]);
  await expect(page.getByText('was edited elsewhere. Its URL changed')).toBeVisible();
  await weir('remove', 'shop');
  await expect(page.getByText('"shop" was removed or renamed elsewhere')).toBeVisible();
  await expect(page.getByText('No connections yet')).toBeVisible();
});
