import type { Locator } from '@playwright/test';
import { startNats } from '../servers/nats.ts';
import { startNatsWitness } from '../witnesses/nats.ts';
import { expectAccessible } from './accessibility.ts';
import { enter, openTab, rowsOf } from './app.ts';
import { expect, test } from './fixtures.ts';

const STREAM = 'orders-of-the-european-wholesale-division-awaiting-settlement-v2';
const ID = '3f2b8c1e-7a44-4d0b-9c55-0e6f1a2b3c4d';

const isCut = (element: Locator) => element.evaluate((it) => it.scrollWidth > it.clientWidth);
const widthOf = async (element: Locator) => Math.round((await element.boundingBox())!.width);

test("names and ids are whole at 1280 pixels, columns resize, and menus use the broker's words", async ({ launch }) => {
  await using server = await startNats();
  await using witness = await startNatsWitness(server.url);
  await witness.createStream({ name: STREAM });
  await witness.publish([{ subject: `${STREAM}.paid`, value: JSON.stringify({ id: ID, total: 5 }) }]);
  const { app, page } = await launch(['-c', server.url, STREAM]);
  await page.setViewportSize({ width: 1280, height: 800 });
  await openTab(page, 'Search');
  expect(await isCut(page.getByRole('heading', { name: STREAM }))).toBe(false);
  expect(await isCut(page.getByRole('button', { name: /^Connection:/ }).getByText(server.url))).toBe(false);

  await page.getByRole('button', { name: 'Add a column' }).click();
  await page.getByRole('option', { name: 'value.id' }).click();
  const placeholder = page.locator('.cm-placeholder');
  await expect(placeholder).toContainText('value.total');
  await enter(page, 'Filter', `${await placeholder.textContent()} `);
  const id = rowsOf(page, 'Matches').getByRole('gridcell', { name: ID, exact: true });
  await expect.poll(() => isCut(id)).toBe(false);

  const fitted = await widthOf(id);
  const handle = page.getByRole('separator', { name: 'Width of value.id' });
  await handle.press('ArrowRight');
  await expect.poll(() => widthOf(id)).toBe(fitted + 16);
  const { x, y } = (await handle.boundingBox())!;
  await page.mouse.move(x + 5, y + 10);
  await page.mouse.down();
  await page.mouse.move(x - 111, y + 10);
  await page.mouse.up();
  await expect.poll(() => widthOf(id)).toBe(fitted - 100);
  await id.hover();
  await expect(id).toHaveAttribute('title', ID);
  await handle.press('Enter');
  await expect.poll(() => isCut(id)).toBe(false);
  await expectAccessible(page);

  const menuLabels = () =>
    app.evaluate(({ Menu }) =>
      Menu.getApplicationMenu()?.items.flatMap((menu) => [menu, ...(menu.submenu?.items ?? [])].map((it) => it.label)),
    );
  await expect.poll(menuLabels).toContain('Stream');
  expect((await menuLabels())?.filter((label) => /topic/i.test(label))).toEqual([]);

  await page.keyboard.press('ControlOrMeta+k');
  await page.getByRole('combobox', { name: 'Command palette' }).fill('stream');
  const options = page.getByRole('listbox', { name: 'Choices' }).getByRole('option');
  await expect(options.filter({ hasText: 'Create a stream…' })).toBeInViewport();
  await expect(options.first()).toHaveAttribute('data-focused');
  await page.keyboard.press('ArrowUp');
  await expect(options.last()).toHaveAttribute('data-focused');
});
