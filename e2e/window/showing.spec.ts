import type { Page } from '@playwright/test';
import { PulsarClient } from '../../electron/pulsar-client/index.ts';
import { sharedPulsar } from '../servers/pulsar.ts';
import { at, openTab, rowsOf } from './app.ts';
import { expect, test } from './fixtures.ts';
import { drawnRows } from './lists.ts';
import { createTopic } from './topics.ts';

async function showOldestFirst(page: Page, count: number) {
  await openTab(page, 'Messages');
  await page.getByRole('radio', { name: 'Oldest first' }).check();
  await expect(page.getByText(`${count} messages loaded. That is all of them.`)).toBeVisible();
  return page.getByRole('complementary', { name: 'Message' });
}

test('digits, null, empty, bytes and markup are shown and copied exactly as stored', async ({
  launch,
  namespace,
  witness,
}) => {
  const topic = `persistent://${namespace}/exact`;
  const json = '{ "id":9007199254740993,"n":1.0}';
  await witness.produce({
    topic,
    messages: [
      { key: 'json', value: json, properties: { h: '1', x: '' }, eventTime: 1_000_000_000_123 },
      { key: null, value: null },
      { key: '', value: '' },
      { key: 'null', value: 'null' },
      { key: new Uint8Array([0xff, 0xfe]), value: new Uint8Array([0xff, 0xfe, 0x41]) },
      { key: '=1+1', value: '<b>bold</b>\u001b[31m\u202e\n' },
    ],
  });
  const { app, page } = await launch(at(topic));
  const detail = await showOldestFirst(page, 6);
  await expect
    .poll(async () => (await drawnRows(page)).map(({ key, value }) => [key, value]))
    .toEqual([
      ['json', json],
      ['(null)', '(null)'],
      ['(empty)', '(empty)'],
      ['null', 'null'],
      ['hex ff fe', 'hex ff fe 41'],
      ['=1+1', '<b>bold</b>\\x1b[31m\\u{202e}\\n'],
    ]);

  await rowsOf(page).first().click();
  expect(await detail.locator('pre').textContent()).toBe('{\n  "id": 9007199254740993,\n  "n": 1.0\n}');
  await expect(detail).toContainText('2001-09-09 01:46:40.123');
  await expect(detail.getByRole('region', { name: 'Headers' }).getByRole('definition')).toHaveText(['1', '(empty)']);
  await detail.getByRole('button', { name: 'Copy the value' }).click();
  await expect.poll(() => app.evaluate(({ clipboard }) => clipboard.readText())).toBe(json);
  await detail.getByRole('radio', { name: 'Text' }).check();
  expect(await detail.locator('pre').textContent()).toBe(json);

  await rowsOf(page).nth(4).click();
  await expect(detail.getByRole('grid', { name: 'Bytes' }).getByRole('gridcell')).toHaveText(['ff fe 41', '··A']);
});

test('each codec, each message of a batch and a chunked giant get their own row', async ({
  launch,
  namespace,
  witness,
}) => {
  const topic = `persistent://${namespace}/packed`;
  const codecs = ['LZ4', 'ZLIB', 'ZSTD', 'SNAPPY'] as const;
  const batchOf = (codec: string) =>
    ['a', 'b', 'c'].map((name) => ({ key: `${codec}-${name}`, value: name.repeat(5000) }));
  for (const compression of codecs)
    await witness.produce({ topic, compression, batching: { maxMessages: 3 }, messages: batchOf(compression) });
  const giant = `[${'1234567,'.repeat(1_000_000)}0]`;
  await witness.produce({ topic, chunking: true, messages: [{ key: 'giant', value: giant }] });

  const { page } = await launch(at(topic));
  const detail = await showOldestFirst(page, 13);
  await expect
    .poll(async () => (await drawnRows(page)).map(({ key, value }) => [key, value.slice(0, 3)]))
    .toEqual([...codecs.flatMap(batchOf).map(({ key, value }) => [key, value.slice(0, 3)]), ['giant', '[12']]);
  await rowsOf(page).nth(7).click();
  await expect(detail.locator('pre')).toHaveText('b'.repeat(5000));
  await expect(detail).toContainText(/zstd/i);
  await rowsOf(page).last().click();
  await detail.getByRole('button', { name: 'Load the value (8 MB)' }).click();
  await expect(detail).toContainText('The first 10,000 of 8,000,003 characters');
});

test('names with a colon, a plus and a percent sign each open their own topic', async ({
  launch,
  namespace,
  witness,
}) => {
  const names = ['a:b', 'a+b', 'a%20b'];
  for (const name of names)
    await witness.produce({ topic: `persistent://${namespace}/${name}`, messages: [{ value: `in ${name}` }] });
  await createTopic(namespace, 'start');
  const { page } = await launch(at(`topic://${namespace}/start`));
  await openTab(page, 'Messages');
  await page.getByRole('textbox', { name: 'Filter topics' }).fill(namespace);
  for (const name of names) {
    await page.getByRole('treeitem').getByText(name, { exact: true }).click();
    await expect(rowsOf(page)).toContainText([`in ${name}`]);
  }
});

// Java's client keeps properties in a map, so only our own producer can repeat a name.
test('a repeated header is shown each time, in the stored order', async ({ launch, namespace }) => {
  const topic = `persistent://${namespace}/repeated`;
  const client = new PulsarClient(sharedPulsar());
  const producer = await client.createProducer({ topic, createIfMissing: true });
  await producer.send({
    value: 'v',
    properties: [
      ['h', '1'],
      ['x', '2'],
      ['h', '3'],
    ],
  });
  await client.close();
  const { page } = await launch(at(topic));
  await openTab(page, 'Messages');
  await rowsOf(page).first().click();
  const headers = page.getByRole('region', { name: 'Headers' });
  await expect(headers.getByRole('term')).toHaveText(['h', 'x', 'h']);
  await expect(headers.getByRole('definition')).toHaveText(['1', '2', '3']);
});
