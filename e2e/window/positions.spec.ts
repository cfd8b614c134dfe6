import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createTopic as createOfKind } from '../support/pulsar-topics.ts';
import { expectAccessible } from './accessibility.ts';
import { allowWrites, answerFileDialog, at, enter, openTab, rowsOf, segment } from './app.ts';
import { expect, test } from './fixtures.ts';
import { numbered } from './lists.ts';
import { createTopic } from './topics.ts';

const order = (key: string, status: string) => ({ key, value: `{"id":9007199254740993,"status":"${status}"}` });

test('the Keys tab shows heads across a split, a history with its changes, and the busiest keys', async ({
  launch,
  namespace,
  witness,
}) => {
  const topic = await createTopic(namespace, 'orders');
  await witness.produce({
    topic: topic.name,
    messages: [order('ann', 'placed'), order('bob', 'placed'), order('cy', 'placed')],
  });
  await topic.change('split/0');
  await witness.produce({
    topic: topic.name,
    messages: [order('ann', 'paid'), order('ann', 'shipped'), { key: 'bob', value: null }],
  });
  const weir = await launch(at(topic.name));
  const { page } = weir;
  await openTab(page, 'Keys');
  const keys = rowsOf(page, 'Keys');
  await expect(keys).toHaveText([/^ann3.*9007199254740993,"status":"shipped"/, /^cy1/]);

  await keys.first().click();
  await expect(rowsOf(page, 'History')).toHaveCount(3);
  const difference = page.getByRole('grid', { name: 'Difference' });
  await expect(difference.locator('.removed')).toHaveText(/"status": "paid"/);
  await expect(difference.locator('.added')).toHaveText(/"status": "shipped"/);
  await expectAccessible(page);
  const firstWritten = await rowsOf(page, 'History').last().getByRole('gridcell').nth(1).innerText();
  await page.getByRole('button', { name: 'Close the key' }).click();

  await page.getByRole('button', { name: 'Show them' }).click();
  await expect(keys).toHaveText([/^bob2.*deleted.*brings it back/]);
  await page.getByRole('combobox', { name: 'Show' }).selectOption('live');
  await enter(page, 'As of', firstWritten);
  await expect(keys).toHaveText([/^ann1.*placed/]);

  await page.getByRole('button', { name: 'Follow' }).click();
  await witness.produce({ topic: topic.name, messages: [order('dee', 'placed')] });
  await expect(keys).toHaveText([/^ann/, /^cy/, /^dee/]);
  await page.getByRole('textbox', { name: 'Filter keys' }).fill('PLACED');
  await page.getByRole('columnheader', { name: 'Key' }).getByRole('button').click();
  await expect(keys).toHaveText([/^dee/, /^cy/]);
  const file = join(weir.home, 'heads.jsonl');
  await answerFileDialog(weir, file);
  await page.getByRole('button', { name: 'Export keys' }).click();
  await page.getByRole('button', { name: 'Export…' }).click();
  await expect(page.getByText('Wrote 2 messages')).toBeVisible();
  expect(await readFile(file, 'utf8')).toMatch(/^\{.*"dee".*"versions":1.*\n\{.*"cy".*\n$/);
  await page.getByRole('button', { name: 'Done' }).click();

  await page.getByRole('radiogroup', { name: 'View' }).getByText('Busiest').click();
  await expect(page.getByRole('table', { name: 'Busiest keys' }).getByRole('row').nth(1)).toHaveText('ann342.9%');
  await page.getByRole('spinbutton', { name: 'Workers' }).fill('100');
  await page.getByRole('textbox', { name: 'Key to route' }).fill('order-42');
  await expect(page.getByRole('region', { name: 'Worker simulation' })).toContainText(/worker 97.*beyond3 workers/);
  await expectAccessible(page);
});

test('a consumer is found by name, drawn on the graph, followed to its messages, reset and restored', async ({
  launch,
  namespace,
  witness,
}) => {
  const topic = await createTopic(namespace, 'payments');
  const subscription = `audit-${namespace.slice(-8)}`;
  await topic.subscribe(subscription);
  for (const [first, count] of [
    [0, 4],
    [4, 6],
  ] as const)
    await witness.produce({ topic: topic.name, messages: numbered(first, count) });
  await witness.take({ topic: topic.name, subscription, count: 4, name: 'pod-1', stay: true });
  const { checkpoint } = await witness.resume({ topic: topic.name, count: 7 });
  await topic.change('split/0');
  await witness.produce({ topic: topic.name, messages: [{ key: 'a', value: 'late' }] });
  const { page } = await launch(at(topic.name));
  await expect(segment(page, 0)).toBeVisible();
  await allowWrites(page);
  await page.keyboard.press('Control+K');
  await page.getByRole('combobox', { name: 'Command palette' }).fill(subscription);
  await page.getByRole('option', { name: /^Consumer.*audit/ }).click({ timeout: 90_000 });

  const detail = page.getByRole('complementary', { name: 'Subscription' });
  await expect(detail).toContainText(/STREAM.*Oldest waiting\d+ (s|min) old.*pod-1127\.0\.0\.1:\d+segment 0/);
  await expect(segment(page, 0)).toHaveAccessibleName(/6 entries behind, at 0\//);
  await expect(segment(page, 1)).toHaveAccessibleName(/1 entry waiting for 0/);
  await expectAccessible(page);
  await page.getByRole('button', { name: 'Show next messages' }).click();
  await expect(rowsOf(page).and(page.locator('[aria-selected=true]'))).toContainText('{"seq":4}');
  await expect(page.getByRole('button', { name: 'Copy as Checkpoint' })).toBeVisible();

  await openTab(page, 'Consumers');
  await page.getByRole('textbox', { name: 'Checkpoint or MessageId' }).fill(checkpoint);
  await expect(segment(page, 0)).toHaveAccessibleName(/3 entries behind, after 0\//);
  await rowsOf(page, 'Subscriptions').click();
  await witness.leave();

  const dialog = page.getByRole('dialog');
  for (const [verb, outcome] of [
    ['Reset', /caught up/],
    ['Restore', /7 entries/],
  ] as const) {
    await detail.getByRole('button', { name: `${verb}…` }).click();
    if (verb === 'Reset') await dialog.getByText('Latest', { exact: true }).click();
    await expect(dialog.getByRole('table', { name: 'Preview' }).getByRole('row').nth(1)).toHaveText(
      verb === 'Reset' ? '06060' : '00606',
    );
    await expectAccessible(page);
    await dialog.getByRole('button', { name: verb, exact: true }).click();
    await expect(dialog).toContainText('which agrees with the preview');
    await dialog.getByRole('button', { name: 'Done' }).click();
    await expect(rowsOf(page, 'Subscriptions')).toHaveText(outcome);
  }

  await page.getByRole('navigation', { name: 'Connection' }).getByRole('button', { name: 'Consumers' }).click();
  await page.getByRole('textbox', { name: 'Filter consumers' }).fill(subscription);
  await expect(rowsOf(page, 'Consumers')).toHaveText([/payments.*7 entries/], { timeout: 90_000 });
  await expectAccessible(page);
});

test('an open transaction is listed, its messages are labelled, and it is aborted', async ({
  launch,
  namespace,
  witness,
}) => {
  const topic = await createOfKind(namespace, 'plain', { name: 'ledger' });
  for (const transaction of ['commit', 'abort', 'open'] as const)
    await witness.produce({ topic, messages: [{ value: 'x' }], transaction });
  await witness.produce({ topic, messages: [{ value: 'x' }] });
  const { page } = await launch(at(topic));
  await allowWrites(page);
  await openTab(page, 'Transactions');
  const open = page.getByRole('table', { name: 'Open transactions' });
  await expect(open).toContainText(/ledger02 entries.*10 min/);
  await expect(page.getByRole('table', { name: 'Coordinators' })).toContainText('Ready');
  await expectAccessible(page);
  await open.getByRole('button', { name: 'Messages' }).click();
  await expect(rowsOf(page)).toHaveText([/heldx$/, /openx$/, /abortedx$/, /committedx$/]);

  await openTab(page, 'Transactions');
  await open.getByRole('button', { name: 'Abort…' }).click();
  await expectAccessible(page);
  await page.getByRole('dialog').getByRole('button', { name: 'Abort', exact: true }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Done' }).click();
  await expect(page.getByText('None is open')).toBeVisible();
  await expect(witness.endTransactions('commit')).rejects.toThrow(/Transaction/);
});
