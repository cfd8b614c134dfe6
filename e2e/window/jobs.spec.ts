import { once } from 'node:events';
import { startNats } from '../servers/nats.ts';
import { startNatsWitness } from '../witnesses/nats.ts';
import { expectAccessible } from './accessibility.ts';
import { allowWrites, answerQuitQuestion, enter, openTab } from './app.ts';
import { expect, test } from './fixtures.ts';

const LETTERS = 300;

test('a paused replay outlives its dialog, a reload and a quit, and resumes with its step and rate', async ({
  launch,
}) => {
  await using server = await startNats();
  await using witness = await startNatsWitness(server.url);
  for (const name of ['orders', 'failed']) await witness.createStream({ name });
  const numbers = Array.from({ length: LETTERS }, (_, n) => n);
  await witness.publish(numbers.map((n) => ({ subject: 'failed.eu', value: JSON.stringify({ n, cur: 'usd' }) })));

  const first = await launch(['-c', server.url, 'failed']);
  const dialog = first.page.getByRole('dialog');
  await allowWrites(first.page);
  await openTab(first.page, 'Search');
  await enter(first.page, 'Subject', 'failed.eu');
  await first.page.getByRole('button', { name: 'Replay…' }).click();
  await dialog.getByRole('textbox', { name: 'Target' }).fill('orders');
  await dialog.getByRole('textbox', { name: 'Subject' }).fill('orders.eu');
  await dialog.getByRole('combobox', { name: 'Add a step' }).selectOption('setField');
  await dialog.getByRole('textbox', { name: 'Step 1', exact: true }).fill('value.cur');
  await dialog.getByRole('textbox', { name: 'Step 1 value' }).fill('"USD"');
  await dialog.getByRole('textbox', { name: /a second/ }).fill('40');
  await expect(dialog.getByRole('region', { name: 'Plan' })).toContainText(/40 .*a second/);
  await dialog.getByRole('button', { name: 'Replay', exact: true }).click();
  await expect(dialog.getByRole('status', { name: 'Progress' })).toContainText(/[1-9]\d* of 300/);
  await dialog.getByRole('button', { name: 'Pause' }).click();
  await dialog.getByRole('button', { name: 'Resume' }).waitFor();
  await dialog.getByRole('button', { name: 'Run in the background' }).click();

  await first.page.reload();
  await first.page.getByRole('button', { name: /^Paused at \d+ of 300/ }).click();
  await expect(first.page.getByRole('list', { name: 'Unfinished jobs' })).toContainText('paused');

  const asked = await answerQuitQuestion(first, 'Keep Weir open');
  await first.app.evaluate(({ app }) => app.quit());
  await expect.poll(asked).toMatch(/of 300\)\n.*you can resume it/);
  await expect(first.page.getByRole('button', { name: 'Resume' })).toBeVisible();
  await answerQuitQuestion(first, 'Quit');
  const exited = once(first.app.process(), 'exit');
  await first.app.evaluate(({ BrowserWindow }) => void setTimeout(() => BrowserWindow.getAllWindows()[0]?.close()));
  await exited;
  const sentBefore = (await witness.read('orders')).length;
  expect(sentBefore).toBeLessThan(LETTERS);

  const { page } = await launch(['-c', server.url], { home: first.home });
  const notice = page.getByRole('complementary', { name: 'Jobs left unfinished' });
  await expect(notice).toContainText(`Interrupted at ${sentBefore} of 300`);
  await notice.getByRole('button', { name: 'Review and resume' }).click();
  const job = page.getByRole('list', { name: 'Unfinished jobs' }).getByRole('listitem');
  for (const fact of ['orders', /40 .*a second/]) await expect(job.getByRole('group')).toContainText(fact);
  await expectAccessible(page);
  await job.getByRole('button', { name: 'Resume' }).click();
  await expect(job.getByRole('alert')).toContainText('read-only');
  await allowWrites(page);
  const resumedAt = Date.now();
  await job.getByRole('button', { name: 'Resume' }).click();
  await job.getByRole('button', { name: 'Pause' }).waitFor();
  await page.reload();
  await expect(page.getByRole('contentinfo').getByRole('button', { name: /^Done: / })).toBeVisible({ timeout: 60_000 });

  // The first second's letters may go at once.
  expect(Date.now() - resumedAt).toBeGreaterThan(((LETTERS - sentBefore) / 40 - 1) * 1000);
  const copies = (await witness.read('orders')).map((message) => message.json());
  expect(copies).toEqual(numbers.map((n) => ({ n, cur: 'USD' })));
});
