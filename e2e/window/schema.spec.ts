import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expectAccessible } from './accessibility.ts';
import { allowWrites, answerFileDialog, at, enter, openTab, rowsOf } from './app.ts';
import { expect, test } from './fixtures.ts';

const AMOUNT = { name: 'amount', type: ['null', { type: 'bytes', logicalType: 'decimal', precision: 9, scale: 2 }] };
const paymentOf = (...fields: object[]) =>
  ({ type: 'AVRO', definition: { type: 'record', name: 'Payment', fields } }) as const;

test('each message is decoded by its own schema version, a bad one keeps its bytes, and versions are compared', async ({
  launch,
  namespace,
  witness,
}) => {
  const topic = `persistent://${namespace}/payments`;
  await witness.produce({
    topic,
    schema: paymentOf(AMOUNT),
    messages: [{ data: { amount: '-12.30' } }, { value: new Uint8Array([0xff]) }],
  });
  const schema = paymentOf(AMOUNT, { name: 'currency', type: 'string', default: 'EUR' });
  await witness.produce({ topic, schema, messages: [{ data: { amount: null, currency: 'INR' } }] });

  const { page } = await launch(at(topic));
  await openTab(page, 'Messages');
  await expect(rowsOf(page)).toContainText([
    '{"amount":null,"currency":"INR"}',
    /undecodable.*ff/,
    '{"amount":"-12.30"}',
  ]);
  const detail = page.getByRole('complementary', { name: 'Message' });
  await rowsOf(page).nth(1).click();
  await expect(detail.getByRole('alert')).toContainText('could not be decoded');
  await page.keyboard.press('ArrowDown');
  await expect(detail.locator('pre')).toContainText('"amount": "-12.30"');
  await expectAccessible(page);

  await openTab(page, 'Search');
  await page.getByRole('button', { name: 'Search', exact: true }).click();
  await expect(page.getByText('1 message could not be decoded')).toBeVisible();

  await openTab(page, 'Schema');
  const added = page.getByRole('row').filter({ has: page.getByRole('rowheader', { name: 'added' }) });
  await expect(added.filter({ hasText: 'currency' })).toHaveCount(1);
  await expectAccessible(page);
  await page.getByLabel('Version', { exact: true }).selectOption('0');
  await expect(added).toHaveCount(0);
  await expect(page.getByRole('grid', { name: 'Definition' })).not.toContainText('currency');
});

test('a topic without a schema is decoded by a chosen .proto file, Avro file or primitive', async ({
  launch,
  namespace,
  witness,
}) => {
  const topic = `persistent://${namespace}/raw`;
  await witness.produce({ topic, messages: [{ value: new Uint8Array([0x08, 0x96, 0x01]) }] });
  const weir = await launch(at(topic));
  const { page } = weir;
  const pane = page.getByRole('complementary', { name: 'Decoding' });
  const decodeBy = async (format: string, name: string, content: string) => {
    await writeFile(join(weir.home, name), content);
    await answerFileDialog(weir, join(weir.home, name));
    await pane.getByLabel('Decode the value').selectOption(format);
  };
  await openTab(page, 'Schema');
  await expect(page.getByRole('heading', { name: 'This topic has no schema' })).toBeVisible();

  await decodeBy('protobuf', 'broken.proto', 'message {');
  await expect(pane.getByRole('alert')).toContainText('broken.proto');
  const fields = [
    { name: 'a', type: 'int' },
    { name: 'b', type: 'int' },
  ];
  await decodeBy('avro', 'pair.avsc', JSON.stringify({ type: 'record', name: 'Pair', fields }));
  await expect(pane).toContainText('{"a":4,"b":75}');
  await decodeBy(
    'protobuf',
    'shop.proto',
    'syntax = "proto3"; package shop; message Count { int32 count = 1; } message Stock { int32 left = 1; }',
  );
  await pane.getByLabel('Message type of the value').selectOption('shop.Stock');
  await expect(pane).toContainText('{"left":150}');
  await expectAccessible(page);
  await openTab(page, 'Messages');
  await expect(rowsOf(page)).toContainText(['{"left":150}']);

  await openTab(page, 'Schema');
  await pane.getByLabel('Decode the value').selectOption('int64');
  await expect(pane.getByRole('region', { name: 'The newest value' })).toContainText('Not valid int64');
  await pane.getByLabel('Decode the value').selectOption('schema');
  await expect(pane.getByRole('region', { name: 'The newest value' })).toHaveText(/hex 08 96 01$/);
});

