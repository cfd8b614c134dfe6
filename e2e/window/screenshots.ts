// Retakes the pictures in docs/images from the sandbox: node e2e/window/screenshots.ts

import { setTimeout as sleep } from 'node:timers/promises';
import { build } from '../../build/build.ts';
import { provideDisplay } from '../../build/display.ts';
import { inProject } from '../../build/project.ts';
import { enter, launchWeir, openTab, rowsOf, segment } from './app.ts';

/** Long enough for the rate chart to have a shape. */
const WATCH_MS = 60_000;

await build(['app']);
using _display = { [Symbol.dispose]: await provideDisplay() };
await using weir = await launchWeir(['--sandbox-demo']);
const { page } = weir;

async function take(name: string): Promise<void> {
  await page.mouse.move(0, 0);
  await page.evaluate(() => document.activeElement instanceof HTMLElement && document.activeElement.blur());
  await page.screenshot({ path: inProject('docs', 'images', `${name}.png`) });
}

await segment(page, 0).waitFor({ timeout: 600_000 });
await sleep(WATCH_MS);
await page.getByLabel('Shade by').selectOption({ label: 'Backlog of billing' });
await enter(page, 'Key', 'order-1930');
await page.getByRole('button', { name: /active.*holds the key$/ }).click();
await rowsOf(page, 'Messages of the key').first().waitFor();
await take('segments');

await page.getByRole('button', { name: /^Overview/ }).click();
await page.getByRole('button', { name: 'Evidence' }).first().click();
await page.getByRole('img', { name: /samples$/ }).waitFor();
await take('overview');
await page.getByRole('button', { name: 'Back', exact: true }).click();

await openTab(page, 'Search');
await page.getByRole('button', { name: 'Add a column' }).click();
await page.getByRole('option', { name: 'value.amount' }).click();
await enter(page, 'Filter', 'value.customer.city == "Lisbon" && value.amount > 100 ');
await page.getByRole('status', { name: 'Search status' }).getByText('Complete').waitFor();
await page.getByRole('img', { name: 'Matches over time' }).waitFor();
await rowsOf(page, 'Matches').nth(2).click();
await take('search');

await page.emulateMedia({ colorScheme: 'dark' });
await openTab(page, 'Messages');
await rowsOf(page).nth(4).click();
await take('messages');
