import { mkdirSync } from 'node:fs';
import { loadReleasedStore } from '../fixtures/format-4/load.ts';
import { billingBacklog, PASSWORD } from '../fixtures/format-4/shop.ts';
import { expectAccessible } from './accessibility.ts';
import { openTab } from './app.ts';
import { expect, test } from './fixtures.ts';

test("a restore asks whose an earlier version's position is, and goes on once it is told", async ({
  launch,
}, testInfo) => {
  const home = testInfo.outputPath('home');
  mkdirSync(home);
  await using released = await loadReleasedStore(home);
  process.env.NATS_PASSWORD = PASSWORD;
  const { page } = await launch(['-c', 'a', 'orders'], { home });
  await openTab(page, 'Consumers');
  await page.getByRole('row', { name: /^billing/ }).click();
  await page.getByRole('button', { name: 'Restore…' }).click();
  const dialog = page.getByRole('dialog');
  await expect(dialog).toContainText('through "a". Weir cannot tell whether that is this cluster.');
  await expect(dialog.getByRole('button', { name: 'Restore', exact: true })).toBeDisabled();
  await expectAccessible(page);

  await dialog.getByRole('button', { name: 'It is this cluster' }).click();
  await dialog.getByRole('button', { name: 'Restore', exact: true }).click();
  await dialog.getByRole('button', { name: 'Done' }).click();
  expect(await billingBacklog(released.witnesses.a)).toBe(10);
});

test('Activity says which record it leaves out, and takes the answer', async ({ launch }, testInfo) => {
  const home = testInfo.outputPath('home');
  mkdirSync(home);
  await using _released = await loadReleasedStore(home);
  process.env.NATS_PASSWORD = PASSWORD;
  const { page } = await launch(['-c', 'b'], { home });
  await page.getByRole('button', { name: 'Activity', exact: true }).click();
  const question = page.getByRole('status').filter({ hasText: 'Left out' });
  await expect(question).toContainText('Weir cannot tell whether that is this cluster.');
  await expectAccessible(page);
  const record = /old-\d+/.exec(await question.innerText())![0];
  await question.getByRole('button', { name: 'It is another cluster' }).click();
  await expect(question.filter({ hasText: record })).toBeHidden();
});
