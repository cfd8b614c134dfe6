import { sharedKafka } from '../servers/kafka.ts';
import { expectAccessible } from './accessibility.ts';
import { allowWrites, chooseZone, enter, openTab, rowsOf } from './app.ts';
import { expect } from './fixtures.ts';
import { test } from './kafka-fixture.ts';
import { stamped } from './lists.ts';

const MINUTE = 60_000;
/** 40 messages, a minute apart, from three hours ago. */
const start = Math.floor(Date.now() / MINUTE) * MINUTE - 180 * MINUTE;
const wall = (seq: number, aheadMinutes = 0) =>
  new Date(start + (seq + aheadMinutes) * MINUTE).toISOString().slice(0, 19).replace('T', ' ');

test('a place field says how it reads its text, asks where two readings hold, and keeps its instant', async ({
  launch,
  kafka,
}) => {
  const topic = await kafka.createTopic({ partitions: 11 });
  await kafka.produce({ topic, messages: stamped(start, MINUTE, 0, 40).map((one) => ({ ...one, partition: 10 })) });
  const { page } = await launch(['-c', sharedKafka().url, topic]);
  const field = (name: string) => page.getByRole('textbox', { name, exact: true });
  const selected = page.getByRole('row', { selected: true });
  await openTab(page, 'Messages');

  await field('Jump to').fill(wall(7).slice(11));
  await expect(field('Jump to')).toHaveAccessibleDescription(new RegExp(`^${wall(7)} UTC, (today|yesterday)$`));
  await field('Jump to').press('Enter');
  await expect(selected).toContainText('{"seq":7}');
  await enter(page, 'Jump to', String(start + 12 * MINUTE));
  await expect(selected).toContainText('{"seq":12}');
  await expect(field('Jump to')).toHaveAccessibleDescription(`${wall(12)} UTC`);

  const listTop = async () => (await page.getByRole('grid', { name: 'Messages' }).boundingBox())!.y;
  const topBefore = await listTop();
  await field('Jump to').fill('10:30');
  await expect(field('Jump to')).toHaveAccessibleDescription(/Which do you mean\?.*10:30:00 UTC.*The message 10\/30/);
  expect(await listTop()).toBeLessThanOrEqual(topBefore);
  await expectAccessible(page);
  await page.getByRole('button', { name: 'The message 10/30' }).click();
  await expect(selected).toContainText('{"seq":30}');

  await openTab(page, 'Search');
  await field('From').fill(wall(10));
  await enter(page, 'To', wall(14).slice(11));
  await expect(rowsOf(page, 'Matches')).toHaveCount(5);
  await openTab(page, 'Messages');
  await chooseZone(page, 'tokyo');
  await openTab(page, 'Search');
  await expect(field('From')).toHaveValue(`${wall(10, 540)}.000`);
  await expect(field('To')).toHaveValue(`${wall(14, 540)}.000`);
  await expect(field('To')).toHaveAccessibleDescription(`${wall(14, 540)} Asia/Tokyo`);
  await enter(page, 'Filter', 'value.seq != 12 ');
  await expect(rowsOf(page, 'Matches')).toHaveText([14, 13, 11, 10].map((seq) => new RegExp(`"seq":${seq}`)));
  await expectAccessible(page);
});

test('a reset names its reading in the plan, and a rate or a count is never changed unasked', async ({
  launch,
  kafka,
}) => {
  const topic = await kafka.createTopic();
  const group = `${topic}-group`;
  await kafka.produce({ topic, messages: stamped(start, MINUTE, 0, 40) });
  await kafka.commit(group, topic, { 0: 40 });
  const { page } = await launch(['-c', sharedKafka().url, topic]);
  const dialog = page.getByRole('dialog');
  const button = (name: string) => page.getByRole('button', { name, exact: true });
  await allowWrites(page);
  await chooseZone(page, 'tokyo');
  await openTab(page, 'Consumers');
  await page.getByRole('row', { name: group }).click();
  await button('Reset…').click();
  await dialog.getByRole('textbox', { name: /^A time/ }).fill(wall(25, 540).slice(11));
  await expect(dialog).toContainText(`read as ${wall(25, 540)} Asia/Tokyo`);
  await expectAccessible(page);
  await button('Reset').click();
  await button('Done').click();
  expect(await kafka.committed(group, topic)).toEqual({ 0: 25 });

  await openTab(page, 'Search');
  await button('Search').click();
  await button('Replay…').click();
  await dialog.getByLabel('Target', { exact: true }).fill(await kafka.createTopic());
  const rate = dialog.getByLabel('Messages a second');
  await rate.pressSequentially('0.5');
  await expect(dialog).toContainText('at most 0.5 a second');
  await rate.fill('0,5');
  await expect(dialog).toContainText('Give a number above zero');
  await expect(button('Replay')).toBeDisabled();
  await expectAccessible(page);
  await button('Cancel').click();

  await openTab(page, 'Keys');
  await page.getByRole('radio', { name: 'Busiest' }).check();
  await page.getByLabel('Workers', { exact: true }).fill('2.5');
  await expect(page.getByText('Give whole numbers')).toBeVisible();
  await expect(page.getByText('Idle workers')).toHaveCount(0);
});
