import type { Locator, Page } from '@playwright/test';
import { sharedKafka } from '../servers/kafka.ts';
import { linesForeignToKafka } from '../support/foreign-words.ts';
import { produceStamped } from '../support/kafka-records.ts';
import { freshName, rejectAll } from '../witnesses/kafka.ts';
import { expectAccessible } from './accessibility.ts';
import { allowWrites, enter, exportLines, findQueue, openTab, rowsOf } from './app.ts';
import { expect } from './fixtures.ts';
import { test } from './kafka-fixture.ts';
import { scrollThrough, seqOf } from './lists.ts';

const button = (within: Page | Locator, name: string) => within.getByRole('button', { name, exact: true });

/** Over all that is shown or announced, tooltips included. */
async function expectKafkaWords(page: Page) {
  await expect(page.locator('.state.loading')).toHaveCount(0);
  const text = await page.evaluate(() => {
    const labels = ['aria-label', 'title', 'placeholder'].flatMap((name) =>
      [...document.querySelectorAll(`[${name}]`)].map((element) => element.getAttribute(name)),
    );
    return [document.body.innerText, ...labels].join('\n');
  });
  expect(linesForeignToKafka(text)).toEqual([]);
}

function orders(count: number) {
  const start = Date.now() - 60_000;
  return Array.from({ length: count }, (_, seq) => ({
    key: `k${seq % 10}`,
    value: `{"seq":${seq}}`,
    timestamp: start + seq,
  }));
}

test('a Kafka connection asks for its own fields, and its topic is browsed once through', async ({ launch, kafka }) => {
  const topic = await kafka.createTopic({ name: freshName('orders'), partitions: 3 });
  await kafka.produce({ topic, messages: orders(300), settings: { 'compression.type': 'lz4' } });
  await kafka.produce({
    topic,
    messages: [{ value: 'never committed' }],
    transaction: { id: freshName(), end: 'abort' },
  });
  // Other specs make topics and groups on the same server meanwhile.
  const traces = async () =>
    Object.entries(await kafka.inventory()).filter((entry) => new RegExp(`${topic}|weir`).test(JSON.stringify(entry)));
  const weir = await launch();
  const { page } = weir;
  await button(page, 'Add connection').click();
  const form = page.getByRole('dialog');
  await form.getByLabel('Broker URL').fill(sharedKafka().url);
  await expect(form.getByLabel('Schema registry URL')).toBeVisible();
  await expect(form.getByLabel('Admin URL')).toHaveCount(0);
  await button(form, 'Test').click();
  await expect(form.getByRole('listitem', { name: 'Reach every broker: passed' })).toBeVisible();
  await button(form, 'Save').click();

  await page.getByPlaceholder(/^Filter/).fill(topic);
  await page.getByRole('treeitem', { name: topic }).click();
  await page.getByRole('button', { name: /^Partition 1,/ }).click();
  await expect(page.getByRole('complementary', { name: 'Inspector' })).toContainText(/Leader\s*broker 1.*at most \d+/);
  await openTab(page, 'Messages');
  expect((await scrollThrough(page, 300)).map(seqOf)).toEqual(Array.from({ length: 300 }, (_, index) => 299 - index));
  await enter(page, 'Jump to', `${topic}-1@3`);
  await expect(page.getByRole('row', { selected: true })).toContainText('1/3');
  await page.getByLabel('Uncommitted').check();
  await expect(rowsOf(page).filter({ hasText: 'never committed' })).toContainText('aborted');
  const exported = await exportLines(weir, 'JSON Lines');
  expect(exported.filter((line) => line.includes('"state":"aborted"'))).toHaveLength(1);

  await openTab(page, 'Keys');
  await rowsOf(page, 'Keys').filter({ hasText: 'k3' }).click();
  const key = page.getByRole('complementary', { name: 'Key' });
  await key.getByRole('button', { name: /^Read only partition/ }).click();
  await expect(key).toContainText(/Only partition \d of 3 was read.*30 versions, from 1 of 3/);
  await expectAccessible(page);
  await button(key, 'Read the rest').click();
  await expect(key).toContainText('30 versions, from 3 of 3');
  expect(await traces()).toEqual([[topic, 'topic']]);
});

