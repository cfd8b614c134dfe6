import { expectAccessible } from './accessibility.ts';
import { at, enter, openTab, rowsOf } from './app.ts';
import { expect, test } from './fixtures.ts';
import { drawnRows, numbered, scrollThrough, seqOf } from './lists.ts';
import { createTopic } from './topics.ts';

test('paging runs both ways past the rows that the window holds, without a gap or a repeat', async ({
  launch,
  namespace,
  witness,
}) => {
  const { name: topic } = await createTopic(namespace, 'long');
  await witness.produce({ topic, messages: numbered(0, 2500, 1), batching: { maxMessages: 33 } });
  const { page } = await launch(at(topic));
  await openTab(page, 'Messages');
  const oldestFirst = Array.from({ length: 2500 }, (_, seq) => seq);
  expect((await scrollThrough(page, 2500)).map(seqOf)).toEqual(oldestFirst.toReversed());
  await expect(page.getByText('1,900 messages loaded. Scroll for newer ones.')).toBeVisible();
  expect((await scrollThrough(page, 2500, 'up')).map(seqOf)).toEqual(oldestFirst);
  await page.getByRole('radio', { name: 'Oldest first' }).check();
  await expect(rowsOf(page).first()).toContainText('{"seq":0}');
  expect((await scrollThrough(page, 500)).map(seqOf).slice(0, 500)).toEqual(oldestFirst.slice(0, 500));
});

test('a time shown at UTC+05:30, a position and a Java id each jump to their record', async ({
  launch,
  namespace,
  witness,
}) => {
  const { name: topic } = await createTopic(namespace, 'jumps');
  await witness.produce({ topic, messages: numbered(0, 300, 1) });
  const [id = ''] = await witness.produce({ topic, messages: numbered(300, 1, 1) });
  await witness.produce({ topic, messages: numbered(301, 300, 1) });
  const published = (await witness.read({ topic, count: 601 }))[300]?.publishTime ?? NaN;
  const { page } = await launch(at(topic));
  await openTab(page, 'Messages');
  await page.getByRole('button', { name: 'Time zone: UTC' }).click();
  await page.getByRole('combobox', { name: 'Time zone' }).fill('kolkata');
  await expectAccessible(page);
  await page.keyboard.press('Enter');

  const selected = page.getByRole('row', { selected: true });
  const landsOnIt = async (place: string) => {
    await enter(page, 'Jump to', place);
    await expect(selected).toContainText('{"seq":300}');
    await expect(selected).toBeInViewport();
    const rows = await drawnRows(page);
    expect(rows.map(seqOf)).toEqual(rows.map((_, index) => seqOf(rows[0]!) - index));
    await page.getByRole('button', { name: 'Reload messages' }).click();
    await expect(rowsOf(page).first()).toContainText('{"seq":600}');
    return rows.find((row) => seqOf(row) === 300)!;
  };
  const { time, position } = await landsOnIt(id);
  expect(time).toBe(new Date(published + 5.5 * 3600_000).toISOString().slice(0, -1).replace('T', ' '));
  await landsOnIt(time);
  await landsOnIt(position);

  await enter(page, 'Jump to', 'last tuesday');
  await expect(page.getByRole('alert')).toContainText('last tuesday');
  await expect(rowsOf(page).first()).toContainText('{"seq":600}');
});

test('the tail follows a split, holds still while paused, and resumes with what it missed', async ({
  launch,
  namespace,
  witness,
}) => {
  const topic = await createTopic(namespace, 'live');
  const write = (first: number) => witness.produce({ topic: topic.name, messages: numbered(first, 3, 1) });
  const shown = async () => (await drawnRows(page)).map(seqOf);
  const { page } = await launch(at(topic.name));
  await openTab(page, 'Messages');
  await expect(page.getByRole('heading', { name: 'No messages' })).toBeVisible();
  await page.getByRole('button', { name: 'Live tail' }).click();
  await write(0);
  await topic.change('split/0');
  await write(3);
  await expect.poll(shown).toEqual([5, 4, 3, 2, 1, 0]);

  await page.getByRole('button', { name: 'Pause' }).click();
  await write(6);
  await topic.change('split/1');
  await expect(page.getByText('layout, epoch 2')).toBeVisible();
  expect(await shown()).toEqual([5, 4, 3, 2, 1, 0]);
  await page.getByRole('button', { name: 'Resume' }).click();
  await expect.poll(shown).toEqual([8, 7, 6, 5, 4, 3, 2, 1, 0]);
  await expectAccessible(page);
});
