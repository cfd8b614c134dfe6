import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { sharedPulsar } from '../servers/pulsar.ts';
import { expectAccessible } from './accessibility.ts';
import { expect, test } from './fixtures.ts';

test('the window says where a damaged store went until that is acknowledged, and then saves again', async ({
  launch,
}, testInfo) => {
  const home = testInfo.outputPath();
  const damaged = 'no database '.repeat(100);
  await writeFile(join(home, 'weir.db'), damaged);
  const { page } = await launch([], { home });
  const notice = page.getByRole('complementary', { name: 'Damaged store' });
  await expect(notice).toContainText('read-only marks');
  const kept = join(
    home,
    (await readdir(home)).find((name) => /damaged-\w+$/.test(name))!,
  );
  await expect(notice).toContainText(kept);
  await expectAccessible(page);

  await notice.getByRole('button', { name: 'I understand' }).click();
  await expect(notice).toBeHidden();
  await page.getByRole('button', { name: 'Add connection' }).click();
  await page.getByRole('textbox', { name: 'Name', exact: true }).fill('after');
  await page.getByLabel('Broker URL').fill(sharedPulsar().serviceUrl);
  await page.getByRole('button', { name: 'Save', exact: true }).click();
  await expect(page.getByRole('button', { name: /^Connection: after/ })).toBeVisible();
  expect(await readFile(kept, 'utf8')).toBe(damaged);
});
