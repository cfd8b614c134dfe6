import { readFile } from 'node:fs/promises';
import { logPaths } from '../../electron/log/log-file.ts';
import { answerFileDialog } from './app.ts';
import { expect, test } from './fixtures.ts';

test('a fault of the page reaches the log without its text, and the palette saves a bundle that has it', async ({
  launch,
}, testInfo) => {
  const home = testInfo.outputPath();
  const weir = await launch([], { home });
  const { app, page } = weir;
  await expect(page.getByRole('button', { name: 'Add connection' })).toBeVisible();
  await page.evaluate(() => void Promise.reject(new RangeError('mArKeR')));
  await expect.poll(() => readFile(logPaths(home).current, 'utf8')).toContain('RangeError');
  await expect.poll(() => weir.errors).toEqual(['mArKeR']);
  weir.errors.length = 0;

  const inMenu = () => app.evaluate(({ Menu }) => Menu.getApplicationMenu()?.getMenuItemById('help.support')?.label);
  await expect.poll(inMenu).toBe('Save a support bundle…');
  const file = testInfo.outputPath('bundle.json');
  await answerFileDialog(weir, file);
  await page.keyboard.press('ControlOrMeta+K');
  await page.keyboard.type('support bundle');
  await expect(page.getByRole('option', { name: /Save a support bundle/ })).toBeVisible();
  await page.keyboard.press('Enter');
  await expect(page.getByText('Saved, without secrets or messages.')).toBeVisible();

  const text = await readFile(file, 'utf8');
  expect(text).not.toContain('mArKeR');
  expect(JSON.parse(text)).toMatchObject({
    versions: { electron: expect.any(String) },
    log: {
      lines: expect.arrayContaining([
        expect.objectContaining({ message: 'Weir started' }),
        expect.objectContaining({
          area: 'window',
          kind: 'unhandled-rejection',
          error: expect.objectContaining({ code: 'RangeError' }),
        }),
      ]),
    },
  });
});
