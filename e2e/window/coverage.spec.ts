import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Locator, Page } from '@playwright/test';
import { sharedKafka } from '../servers/kafka.ts';
import { rest } from '../servers/pulsar.ts';
import { createTopic } from '../support/pulsar-topics.ts';
import { freshName } from '../witnesses/kafka.ts';
import { expectAccessible } from './accessibility.ts';
import { answerFileDialog, at, enter, exportLines, openTab, rowsOf } from './app.ts';
import type { Weir } from './app.ts';
import { expect } from './fixtures.ts';
import { test } from './kafka-fixture.ts';
import { stamped } from './lists.ts';

const statusOf = (page: Page) => page.getByRole('status', { name: 'Search status' });
const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const hole = (page: Page, title: string) => page.getByRole('status').filter({ hasText: `${title}.` });

async function expectAbove(upper: Locator, lower: Locator): Promise<void> {
  expect((await upper.boundingBox())!.y).toBeLessThan((await lower.boundingBox())!.y);
}

async function atSmallestDesignedSize(launched: Promise<Weir>): Promise<Weir> {
  const weir = await launched;
  await weir.page.setViewportSize({ width: 1280, height: 800 });
  return weir;
}

test('every view says what a transaction holds back, and a search includes it with one click', async ({
  launch,
  kafka,
}) => {
  const topic = await kafka.createTopic();
  const weir = await atSmallestDesignedSize(launch(['-c', sharedKafka().url, topic]));
  const { page } = weir;
  await openTab(page, 'Search');
  const id = freshName();
  await kafka.produce({ topic, messages: stamped(Date.now() - 600_000, 1, 0, 3) });
  await kafka.produce({ topic, messages: [{ key: 'k1', value: 'undecided' }], transaction: { id, end: 'open' } });
  await kafka.produce({ topic, messages: [{ key: 'k2', value: 'behind it' }] });
  const held = hole(page, 'Held back');

  await enter(page, 'From', '1m');
  await expect(statusOf(page)).toContainText('Incomplete0 matches');
  await expect(held).toBeInViewport({ ratio: 1 });
  await expect(page.getByText('The whole range was read')).toHaveCount(0);
  await expectAccessible(page);
  await button(page, 'Include uncommitted').click();
  await expect(statusOf(page)).toContainText('Complete2 matches');
  await expect(rowsOf(page, 'Matches')).toHaveText([/held.*behind it/, /open.*undecided/]);
  await rowsOf(page, 'Matches').last().click();
  await expect(page.getByRole('complementary', { name: 'Message' })).toContainText(/State\s*open/);
  await expectAccessible(page);
  const exported = (await exportLines(weir, 'JSON Lines')).map((line): unknown => JSON.parse(line));
  expect(exported).toMatchObject([{ state: 'open' }, { state: 'held' }]);

  await page.keyboard.press('ControlOrMeta+s');
  await enter(page, 'Name', 'Held');
  await page.getByLabel('Uncommitted').uncheck();
  await page.getByRole('button', { name: 'Saved searches' }).click();
  await page.getByRole('row', { name: 'Held', exact: true }).click();
  await expect(page.getByLabel('Uncommitted')).toBeChecked();

  await openTab(page, 'Keys');
  await expect(page.getByText(/3 shown of 3 keys.*Incomplete\./)).toBeVisible();
  await rowsOf(page, 'Keys').filter({ hasText: 'k1' }).click();
  await expect(page.getByRole('complementary', { name: 'Key' })).toContainText(
    '1 version, and maybe more: partition 0 was not read in full.',
  );
  await expect(held).toHaveCount(1);
  await expectAbove(held, rowsOf(page, 'Keys').first());
  await expectAccessible(page);
  await page.getByRole('radio', { name: 'Busiest' }).check();
  await page.getByRole('table', { name: 'Busiest keys' }).waitFor();
  await expect(held).toBeInViewport({ ratio: 1 });
  await expectAccessible(page);

  await openTab(page, 'Messages');
  await expect(page.getByText('3 messages loaded. Incomplete.')).toBeVisible();
  await expectAbove(held, rowsOf(page).first());
  await expect(held).toBeInViewport({ ratio: 1 });
  await expectAccessible(page);
  await button(page, 'Live tail').click();
  await expect(page.getByText('3 messages loaded. Following new ones.')).toBeVisible();
  await expect(held).toBeVisible();
  await kafka.endTransaction(id, 'commit');
  await expect(rowsOf(page)).toHaveCount(5);
  await expect(held).toHaveCount(0);
});