test('a record without a timestamp shows no time, in the list and in its detail', async ({ launch, kafka }) => {
  const topic = await kafka.createTopic();
  await produceStamped(topic, [Date.now(), -1]);
  const { page } = await launch(['-c', sharedKafka().url, topic]);
  await openTab(page, 'Messages');
  await rowsOf(page).filter({ hasText: 'No time' }).click();
  await expect(page.getByRole('complementary', { name: 'Message' })).toContainText(/Published.*No time/);
});

test("every screen of a topic has Kafka's words, and a group is reset after a preview", async ({ launch, kafka }) => {
  const [topic, group] = [await kafka.createTopic(), freshName('billing')];
  await kafka.produce({ topic, messages: orders(30) });
  await kafka.commit(group, topic, { 0: 20 });
  const { page } = await launch(['-c', sharedKafka().url, topic]);
  await allowWrites(page);
  await page.getByRole('button', { name: /^Partition 0,/ }).click();
  for (const tab of await page.getByRole('tab').all()) {
    await tab.click();
    await expect(tab).toHaveAttribute('aria-selected', 'true');
    await expect(page.getByRole('tabpanel')).not.toBeEmpty();
    await expectKafkaWords(page);
  }
  await openTab(page, 'Partitions');
  for (const opener of [/^Change$/, /^Go to a topic/, /^Shortcuts$/]) {
    const opened = page.locator('dialog[open], .popover');
    await page.getByRole('button', { name: opener }).click();
    await expect(opened).toBeVisible();
    await expectKafkaWords(page);
    await page.keyboard.press('Escape');
    await expect(opened).toHaveCount(0);
  }
  await openTab(page, 'Consumers');
  await rowsOf(page, 'Consumer groups').filter({ hasText: group }).click();
  await expect(rowsOf(page, 'Consumer groups')).toContainText('10 messages');
  await button(page, 'Reset…').click();
  const dialog = page.getByRole('dialog');
  await dialog.getByRole('textbox', { name: 'A time or message' }).fill('0/5');
  await expect(dialog.getByRole('table', { name: 'Preview' }).getByRole('cell')).toHaveText([
    '0',
    '10',
    '25',
    '0',
    '15',
  ]);
  await expectKafkaWords(page);
  expect(await kafka.committed(group, topic)).toEqual({ 0: 20 });
  await button(dialog, 'Reset').click();
  await expect.poll(() => kafka.committed(group, topic)).toEqual({ 0: 5 });
  expect(await kafka.join({ topic, group, type: 'consumer', count: 1 })).toEqual(['{"seq":5}']);
  await kafka.leave(group);
});

test("a share group's dead letters are replayed from their originals, each to its partition", async ({
  launch,
  kafka,
}) => {
  const topic = await kafka.createTopic({ name: freshName('payments'), partitions: 2 });
  await kafka.produce({ topic, messages: orders(2).map((order, partition) => ({ ...order, partition })) });
  const queue = await rejectAll(kafka, topic, freshName('billing'));
  const { page } = await launch(['-c', sharedKafka().url]);
  await allowWrites(page);
  const row = await findQueue(page, queue);
  await expect(row).toContainText('Kafka share group');
  await row.click();
  await expect(rowsOf(page, 'Letters').filter({ hasText: '{"seq":1}' })).toBeVisible();
  await button(page, 'Replay 2 letters…').click();
  const dialog = page.getByRole('dialog');
  await expect(dialog).toContainText(`Replay 2 letters to ${topic}`);
  await expectKafkaWords(page);
  await button(dialog, 'Replay').click();
  await expect(dialog).toContainText('Sent 2 letters');
  expect((await kafka.read(topic)).map(({ partition, value }) => [partition, String(value)])).toEqual(
    [0, 0, 1, 1].map((seq) => [seq, `{"seq":${seq}}`]),
  );
});

test('a queue whose letters a transaction holds back says so, in the inbox and in its own view', async ({
  launch,
  kafka,
}) => {
  const source = await kafka.createTopic({ name: freshName('orders') });
  const topic = await kafka.createTopic({ name: `${source}.DLT` });
  const id = freshName();
  await kafka.produce({ topic, messages: orders(12) });
  await kafka.produce({ topic, messages: orders(3), transaction: { id, end: 'open' } });
  const { page } = await launch(['-c', sharedKafka().url]);
  const row = await findQueue(page, topic);
  await expect(row).toContainText('≥ 12');
  await row.click();
  await expect(page.getByText('12 of 12 letters that were read')).toBeVisible();
  await expect(page.getByText('Held back.')).toBeVisible();
  await kafka.endTransaction(id, 'commit');
});
