import { sharedKafka } from '../servers/kafka.ts';
import { expectAccessible } from './accessibility.ts';
import { openTab, rowsOf } from './app.ts';
import { expect } from './fixtures.ts';
import { test } from './kafka-fixture.ts';
import { drawnRows, scrollThrough, seqOf, stamped } from './lists.ts';

const countingDown = (from: number, count: number) => Array.from({ length: count }, (_, index) => from - index);

test('what 40 s at 10 a second bring to a paused tail is all there in order, and a gap row opens', async ({
  launch,
  kafka,
}) => {
  const topic = await kafka.createTopic({ partitions: 3 });
  const start = Date.now() - 1_000_000;
  const write = (first: number, count: number) => kafka.produce({ topic, messages: stamped(start, 100, first, count) });
  const { page } = await launch(['-c', sharedKafka().url, topic]);
  const press = (name: string) => page.getByRole('button', { name, exact: true }).click();
  await openTab(page, 'Messages');
  await press('Live tail');
  await write(0, 1);
  await expect(rowsOf(page)).toHaveCount(1);
  await press('Pause');
  await write(1, 400);
  await press('Resume');
  await expect(page.getByText('401 messages loaded. Following new ones.')).toBeVisible();
  expect((await scrollThrough(page, 401)).map(seqOf)).toEqual(countingDown(400, 401));

  // One partition alone, so that the rows that the tail keeps are the newest.
  await press('Pause');
  const flood = stamped(start, 100, 401, 6000).map((message) => ({ ...message, partition: 1 }));
  await kafka.produce({ topic, messages: flood });
  await press('Resume');
  const grid = page.getByRole('grid', { name: 'Messages' });
  await expect(page.getByText(/[\d,]+ messages came too fast and are not shown/)).toBeVisible();
  await grid.evaluate((element) => (element.scrollTop = 0));
  await expect(rowsOf(page).first()).toContainText('{"seq":6400}');
  const gap = rowsOf(page).filter({ hasText: 'came too fast to show' }).first();
  await expect
    .poll(async () => (await gap.isVisible()) || grid.evaluate((element) => void (element.scrollTop += 400)), {
      intervals: [0],
    })
    .toBe(true);
  await gap.scrollIntoViewIfNeeded();
  await expectAccessible(page);
  await gap.click();
  await expect(page.getByText('came too fast')).toHaveCount(0);
  const top = seqOf((await drawnRows(page))[0]!);
  expect((await scrollThrough(page, 400)).map(seqOf).slice(0, 400)).toEqual(countingDown(top, 400));
});
