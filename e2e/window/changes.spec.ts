import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Locator, Page } from '@playwright/test';
import { brokerInventory, rest } from '../servers/pulsar.ts';
import { createTopic as createOfKind, routeOf } from '../support/pulsar-topics.ts';
import { expectAccessible } from './accessibility.ts';
import { answerFileDialog, at, openTab, rowsOf, segment } from './app.ts';
import { expect, test } from './fixtures.ts';
import { createTopic } from './topics.ts';

const button = (within: Page | Locator, name: string) => within.getByRole('button', { name, exact: true });
const field = (page: Page, name: string) => page.getByRole('dialog').getByRole('textbox', { name, exact: true });
const planOf = (page: Page) => page.getByRole('region', { name: 'Plan' });

async function change(page: Page, item: string) {
  await button(page, 'Change').click();
  await page.getByRole('menuitem', { name: item }).click();
}

async function allowWrites(page: Page) {
  await page.getByRole('button', { name: /^Connection:/ }).click();
  await page.getByRole('menuitem', { name: 'Edit connection…' }).click();
  await field(page, 'Name').fill('shop-eu');
  await field(page, 'Label').fill('production');
  await page.getByLabel('Colour').selectOption('red');
  await page.getByLabel('Read-only').uncheck();
  await button(page, 'Save').click();
  await expect(page.getByRole('button', { name: 'Connection: shop-eu' })).toContainText('production');
}

test('a layout change is previewed on the graph, refused while read-only, and then made and recorded', async ({
  launch,
  namespace,
  witness,
}) => {
  const topic = await createTopic(namespace, 'orders');
  const messages = ['hello', 'hello', 'hello', 'key'].map((key) => ({ key, value: 'v' }));
  await witness.produce({ topic: topic.name, messages });
  const { page } = await launch(at(topic.name));
  const panel = page.getByRole('complementary', { name: 'Layout change' });
  const begin = async (id: number, verb: string) => {
    await segment(page, id).click();
    await button(page, `${verb}…`).click();
  };

  await begin(0, 'Split');
  await expect(segment(page, 1)).toHaveAccessibleName(/proposed, 0000 to 7fff, from 0, 75% of traffic/);
  await expect(segment(page, 2)).toHaveAccessibleName(/25% of traffic/);
  await expect(panel).toContainText('is read-only');
  await expect(button(panel, 'Split')).toBeDisabled();
  await expectAccessible(page);
  await page.keyboard.press('Escape');
  await expect(segment(page, 1)).toHaveCount(0);

  await allowWrites(page);
  await button(page, 'Split…').click();
  await button(panel, 'Split').click();
  await expect(segment(page, 2)).toHaveAccessibleName(/active/);
  await begin(2, 'Rebucket');
  await panel.getByLabel('Buckets').fill('5');
  await expect(planOf(page)).toContainText('5 buckets');
  await button(panel, 'Rebucket').click();
  await expect(segment(page, 3)).toHaveAccessibleName(/active/);
  await button(page, 'Merge…').click();
  await expect(segment(page, 4)).toHaveAccessibleName(/proposed, 0000 to ffff, from 1 and 3/);
  await expect(segment(page, 4)).toBeInViewport({ ratio: 0.95 });
  await button(panel, 'Merge').click();
  await expect(segment(page, 4)).toHaveAccessibleName(/active/);

  await change(page, 'Edit the auto-scale policy…');
  await field(page, 'Most segments').fill('8');
  await expect(planOf(page)).toContainText('64 segments → 8 segments');
  await expectAccessible(page);
  await button(page, 'Save').click();
  await expect(page.getByRole('dialog')).toHaveCount(0);
  expect(await rest('GET', `${routeOf(topic.name)}/autoScalePolicy`)).toMatchObject({ maxSegments: 8 });

  await button(page, 'Activity').click();
  const log = page.getByRole('listbox', { name: 'Audit log' }).getByRole('option');
  await expect(log).toHaveText([/doneChange the auto-scale/, /doneMerge/, /doneRebucket/, /doneSplit segment 0/]);
  await log.last().click();
  await expect(page.getByRole('complementary', { name: 'Audit entry' })).toContainText('75% of traffic');
  await expectAccessible(page);
});

test('a topic is created, subscribed to, compacted, migrated and deleted', async ({ launch, namespace }) => {
  const { page } = await launch(at(await createOfKind(namespace, 'plain', { name: 'first' })));
  const inventory = () => brokerInventory(namespace);
  const confirmWith = async (verb: string) => {
    await field(page, 'Topic name, to confirm').fill('invoice');
    await expect(button(page, verb)).toBeDisabled();
    await expectAccessible(page);
    await field(page, 'Topic name, to confirm').fill('invoices');
    await button(page, verb).click();
    await expect(page.getByRole('dialog')).toHaveCount(0);
  };
  await allowWrites(page);
  await button(page, 'Change').waitFor();
  await button(page, 'Create a topic').click();
  await field(page, 'Name').fill('first');
  await expect(page.getByRole('dialog').getByRole('alert')).toContainText('exists already');
  await field(page, 'Name').fill('invoices');
  await page.getByRole('radio', { name: 'Partitioned' }).check();
  await field(page, 'Partitions').fill('2');
  await expect(planOf(page)).toContainText(/Partitions\s*2/);
  await expectAccessible(page);
  await button(page, 'Create').click();
  await expect(page.getByRole('heading', { name: 'invoices', level: 1 })).toBeVisible();

  await openTab(page, 'Details');
  await expect(page.getByRole('row', { name: /Retention/ })).toContainText('Up to 2 hours');
  await expectAccessible(page);
  await button(page, 'Create…').click();
  await field(page, 'Name').fill('ledger');
  await expectAccessible(page);
  await button(page, 'Create').click();
  await button(page, 'Delete ledger').waitFor();
  expect(JSON.stringify(await inventory())).toContain('ledger');
  await button(page, 'Delete ledger').click();
  await confirmWith('Delete');
  expect(JSON.stringify(await inventory())).not.toContain('ledger');

  await change(page, 'Compact now…');
  await button(page, 'Compact').click();
  await expectAccessible(page);
  await button(page, 'Done').click();
  await change(page, 'Migrate to a scalable topic…');
  await confirmWith('Migrate');
  await expect(segment(page, 3)).toHaveAccessibleName(/active/);
  await change(page, 'Delete the topic…');
  await confirmWith('Delete');
  expect(Object.keys(await inventory())).toEqual([`persistent://${namespace}/first`]);
});

