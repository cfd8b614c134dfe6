import type { Page } from '@playwright/test';
import { rest } from '../servers/pulsar.ts';
import { expectAccessible } from './accessibility.ts';
import { at, enter, exportLines, openTab, rowsOf } from './app.ts';
import { expect, test } from './fixtures.ts';
import { numbered } from './lists.ts';
import { createTopic } from './topics.ts';

const statusOf = (page: Page) => page.getByRole('status', { name: 'Search status' });
const field = (page: Page, name: string) => page.getByRole('textbox', { name, exact: true });

async function filterBy(page: Page, expression: string) {
  await field(page, 'Filter').fill(expression);
  await page.getByRole('button', { name: 'Search', exact: true }).click();
}

test('a stopped search says what it covered, continues to the same matches, and exports them', async ({
  launch,
  namespace,
  witness,
}) => {
  const topic = await createTopic(namespace, 'orders');
  await witness.generate({ topic: topic.name, count: 10_000, needleEvery: 100 });
  await topic.change('split/0');
  await witness.generate({ topic: topic.name, count: 10_000, firstSeq: 10_000, needleEvery: 100 });
  const weir = await launch(at(topic.name));
  const { page } = weir;
  await page.getByRole('button', { name: /^Connection:/ }).click();
  await page.getByRole('menuitem', { name: 'Edit connection…' }).click();
  await page.getByRole('dialog').getByText('Limits', { exact: true }).click();
  await enter(page, 'Read rate cap', '2000');
  await expect(page.getByRole('dialog')).toHaveCount(0);

  await openTab(page, 'Search');
  await enter(page, 'Text', 'needle');
  await expect(rowsOf(page, 'Matches').first()).toContainText('needle');
  await page.getByRole('button', { name: 'Stop' }).click();
  await expect(statusOf(page)).toContainText(/Stopped.*covered/);
  await page.getByRole('button', { name: 'Coverage' }).click();
  await expect(page.getByRole('dialog', { name: 'Coverage' }).getByRole('rowheader')).toHaveCount(3);
  await expectAccessible(page);
  await page.keyboard.press('Escape');
  const covered = Number(/(\d+) match/.exec((await statusOf(page).textContent()) ?? '')?.[1]);
  expect(covered).toBeLessThan(200);
  expect(await exportLines(weir, 'JSON Lines')).toHaveLength(covered);

  await page.getByRole('button', { name: 'Continue' }).click();
  await expect(statusOf(page)).toHaveText('Complete200 matches in 20,000 messages', { timeout: 60_000 });
  const sequences = (await exportLines(weir, 'JSON Lines')).map((line) => Number(/seq\\":(\d+)/.exec(line)?.[1]));
  expect(sequences.toSorted((a, b) => a - b)).toEqual(Array.from({ length: 200 }, (_, index) => index * 100 + 99));
});

test('the editor completes and checks a filter, which is exact, counts its errors, fills columns and can be saved', async ({
  launch,
  namespace,
  witness,
}) => {
  const { name: topic } = await createTopic(namespace, 'ids');
  const messages = [
    { key: 'a', value: '{"identifier":9007199254740993,"status":"paid"}', properties: { source: 'web' } },
    { key: 'b', value: '{"identifier":9007199254740992,"status":"open"}', properties: { source: 'till' } },
    { key: '=1+1', value: '{"status":"open"}' },
  ];
  await witness.produce({ topic, messages });
  const weir = await launch(at(topic));
  const { page } = weir;
  await openTab(page, 'Search');
  const editor = field(page, 'Filter');
  await editor.pressSequentially('value.ide');
  // After a keystroke the old list stays for a moment, and ignores clicks.
  const completions = page.locator('.cm-tooltip-autocomplete:not(.cm-tooltip-autocomplete-disabled)');
  await completions.getByRole('option', { name: 'value.identifier' }).click();
  await editor.pressSequentially(' == ');
  await expect(page.getByRole('alert')).toBeVisible();
  await editor.pressSequentially('9007199254740993');
  await expect(page.getByRole('alert')).toBeHidden();
  await editor.press('Enter');
  // The third message lacks the field, so the filter could not judge it.
  await expect(statusOf(page)).toHaveText('Incomplete1 match in 3 messages');
  await expect(rowsOf(page, 'Matches')).toContainText(['9007199254740993']);

  await filterBy(page, 'value.identifier > 0');
  await page.getByRole('button', { name: 'Show them' }).click();
  await rowsOf(page, 'Problems').click();
  await expect(page.getByRole('complementary', { name: 'Message' })).toContainText(/filter failed.*identifier/);
  await expectAccessible(page);

  await page.getByRole('button', { name: 'Add a column' }).click();
  await page.getByRole('option', { name: 'value.status' }).click();
  await expect(page.getByRole('columnheader', { name: 'value.status' })).toBeVisible();
  await enter(page, 'Header', 'source=till');
  await expect(rowsOf(page, 'Matches').getByRole('gridcell').nth(3)).toHaveText('open');

  await page.keyboard.press('ControlOrMeta+s');
  await field(page, 'Name').waitFor();
  await expectAccessible(page);
  await enter(page, 'Name', 'From the till');
  await expect(page.getByRole('dialog')).toHaveCount(0);
  await field(page, 'Header').fill('');
  await filterBy(page, '');
  await expect(statusOf(page)).toContainText('Complete3 matches');
  const csv = await exportLines(weir, 'CSV');
  expect(csv).toHaveLength(4);
  expect(csv.join()).toContain('9007199254740993');
  expect(csv.join()).not.toMatch(/,"?=1\+1/);

  await page.getByRole('button', { name: 'Saved searches' }).click();
  await expectAccessible(page);
  await page.getByRole('row', { name: 'From the till' }).click();
  await expect(statusOf(page)).toContainText('Complete1 match');
  await expect(editor).toHaveText('value.identifier > 0');
});

test('a search spans topics, narrows by its histogram, and can follow new messages', async ({
  launch,
  namespace,
  witness,
}) => {
  const { name: early } = await createTopic(namespace, 'early');
  await witness.produce({ topic: early, messages: numbered(0, 20) });
  const { name: late } = await createTopic(namespace, 'late');
  const weir = await launch(at(early));
  const { page } = weir;
  await openTab(page, 'Search');
  await witness.produce({ topic: late, messages: numbered(20, 5) });
  await expect(page.getByRole('treeitem', { name: 'late' })).toBeVisible();
  await page.getByRole('button', { name: 'Add a topic' }).click();
  await page.getByRole('combobox', { name: 'Add a topic' }).fill(late);
  await expectAccessible(page);
  await page.keyboard.press('Enter');
  await enter(page, 'Text', 'seq');
  await expect(statusOf(page)).toContainText('Complete25 matches');
  await expectAccessible(page);

  const plot = (await page.getByRole('img', { name: 'Matches over time' }).boundingBox())!;
  await page.mouse.click(plot.x + 1, plot.y + 10);
  await expect(field(page, 'From')).toHaveValue('');
  await page.mouse.move(plot.x + plot.width / 2, plot.y + 10);
  await page.mouse.down();
  await page.mouse.move(plot.x + plot.width + 10, plot.y + 10, { steps: 3 });
  await page.mouse.up();
  await expect(statusOf(page)).toContainText('Complete5 matches');
  await expect(field(page, 'From')).toHaveValue(/^\d{4}-/);
  await page.getByRole('button', { name: 'Earlier range' }).click();
  await expect(statusOf(page)).toContainText('Complete25 matches');
  await expect(field(page, 'From')).toHaveValue('');

  await page.getByRole('radio', { name: 'Live' }).check();
  await enter(page, 'Key', 'k3');
  await expect(statusOf(page)).toContainText('0 matches');
  await witness.produce({ topic: late, messages: numbered(30, 10) });
  await expect(rowsOf(page, 'Matches')).toContainText(['{"seq":33}']);

  await openTab(page, 'Messages');
  await enter(page, 'Key', 'k3');
  await expect(rowsOf(page)).toHaveCount(2);
  expect(await exportLines(weir, 'JSON Lines')).toEqual([
    expect.stringContaining(':3}'),
    expect.stringContaining(':13}'),
  ]);
});

test('a result taller than an element can be is reached to its last row', async ({ launch, namespace, witness }) => {
  const topic = `persistent://${namespace}/many`;
  await witness.generate({ topic, count: 250_000, compression: 'ZSTD' });
  const { page } = await launch(at(topic));
  await openTab(page, 'Search');
  await page.getByRole('radio', { name: 'Oldest first' }).check();
  await enter(page, 'Text', '');
  await expect(statusOf(page)).toContainText('Complete250,000 matches', { timeout: 90_000 });
  const grid = page.getByRole('grid', { name: 'Matches' });
  await grid.evaluate((element) => element.scrollTo(0, element.scrollHeight));
  await expect(rowsOf(page, 'Matches').filter({ hasText: '"seq":249999,' })).toBeInViewport({ ratio: 0.9 });
  await grid.press('Home');
  await grid.press('ArrowDown');
  await expect(grid.getByRole('row', { selected: true })).toContainText('"seq":1,');
  expect(await rowsOf(page, 'Matches').count()).toBeLessThan(60);
});

test('a search that could split a segment slows down, says so, and can be run at full speed', async ({
  launch,
  namespace,
  witness,
}) => {
  const topic = await createTopic(namespace, 'busy');
  await witness.generate({ topic: topic.name, count: 20_000, needleEvery: 1000 });
  const policy = { enabled: true, maxSegments: 2, splitMsgRateOutThreshold: 100, mergeMsgRateOutThreshold: 10 };
  await rest('POST', `/admin/v2/scalable/${namespace}/busy/autoScalePolicy`, policy);
  const { page } = await launch(at(topic.name));
  await openTab(page, 'Search');
  await enter(page, 'Text', 'needle');
  await expect(page.getByText('could make the broker split it')).toBeVisible();
  await page.getByRole('button', { name: 'Search again at full speed' }).click();
  await expect(statusOf(page)).toHaveText('Complete20 matches in 20,000 messages');
});
