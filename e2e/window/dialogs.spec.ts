import { join } from 'node:path';
import { DiscardPolicy } from '@nats-io/jetstream';
import type { Page } from '@playwright/test';
import { startNats } from '../servers/nats.ts';
import { startNatsWitness } from '../witnesses/nats.ts';
import { expectAccessible } from './accessibility.ts';
import { allowWrites, answerFileDialog, at, enter, openTab, rowsOf } from './app.ts';
import { expect, test } from './fixtures.ts';
import { expectInView, SMALL_WINDOW } from './in-view.ts';
import { createTopic } from './topics.ts';

async function change(page: Page, name: string): Promise<void> {
  await page.getByRole('button', { name: 'Change', exact: true }).click();
  await page.getByRole('menuitem', { name }).click();
}

test('each kind of dialog keeps its refusal, warnings and result in view, and typed work survives a detour', async ({
  launch,
}) => {
  await using server = await startNats();
  await using witness = await startNatsWitness(server.url);
  await witness.createStream({ name: 'orders', max_msgs: 2, discard: DiscardPolicy.New });
  await witness.addConsumer('orders', 'billing');
  await witness.publish([1, 2].map((id) => ({ subject: 'orders.paid', value: `{"id":${id}}` })));
  const weir = await launch(['-c', server.url, 'orders']);
  const { page } = weir;
  await page.setViewportSize(SMALL_WINDOW);
  const dialog = page.getByRole('dialog');
  const foot = dialog.locator('footer');
  const button = (name: string) => dialog.getByRole('button', { name, exact: true });
  const field = (name: string) => page.getByRole('textbox', { name, exact: true });

  await test.step('a refusal, under a form that is taller than the window', async () => {
    await change(page, 'Produce…');
    await field('Subject').fill('orders.paid');
    await field('Value').fill('{"id":3}');
    for (let header = 1; header <= 6; header++) {
      await button('Add a header').click();
      await field(`Header ${header} name`).fill(`trace-${header}`);
    }
    await expectInView(dialog, /You can preview this change/);
  });

  await test.step("a connection's test, on a detour that leads back to the message", async () => {
    await button('Edit the connection').click();
    await dialog.getByLabel('Read-only').uncheck();
    await dialog.locator('summary').filter({ hasText: 'TLS' }).click();
    await button('Test').click();
    await expectInView(dialog, 'List streams');
    await button('Save').click();
    await expect(field('Value')).toHaveValue('{"id":3}');
  });

  await test.step('a send that fails', async () => {
    await button('Send').click();
    await expectInView(dialog, /maximum messages/);
    await expect(foot.locator('.primary')).toHaveCount(0);
    await expect(foot.getByRole('alert')).toHaveText('Failed. NATS refused: maximum messages exceeded.');
    await expectAccessible(page);
    await foot.getByRole('button', { name: 'Close' }).click();
  });

  await test.step('a message is kept until it has been sent', async () => {
    await witness.manager.streams.update('orders', { max_msgs: -1 });
    await change(page, 'Produce…');
    await expect(field('Header 6 name')).toHaveValue('trace-6');
    await expect(button('Start again')).toBeVisible();
    await button('Send').click();
    await expectInView(dialog, /Sent 1 message/);
    await button('Done').click();
    await change(page, 'Produce…');
    await expect(field('Value')).toHaveValue('');
    await button('Cancel').click();
  });

  await test.step('an export, whose result belongs to its format', async () => {
    await openTab(page, 'Search');
    await enter(page, 'Text', 'id');
    await expect(rowsOf(page, 'Matches')).toHaveCount(3);
    await answerFileDialog(weir, join(weir.home, 'orders.jsonl'));
    await page.getByRole('button', { name: 'Export', exact: true }).click();
    await button('Export…').click();
    await expectInView(dialog, /Wrote 3 messages/);
    await dialog.getByRole('radio', { name: 'CSV' }).check();
    await expect(dialog).not.toContainText('Wrote');
    await button('Cancel').click();
  });

  await test.step('a replay', async () => {
    await page.getByRole('button', { name: 'Replay…' }).click();
    await expect(button('Replay')).toBeEnabled();
    await expectInView(dialog, 'Cancel');
    await button('Replay').click();
    await expectInView(dialog, /Sent 3/);
    await button('Done').click();
  });
});

test('warnings leave room for the plan and its typed confirmation, however many there are', async ({
  launch,
  namespace,
}) => {
  const topic = await createTopic(namespace, 'orders');
  await topic.subscribe('billing');
  const { page } = await launch(at(topic.name));
  await page.setViewportSize(SMALL_WINDOW);
  await allowWrites(page);
  await change(page, 'Delete the topic…');
  const dialog = page.getByRole('dialog');
  await expectInView(dialog, /to confirm/);
  const warnings = dialog.getByRole('list', { name: 'Warnings' });
  await warnings.evaluate((list) => {
    for (let copy = 0; copy < 40; copy++) list.append(list.firstElementChild!.cloneNode(true));
  });
  await expectInView(dialog, /to confirm/);
  await expect(dialog.getByRole('region', { name: 'Plan' })).toBeInViewport();
  await warnings.getByRole('listitem').last().scrollIntoViewIfNeeded();
  await expect(warnings.getByRole('listitem').last()).toBeInViewport();
  await expectAccessible(page);
});
