import type { ElectronApplication, Page } from '@playwright/test';
import { expectAccessible } from './accessibility.ts';
import { expect } from './fixtures.ts';

const RETURNS = 'topic://public/shop/returns';

/** Keeps the desktop's notifications, which no test can see, in the main process. */
export function recordNotifications(app: ElectronApplication): Promise<void> {
  return app.evaluate(({ Notification }) => {
    const shown: string[] = [];
    Object.assign(globalThis, { shown });
    Notification.prototype.show = function show() {
      shown.push(`${this.title}: ${this.body}`);
    };
  });
}

/** In a sandbox that has a topic open. */
export async function followFindingToItsFix(app: ElectronApplication, page: Page, adminUrl: string): Promise<void> {
  const returns = page.getByRole('treeitem', { name: 'returns' });
  await returns.click();
  await expect(page.getByRole('region', { name: 'Findings' })).toContainText(
    'restocking is missing from segments 1 and 2',
  );
  await expect(returns.getByRole('img', { name: 'critical' })).toBeVisible();
  await expect
    .poll(() => app.evaluate(() => String(Reflect.get(globalThis, 'shown'))))
    .toContain('restocking is missing');

  await page.getByRole('button', { name: /^Overview/ }).click();
  const finding = page.getByRole('listitem', { name: `segment-uncovered on ${RETURNS}` });
  await expect(page.getByRole('region', { name: 'Recent layout changes' })).toContainText('Segment 2 split into');
  await expect(page.getByRole('region', { name: 'Largest backlogs' })).toContainText('ledger');
  await finding.getByRole('button', { name: 'Evidence' }).click();
  await expect(finding.getByRole('group', { name: 'Evidence' })).toContainText('segments 1 and 2');
  await expectAccessible(page);
  await page.getByRole('button', { name: 'Copy as Markdown' }).click();
  await expect
    .poll(() => app.evaluate(({ clipboard }) => clipboard.readText()))
    .toContain('**critical** `segment-uncovered`');

  await finding.getByRole('button', { name: 'Mute' }).click();
  await page.getByRole('menuitem', { name: 'For an hour' }).click();
  await expect(returns.getByRole('img', { name: 'critical' })).toHaveCount(0);
  await page.getByRole('button', { name: 'Show 1 muted finding' }).click();
  await finding.getByRole('button', { name: 'Unmute' }).click();

  await page.getByRole('region', { name: 'Critical' }).getByRole('button', { name: 'Add to every segment…' }).click();
  const dialog = page.getByRole('dialog');
  await expect(dialog).toContainText('the earliest message');
  await expectAccessible(page);
  await dialog.getByRole('button', { name: 'Add to every segment' }).click();
  await dialog.getByRole('button', { name: 'Done' }).click();
  await expect(finding).toHaveCount(0);
  const stats = await fetch(`${adminUrl}/admin/v2/scalable/public/shop/returns/stats`);
  expect(await stats.json()).toMatchObject({ subscriptions: { restocking: { uncoveredSegmentIds: [] } } });
}
