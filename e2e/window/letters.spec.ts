import type { Locator, Page } from '@playwright/test';
import { REPLAY_HEADER } from '../../shared/model/dead-letter.ts';
import { deadLetter, namespaceWithoutRetention } from '../support/dead-letters.ts';
import { createTopic } from '../support/pulsar-topics.ts';
import { expectAccessible } from './accessibility.ts';
import { at, enter, openTab, rowsOf } from './app.ts';
import { expect, test } from './fixtures.ts';

const button = (within: Page | Locator, name: string | RegExp) => within.getByRole('button', { name, exact: true });

test('from the inbox to a confirmed replay: protect, understand, edit one, try one, send the rest, tidy up', async ({
  launch,
  witness,
}) => {
  const namespace = await namespaceWithoutRetention();
  const source = await createTopic(namespace, 'scalable', { name: 'orders' });
  const messages = Array.from({ length: 300 }, (_, id) => ({
    key: `order-${id === 299 ? 0 : id}`,
    value: JSON.stringify({ id, country: id % 5 === 0 ? 'BR' : 'PT', tier: id % 3 === 0 ? 'gold' : 'plain' }),
  }));
  await witness.produce({ topic: source, messages });
  await deadLetter(witness, { topic: source, on: 'BR' });
  const { page } = await launch(at());
  const dialog = page.getByRole('dialog');
  const plan = page.getByRole('region', { name: 'Plan' });
  const letters = rowsOf(page, 'Letters');
  const filter = (where: string) => enter(page, 'Filter', where);
  const finish = async (verb: string, outcome: string, next = 'Done') => {
    await button(dialog, verb).click();
    await expect(dialog).toContainText(outcome);
    await button(dialog, next).click();
  };

  await page.getByRole('button', { name: /^Connection:/ }).click();
  await page.getByRole('menuitem', { name: 'Edit connection…' }).click();
  await page.getByLabel('Read-only').uncheck();
  await button(page, 'Save').click();
  await button(page.getByRole('navigation'), 'Dead letters').click();
  await page.getByLabel('Namespace', { exact: true }).selectOption(namespace);
  await expect(rowsOf(page, 'Queues')).toHaveText([/orders-DLQ.*orders.*Pulsar V5.*60.*60.*at risk/]);
  await expectAccessible(page);
  await rowsOf(page, 'Queues').click();

  await expect(button(page, /^value.country == "BR"/)).toContainText('100% of letters, 0% of others');
  await expectAccessible(page);
  await button(page, 'Keep them…').click();
  await expectAccessible(page);
  await finish('Create the subscription', 'now holds the letters');
  await expect(button(page, 'Keep them…')).toBeHidden();

  await filter('value.id < 20');
  await letters.filter({ hasText: '"id":5,' }).click();
  await expect(page.getByRole('complementary', { name: 'Message' })).toContainText('billing');
  await button(page, 'Edit and replay…').click();
  await dialog.getByRole('textbox', { name: 'Value' }).fill('{"id":5,"country":"PT","tier":"plain"}');
  await expect(plan.getByRole('group', { name: 'Before and after' })).toContainText(
    /−\s+"country": "BR",\+\s+"country": "PT"/,
  );
  await expectAccessible(page);
  await finish('Replay', 'Sent 1 letter.');
  await expect(letters.filter({ hasText: '"id":5,' })).toContainText('replayed');

  await filter('');
  await expect(page.getByText('60 of 60 letters')).toBeVisible();
  await page.getByLabel('Group by', { exact: true }).selectOption('Field');
  await enter(page, 'Field to group by', 'value.tier');
  await button(page, /^gold/).click();
  await button(page, 'Replay 20 letters…').click();
  await expect(plan).toContainText('1 letter whose key has had a newer message');
  await dialog.getByLabel('Add a step').selectOption('Set field');
  await dialog.getByLabel('Step 1', { exact: true }).fill('value.country');
  await dialog.getByLabel('Step 1 value').fill('"ES"');
  await expect(plan).toContainText('"country": "ES"');
  await dialog.getByLabel('Leave out letters').check();
  await dialog.getByLabel('Try one first').check();
  await expectAccessible(page);
  await finish('Replay', 'Sent 1 letter, and skipped 1.', 'Plan the rest');
  await expect(plan).toContainText('Replay 18 letters to orders');
  await finish('Replay', 'Sent 18 letters, and skipped 2.');
  await expect(page.getByText('20 of 60 letters, 1 not replayed')).toBeVisible();

  await letters.filter({ hasText: '"id":15,' }).click();
  await button(page, /^orders 0\//).click();
  await expect(rowsOf(page).filter({ hasText: '"id":15,"country":"BR"' })).toBeVisible();

  await openTab(page, 'Search');
  await enter(page, 'Key', 'order-1');
  await button(page, 'Replay…').click();
  await finish('Replay', 'Sent 1 message.');

  const copies = (await witness.read({ topic: source, count: 321 })).filter(
    ({ properties }) => REPLAY_HEADER in properties,
  );
  const mended = Array.from({ length: 19 }, (_, index) => `{"id":${15 * (index + 1)},"country":"ES","tier":"gold"}`);
  const expected = [...mended, '{"id":5,"country":"PT","tier":"plain"}', messages[1]!.value];
  expect(copies.map(({ text }) => String(text)).toSorted()).toEqual(expected.toSorted());

  await button(page.getByRole('navigation'), 'Dead letters').click();
  await page.getByLabel('Namespace', { exact: true }).selectOption(namespace);
  await rowsOf(page, 'Queues').click();
  await button(page, 'Acknowledge…').click();
  await expect(dialog).toContainText('40 letters never replayed will be left as they are');
  await expectAccessible(page);
  await finish('Acknowledge', 'Acknowledged 20 letters.');
  await filter('value.id == 10');
  await expect(letters).toHaveCount(1);
  await button(page, 'Discard…').click();
  await expect(plan).toContainText('Discard 1 letter of orders-DLQ');
  await expectAccessible(page);
  await expect(button(dialog, 'Discard')).toBeDisabled();
  await dialog.getByLabel('Topic name, to confirm').fill('orders-DLQ');
  await finish('Discard', 'Discarded 1 letter.');
  await expect(letters).toContainText('discarded');

  await button(page.getByRole('navigation'), 'Dead letters').click();
  await page.getByLabel('Namespace', { exact: true }).selectOption(namespace);
  await button(page, 'Mark a topic…').click();
  await dialog.getByRole('textbox', { name: 'Topic' }).fill(source);
  await expectAccessible(page);
  await button(dialog, 'Mark').click();
  await expect(rowsOf(page, 'Queues')).toHaveCount(2);
});