test('a search says what it could not look into, and one click takes the suggested chain', async ({
  launch,
  namespace,
  witness,
}) => {
  const topic = `persistent://${namespace}/zipped`;
  const zipped = (note: string) => gzipSync(JSON.stringify({ padding: 'needl'.repeat(20), note }));
  await witness.produce({
    topic,
    messages: ['other', 'needle'].map((note) => ({ key: note[0], value: zipped(note) })),
  });
  const { page } = await launch(at(topic));
  const status = page.getByRole('status', { name: 'Search status' });
  const search = async (where: string) => {
    await openTab(page, 'Search');
    await page.getByRole('textbox', { name: 'Filter', exact: true }).fill(where);
    await page.getByRole('button', { name: 'Search', exact: true }).click();
  };
  await search('value.note == "needle"');
  await expect(page.getByText('could not look into 2 messages with a binary or compressed key or value')).toBeVisible();
  await expect(status).toHaveText('Incomplete0 matches in 2 messages');

  await openTab(page, 'Schema');
  const pane = page.getByRole('complementary', { name: 'Decoding' });
  await expect(pane.getByRole('region', { name: 'Suggested' })).toContainText('gzip → JSON');
  await expectAccessible(page);
  await pane.getByRole('button', { name: 'Use for values' }).click();
  await expect(pane.getByRole('region', { name: 'The newest value' })).toContainText('"note":"needle"');
  await expect(pane.getByLabel('Compression of the value')).toHaveValue('gzip');
  await expect(pane.getByRole('region', { name: 'Suggested' })).toHaveCount(0);

  await search('value.note == "needle"');
  await expect(status).toHaveText('Complete1 match in 2 messages');
  await search('value.missing > 1');
  await expect(page.getByText('The filter failed on 2 messages')).toBeVisible();
  await expect(status).toHaveText('Incomplete0 matches in 2 messages');

  await openTab(page, 'Schema');
  await pane.getByLabel('Frame of the value').selectOption('glue');
  await expect(pane.getByRole('region', { name: 'The newest value' })).toContainText('its first byte is 31, not 3');
  await pane.getByLabel('Schema id of the value').fill('7');
  await page.keyboard.press('Enter');
  await expect(pane.getByRole('alert')).toContainText("not a schema id for Glue's frame");
});

test('a decoded key is typed back as it is shown, to find it and to delete it', async ({
  launch,
  namespace,
  witness,
}) => {
  const topic = `persistent://${namespace}/stock`;
  const keyOf = (number: number) => Buffer.from([0, 0, 0, 0, 0, 0, 0, number]);
  await witness.produce({ topic, messages: [42, 43, 42].map((id, index) => ({ key: keyOf(id), value: `v${index}` })) });
  const { page } = await launch(at(topic));
  await openTab(page, 'Keys');
  await enter(page, 'Filter keys', '42');
  await expect(page.getByText('could not look into 2 messages')).toBeVisible();
  await expect(page.getByRole('complementary', { name: 'Key' })).toContainText('Some keys are not decoded');
  await openTab(page, 'Messages');
  await enter(page, 'Key', '42');
  await expect(page.getByText('0 messages loaded. Incomplete.')).toBeVisible();
  await page.getByText('Choose a decoding').click();
  await page.getByLabel('Decode the key').selectOption('int64');

  await openTab(page, 'Messages');
  await enter(page, 'Key', '42');
  await expect(rowsOf(page)).toContainText([/42.*v2/, /42.*v0/]);
  await expect(rowsOf(page)).toHaveCount(2);
  await openTab(page, 'Keys');
  await enter(page, 'Filter keys', '42');
  const detail = page.getByRole('complementary', { name: 'Key' });
  await expect(detail.getByText('head', { exact: true })).toBeVisible();
  await expect(detail).toContainText('v2');

  await allowWrites(page);
  await page.getByRole('button', { name: 'Change' }).click();
  await page.getByRole('menuitem', { name: 'Produce…' }).click();
  const dialog = page.getByRole('dialog', { name: 'Produce' });
  await dialog.getByLabel('Key', { exact: true }).fill('42');
  await dialog.getByLabel('Value as').selectOption('null');
  await expect(dialog.getByRole('table', { name: 'First messages' })).toContainText('42 as (hex) 000000000000002a');
  await expectAccessible(page);
  await dialog.getByRole('button', { name: 'Send' }).click();
  expect((await witness.read({ topic, count: 4 })).at(-1)).toMatchObject({ key: keyOf(42), value: null });
});
