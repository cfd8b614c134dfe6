import { openTab, rowsOf, segment } from './app.ts';
import { followFindingToItsFix, recordNotifications } from './findings-tour.ts';
import { expect, test } from './fixtures.ts';

test('the sandbox starts from the first screen, opens a topic that has split and merged, mends a finding, and stops with the app', async ({
  launch,
}) => {
  test.slow();
  const { app, page } = await launch();
  await recordNotifications(app);
  await page.getByRole('button', { name: 'Start the sandbox' }).click();
  await expect(page.getByRole('region', { name: 'Sandbox' }).getByRole('status')).toBeVisible();
  await expect(segment(page, 0)).toBeVisible({ timeout: 300_000 });
  await expect(page.getByRole('button', { name: /^split \d/ }).first()).toBeVisible();
  await expect(page.getByRole('button', { name: /^merge \d/ }).first()).toBeVisible();
  await openTab(page, 'Messages');
  await expect(rowsOf(page).first()).toBeVisible();

  await page.getByRole('button', { name: /^Connection:/ }).click();
  await page.getByRole('menuitem', { name: 'Edit connection…' }).click();
  const adminUrl = await page.getByLabel('Admin URL').inputValue();
  const answers = () =>
    fetch(`${adminUrl}/admin/v2/clusters`).then(
      ({ ok }) => ok,
      () => false,
    );
  expect(await answers()).toBe(true);
  await page.keyboard.press('Escape');
  await followFindingToItsFix(app, page, adminUrl);
  await app.close();
  await expect.poll(answers).toBe(false);
});