test('an export whose matches retention has taken warns with both counts, and keeps the earlier file', async ({
  launch,
  kafka,
}) => {
  const topic = await kafka.createTopic();
  await kafka.produce({ topic, messages: stamped(Date.now() - 60_000, 1, 0, 40) });
  const weir = await atSmallestDesignedSize(launch(['-c', sharedKafka().url, topic]));
  const { page } = weir;
  const file = join(weir.home, 'matches.jsonl');
  await writeFile(file, 'the earlier export\n');
  await answerFileDialog(weir, file);
  await openTab(page, 'Search');
  await enter(page, 'Text', 'seq');
  await expect(statusOf(page)).toContainText('Complete40 matches');

  await kafka.deleteRecords(topic, 0, 40);
  await button(page, 'Export').click();
  await button(page, 'Export…').click();
  const dialog = page.getByRole('dialog', { name: 'Export messages' });
  await expect(dialog.locator('.notice.warning').first()).toContainText(/found 40 messages.*again found 0/);
  await expect(hole(page, 'Removed meanwhile')).toBeInViewport({ ratio: 1 });
  await expect(dialog.locator('.notice.good')).toHaveCount(0);
  await expectAccessible(page);
  expect(await readFile(file, 'utf8')).toBe('the earlier export\n');
});

test('a tail says what retention took during its pause', async ({ launch, kafka }) => {
  const topic = await kafka.createTopic();
  const write = (first: number, count: number) =>
    kafka.produce({ topic, messages: stamped(Date.now(), 0, first, count) });
  const { page } = await launch(['-c', sharedKafka().url, topic]);
  await openTab(page, 'Messages');
  await button(page, 'Live tail').click();
  await write(0, 1);
  await expect(rowsOf(page)).toHaveCount(1);
  await button(page, 'Pause').click();
  await write(1, 20);
  await kafka.deleteRecords(topic, 0, 19);
  await button(page, 'Resume').click();
  await expect(rowsOf(page)).toHaveCount(3);
  await write(21, 1);
  await expect(rowsOf(page)).toHaveCount(4);
  await expect(hole(page, 'Removed meanwhile')).toContainText('18');
  await expectAccessible(page);
});

test('a range of time that is too long to verify says what it assumed, and one click makes it exact', async ({
  launch,
  kafka,
}) => {
  const topic = await kafka.createTopic();
  await kafka.generate({ topic, count: 260_000, keys: 1, settings: { 'compression.type': 'lz4' } });
  await kafka.produce({
    topic,
    messages: [{ key: 'late', value: 'stamped long ago', timestamp: Date.now() - 3 * 3_600_000 }],
  });
  const { page } = await atSmallestDesignedSize(launch(['-c', sharedKafka().url, topic]));
  await openTab(page, 'Search');
  await enter(page, 'To', '2h');
  await expect(statusOf(page)).toContainText('Not verified0 matches');
  await expect(hole(page, 'Assumed')).toBeInViewport({ ratio: 1 });
  await expect(page.getByRole('button', { name: /^Coverage/ })).toContainText('1 partition not read in full');
  await expectAccessible(page);
  await button(page, 'Make it exact').click();
  await expect(statusOf(page)).toContainText('Complete1 match');
  await expect(button(page, 'Coverage')).toBeVisible();
  await expect(page.locator('.histogram')).toHaveCount(0);
  await expect(page.getByLabel('Exact times')).toBeChecked();

  await openTab(page, 'Keys');
  await enter(page, 'As of', '2h');
  await expect(page.getByText(/Not verified, as of/)).toBeVisible();
  await expectAccessible(page);
  await button(page, 'Make it exact').click();
  await expect(rowsOf(page, 'Keys')).toHaveText([/late.*stamped long ago/]);
  await expect(page.getByText(/Complete, as of/)).toBeVisible();
});

test("a look that takes a Pulsar topic's last place for a consumer says so for as long as it has it", async ({
  launch,
  namespace,
  witness,
}) => {
  await rest('POST', `/admin/v2/namespaces/${namespace}/maxConsumersPerTopic`, 1);
  const topic = await createTopic(namespace, 'plain');
  await witness.produce({ topic, messages: [{ value: 'first' }] });
  const { page } = await atSmallestDesignedSize(launch(at(topic)));
  await openTab(page, 'Messages');
  const cost = page.getByRole('complementary', { name: 'Cost to other clients' });
  await expect(cost).toContainText('takes the last place that maxConsumersPerTopic=1 allows');
  await expect(cost).toBeInViewport({ ratio: 1 });
  await expect(cost).toHaveCount(0);
  await button(page, 'Live tail').click();
  await witness.produce({ topic, messages: [{ value: 'second' }] });
  await expect(rowsOf(page)).toHaveCount(2);
  await expect(cost).toBeVisible();
  await expectAccessible(page);
  await button(page, 'Pause').click();
  await expect(cost).toHaveCount(0);
});

test('a group whose position retention has passed shows what it lost', async ({ launch, kafka }) => {
  const topic = await kafka.createTopic();
  await kafka.produce({ topic, messages: stamped(Date.now(), 0, 0, 100) });
  await kafka.commit(freshName(), topic, { 0: 10 });
  await kafka.deleteRecords(topic, 0, 100);
  const { page } = await atSmallestDesignedSize(launch(['-c', sharedKafka().url, topic]));
  await openTab(page, 'Consumers');
  await expect(page.getByText('lost 90 offsets').first()).toBeInViewport({ ratio: 1 });
  await expect(page.getByText('caught up')).toHaveCount(0);
});
