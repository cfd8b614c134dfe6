import { expectAccessible, violationsOf } from './accessibility.ts';
import { at, segment } from './app.ts';
import { expect, test } from './fixtures.ts';
import { createTopic } from './topics.ts';

// The other specs check the screens and dialogs that they reach. These are the rest.
test("an empty topic's tabs, the menus and the small dialogs are accessible, and a fault is noticed", async ({
  launch,
  namespace,
}) => {
  const { page } = await launch(at((await createTopic(namespace, 'orders')).name));
  await expect(segment(page, 0)).toBeVisible();
  await page.getByRole('textbox', { name: 'Filter topics' }).fill(namespace);
  for (const tab of (await page.getByRole('tab').all()).slice(1)) {
    await tab.click();
    await expect(tab).toHaveAttribute('aria-selected', 'true');
    await expect(page.locator('.state.loading')).toHaveCount(0);
    await expectAccessible(page);
  }

  for (const name of [/^Connection:/, /^Change$/, /^Add a namespace/, /^Go to a topic/]) {
    const opened = page.locator('dialog[open], .popover');
    await page.getByRole('button', { name }).click();
    await expect(opened).toBeVisible();
    await expectAccessible(page);
    await page.keyboard.press('Escape');
    await expect(opened).toHaveCount(0);
  }

  const change = page.getByRole('button', { name: 'Change', exact: true });
  await change.press('ArrowDown');
  await expect(page.getByRole('menuitem', { name: 'Produce…' })).toBeFocused();
  await page.keyboard.press('End');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('dialog')).toContainText('Delete');
  await page.keyboard.press('Escape');
  await expect(change).toBeFocused();

  await page.getByRole('button', { name: /^Time zone:/ }).click();
  const zones = page.getByRole('option');
  await expect(zones.first()).toContainText('UTC');
  const firstPage = await zones.count();
  await zones.last().scrollIntoViewIfNeeded();
  await expect.poll(() => zones.count()).toBeGreaterThan(firstPage);
  await page.keyboard.type('tokyox');
  await page.keyboard.press('Backspace');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('button', { name: 'Time zone: Asia/Tokyo' })).toBeFocused();
  await expect(page.getByRole('dialog')).toHaveCount(0);

  await page.keyboard.press('ControlOrMeta+2');
  await page.getByRole('heading', { name: 'No messages' }).waitFor();
  await page.keyboard.press('ControlOrMeta+e');
  await page.getByRole('dialog', { name: 'Export messages' }).waitFor();
  await expectAccessible(page);
  await page.keyboard.press('Escape');

  await page.getByRole('heading', { level: 1 }).evaluate((heading) => (heading.style.color = 'light-dark(#000, #222)'));
  expect(await violationsOf(page)).toEqual([expect.stringContaining('dark, color-contrast')]);
});
