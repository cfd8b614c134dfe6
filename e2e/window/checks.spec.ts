import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { brokerInventory } from '../servers/pulsar.ts';
import { createTopic } from '../support/pulsar-topics.ts';
import { expectAccessible } from './accessibility.ts';
import { allowWrites, answerFileDialog, at, segment } from './app.ts';
import { expect, test } from './fixtures.ts';

test('a check file shows its mistakes, then its results as they come, and its probe runs from a plan', async ({
  launch,
  namespace,
}) => {
  const topic = await createTopic(namespace, 'scalable', { name: 'orders' });
  const weir = await launch(at(topic));
  const { page } = weir;
  const file = join(weir.home, 'checks.yaml');
  const save = (limit: string) =>
    writeFile(
      file,
      `checks:
  - {check: segments, name: Small, topic: &orders "${topic}", ${limit}: 1}
  - {check: head, name: <b>Paid</b>, topic: *orders, key: k}
  - {check: arrival, name: Busy, topic: *orders, within: 1h}
  - {check: probe, name: Whole trip, prefix: ${namespace}/probe, messages: 2}
`,
    );
  await save('mxa');
  await answerFileDialog(weir, file);
  await segment(page, 0).waitFor();
  await page.keyboard.press('ControlOrMeta+k');
  await page.keyboard.type('Checks');
  await page
    .getByRole('option', { name: /Checks/ })
    .first()
    .click();
  await expectAccessible(page);
  await page.getByRole('button', { name: 'Choose a file…' }).click();
  await expect(page.getByRole('list', { name: 'Mistakes' })).toContainText(/Line 2"mxa".*Did you mean "max"/);
  await expectAccessible(page);

  await save('max');
  await page.getByRole('button', { name: 'Run', exact: true }).click();
  const row = (name: string) => page.getByRole('listitem', { name, exact: true });
  await expect(row('Small').getByRole('img', { name: 'Passed' })).toBeVisible();
  await expect(row('<b>Paid</b>')).toContainText('is not in the retained data');
  await expect(page.getByText('1 passed, 1 failed, 1 running, 1 not run')).toBeVisible();
  await page.getByRole('button', { name: 'Stop' }).click();
  await expect(row('Busy')).toContainText('stopped before it ended');

  await row('Small').getByRole('button', { name: 'orders' }).click();
  await segment(page, 0).waitFor();
  await allowWrites(page);
  await page.getByRole('navigation').getByRole('button', { name: 'Checks' }).click();
  await page.getByRole('button', { name: 'Run probe…' }).click();
  const dialog = page.getByRole('dialog', { name: 'Run the probe' });
  await expect(dialog.getByRole('region', { name: 'Plan' })).toContainText(`topic://${namespace}/probe-`);
  await expectAccessible(page);
  await dialog.getByRole('button', { name: 'Run', exact: true }).click();
  await dialog.getByRole('button', { name: 'Done' }).click({ timeout: 70_000 });
  await expect(row('Whole trip')).toContainText(/2 round trips: median.*Stream consumer.*Removed topic/);
  await expect(page.getByText('2 passed, 2 failed')).toBeVisible();
  await expectAccessible(page);
  expect(Object.keys(await brokerInventory(namespace))).toEqual([topic]);

  await writeFile(file, `checks: [{check: probe, prefix: ${namespace}/alone}]`);
  await page.getByRole('button', { name: 'Run', exact: true }).click();
  await expect(dialog.getByRole('region', { name: 'Plan' })).toContainText(`topic://${namespace}/alone-`);
});
