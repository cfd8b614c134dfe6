import { once } from 'node:events';
import type { Locator, Page } from '@playwright/test';
import { startNats } from '../servers/nats.ts';
import { startNatsWitness } from '../witnesses/nats.ts';
import { expectAccessible } from './accessibility.ts';
import { allowWrites, answerQuitQuestion, enter, openTab, runCommand } from './app.ts';
import { expect, test } from './fixtures.ts';

const LETTERS = 300;

const unfinishedNotice = (page: Page) => page.getByRole('complementary', { name: 'Jobs left unfinished' });

async function reviewJob(page: Page): Promise<Locator> {
  await unfinishedNotice(page).getByRole('button', { name: 'Review and resume' }).click();
  return page.getByRole('list', { name: 'Unfinished jobs' }).getByRole('listitem');
}

test('a paused replay outlives its dialog, a reload, a quit and a kill, and resumes with its step and rate', async ({
  launch,
}) => {
  await using server = await startNats();
  await using witness = await startNatsWitness(server.url);
  for (const name of ['orders', 'failed']) await witness.createStream({ name });
  const numbers = Array.from({ length: LETTERS }, (_, n) => n);
  await witness.publish(numbers.map((n) => ({ subject: 'failed.eu', value: JSON.stringify({ n, cur: 'usd' }) })));
  const countCopies = async () => (await witness.manager.streams.info('orders')).state.messages;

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
  // These are ordinary messages.
  await expect(dialog).not.toContainText(/letter/i);
  await dialog.getByRole('button', { name: 'Replay', exact: true }).click();
  await expect(dialog.getByRole('status', { name: 'Progress' })).toContainText(/[1-9]\d* of 300/);
  await dialog.getByRole('button', { name: 'Pause' }).click();
  await dialog.getByRole('button', { name: 'Resume' }).waitFor();
  await dialog.getByRole('button', { name: 'Leave it paused' }).click();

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
  const sentBefore = await countCopies();
  expect(sentBefore).toBeLessThan(LETTERS);

  const second = await launch(['-c', server.url], { home: first.home });
  await expect(unfinishedNotice(second.page)).toContainText(`Interrupted at ${sentBefore} of 300`);
  const job = await reviewJob(second.page);
  for (const fact of ['orders', 'value.cur', /40 .*a second/]) await expect(job.getByRole('group')).toContainText(fact);
  await expectAccessible(second.page);
  await job.getByRole('button', { name: 'Resume' }).click();
  await expect(job.getByRole('alert')).toContainText('read-only');
  await allowWrites(second.page);
  await job.getByRole('button', { name: 'Resume' }).click();
  await expect.poll(countCopies, { intervals: [50] }).toBeGreaterThan(sentBefore);
  const killed = once(second.app.process(), 'exit');
  second.app.process().kill('SIGKILL');
  await killed;
  expect(await countCopies()).toBeLessThan(LETTERS);

  const { page } = await launch(['-c', server.url], { home: first.home });
  await allowWrites(page);
  const killedJob = await reviewJob(page);
  const [resumedAt, left] = [Date.now(), LETTERS - (await countCopies())];
  await killedJob.getByRole('button', { name: 'Resume' }).click();
  await killedJob.getByRole('button', { name: 'Pause' }).waitFor();
  await page.reload();
  const ending = page.getByRole('contentinfo').getByRole('button', { name: /^Done: / });
  await ending.click({ timeout: 60_000 });

  // The first second's letters may go at once.
  expect(Date.now() - resumedAt).toBeGreaterThan((left / 40 - 1) * 1000);
  const copies = (await witness.read('orders')).map((message) => message.json());
  expect(copies).toEqual(numbers.map((n) => ({ n, cur: 'USD' })));

  const entry = page.getByRole('complementary', { name: 'Audit entry' });
  await expect(page.getByRole('listbox', { name: 'Audit log' }).getByRole('option')).toHaveText([/done/]);
  await expect(entry).toContainText('300 sent');
  await expect(entry).toContainText(/Started.*Interrupted.*Resumed.*Interrupted.*Resumed.*Done/);
  for (const input of ['"failed"', 'set value.cur', '"rate": 40'])
    await expect(entry.locator('pre').first()).toContainText(input);
  await expectAccessible(page);
});

test("a command's job is paused, cancelled and abandoned in the window, with true counts", async ({ launch }) => {
  await using server = await startNats();
  await using witness = await startNatsWitness(server.url);
  for (const name of ['orders', 'failed']) await witness.createStream({ name });
  await witness.publish(Array.from({ length: LETTERS }, (_, n) => ({ subject: 'failed.eu', value: `${n}` })));
  const { page, home } = await launch(['-c', server.url]);
  const replay = ['replay', 'failed', '--target', 'orders', '--to-subject', 'orders.eu', '--rate', '2', '--yes'];
  const status = runCommand(home, '-c', server.url, ...replay).then(
    () => 0,
    (error: { code: number }) => error.code,
  );

  await page.getByRole('button', { name: /^Running at [1-9]\d* of 300/ }).click();
  const job = page.getByRole('list', { name: 'Unfinished jobs' }).getByRole('listitem');
  await job.getByRole('button', { name: 'Pause' }).click();
  await job.getByRole('button', { name: 'Resume' }).waitFor();
  await expectAccessible(page);
  await job.getByRole('button', { name: 'Cancel' }).click();
  expect(await status).not.toBe(0);
  await expect(job).toContainText(`${(await witness.read('orders')).length} sent.`);

  await job.getByRole('button', { name: 'Abandon…' }).click();
  await expectAccessible(page);
  await job.getByRole('button', { name: 'Abandon', exact: true }).click();
  await expect(job).toHaveCount(0);
  await expect(page.getByRole('listbox', { name: 'Audit log' }).getByRole('option')).toHaveText([/abandoned/]);
});