test('a message is produced from the editor, as an edited copy and from a file', async ({
  launch,
  namespace,
  witness,
}) => {
  const { name: topic } = await createTopic(namespace, 'payments');
  const fields = [
    { name: 'id', type: 'long' },
    { name: 'status', type: 'string' },
  ];
  const schema = { type: 'AVRO', definition: { type: 'record', name: 'Payment', fields } } as const;
  await witness.produce({ topic, schema, messages: [{ key: 'p1', data: { id: 9007199254740993n, status: 'paid' } }] });
  const weir = await launch(at(topic));
  const { page } = weir;
  const send = async (note: string) => {
    await button(page, 'Send').click();
    await expect(page.getByRole('dialog')).toContainText(note);
    await button(page, 'Done').click();
  };
  await allowWrites(page);

  await change(page, 'Produce…');
  await field(page, 'Key').fill('p1');
  await field(page, 'Value').fill('{"id": "7", "status": "paid"}');
  await expect(page.getByRole('dialog').getByRole('alert')).toContainText('value.id must be an integer');
  await expect(button(page, 'Send')).toBeDisabled();
  await field(page, 'Value').fill('{"id": 9007199254740993, "status": "paid"}');
  await button(page, 'Add a header').click();
  await field(page, 'Header 1 name').fill('trace');
  await field(page, 'Header 1 value').fill('t43');
  const eventTime = field(page, 'Event time (UTC)');
  await eventTime.fill('2026');
  await expect(eventTime).toHaveAccessibleDescription('"2026" is not a time.');
  await expect(button(page, 'Send')).toBeDisabled();
  await eventTime.fill('1773439500');
  await expect(eventTime).toHaveAccessibleDescription('2026-03-13 22:05:00 UTC, seconds since 1970');
  await expectAccessible(page);
  await send('Sent 1 message.');

  await openTab(page, 'Messages');
  await rowsOf(page).first().click();
  await expect(page.getByRole('complementary', { name: 'Message' })).toContainText('2026-03-13 22:05:00.000');
  await button(page, 'Produce a copy…').click();
  await expect(planOf(page)).toContainText('9007199254740993');
  await page.getByRole('radio', { name: 'Edited copy' }).check();
  await field(page, 'Value').fill((await field(page, 'Value').inputValue()).replace('paid', 'void'));
  await send('Sent 1 message.');

  const file = join(weir.home, 'payments.jsonl');
  const line = '{"key":{"text":"p1"},"decodedValue":{"id":1,"status":"new"}}\r\n';
  await writeFile(file, `${line}${line.replace('"new"', '5')}`);
  await answerFileDialog(weir, file);
  await change(page, 'Produce…');
  await page.getByRole('radio', { name: 'From a file' }).check();
  // Only the file that the system's dialog returns is read, whatever was typed.
  await field(page, 'File').fill(join(weir.home, 'typed.jsonl'));
  await expect(page.getByRole('dialog')).toContainText('Press Enter to confirm this file');
  await field(page, 'File').press('Enter');
  await expect(field(page, 'File')).toHaveValue(file);
  await expect(page.getByRole('dialog').getByRole('alert')).toContainText('payments.jsonl, line 2');
  await expectAccessible(page);
  await writeFile(file, line.repeat(2));
  await button(page, 'Plan again').click();
  await page.getByLabel('As one transaction').check();
  await expect(page.getByRole('dialog')).toContainText(/Produce 2 messages.*Sent as\s*one transaction/);
  await writeFile(file, line.repeat(3));
  await button(page, 'Choose…').click();
  await expect(page.getByRole('dialog')).toContainText('Produce 3 messages');
  await writeFile(file, line.repeat(4));
  await send('Sent 3 messages.');

  await writeFile(file, 'id;status\r\n9007199254740993;007\r\n');
  await change(page, 'Produce…');
  await page.getByRole('radio', { name: 'From a file' }).check();
  await button(page, 'Choose…').click();
  await expect(page.getByRole('dialog').getByRole('alert')).toContainText('The file looks like CSV');
  await page.getByLabel('Format').selectOption('CSV');
  await field(page, 'Key field').fill('id');
  await expect(page.getByRole('dialog')).toContainText('CSV of 2 columns between semicolons, with the key from id');
  await expectAccessible(page);
  await send('Sent 1 message.');

  const [original, typed, copy, ...fromFile] = await witness.read({ topic, count: 7 });
  expect(fromFile.pop()).toMatchObject({ key: '9007199254740993', schemaVersion: 0 });
  expect(typed).toMatchObject({ key: 'p1', value: original?.value, properties: { trace: 't43' }, schemaVersion: 0 });
  expect(copy?.value?.toString('latin1')).toBe(original?.value?.toString('latin1').replace('paid', 'void'));
  expect([copy?.properties, fromFile.length]).toEqual([{ trace: 't43' }, 3]);
});
