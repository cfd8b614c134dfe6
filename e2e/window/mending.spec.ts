import { sharedKafka } from '../servers/kafka.ts';
import { plantLetters } from '../support/kafka-letters.ts';
import { expectAccessible } from './accessibility.ts';
import { allowWrites, enter, findQueue, openTab, rowsOf } from './app.ts';
import { expect } from './fixtures.ts';
import { expectInView, SMALL_WINDOW } from './in-view.ts';
import { test } from './kafka-fixture.ts';

test("an edit is kept for its group's replay, steps are checked as they are typed, and a trial goes once", async ({
  launch,
  kafka,
}) => {
  const order = (n: number, total: unknown) => JSON.stringify({ n, total });
  const values = [order(21, '21.5'), order(25, 'unknown'), order(29, '29.5')];
  const { source, queue, copies } = await plantLetters(
    kafka,
    values.map((value) => ({ key: 'customer-1', value })),
  );
  const { page } = await launch(['-c', sharedKafka().url, source]);
  await page.setViewportSize(SMALL_WINDOW);
  await allowWrites(page);
  const dialog = page.getByRole('dialog');
  const button = (name: string) => page.getByRole('button', { name, exact: true });
  const field = (name: string) => dialog.getByRole('textbox', { name, exact: true });
  const type = async (name: string, text: string) => {
    await field(name).press('ControlOrMeta+a');
    await field(name).fill(text);
  };
  const send = async (plan: string, outcome: string) => {
    await expect(dialog).toContainText(plan);
    await button('Replay').click();
    await expectInView(dialog, outcome);
  };
  const edited = rowsOf(page, 'Letters').filter({ hasText: '"n":25' });

  await test.step('a copy speaks of messages', async () => {
    await openTab(page, 'Search');
    await enter(page, 'Key', 'customer-1');
    await button('Replay…').click();
    await expect(dialog).toContainText('Replay 3 messages');
    await expect(dialog).not.toContainText(/letter/i);
    await button('Cancel').click();
  });

  await test.step('an edit is warned of, and kept', async () => {
    await (await findQueue(page, queue)).click();
    await edited.click();
    await button('Edit and replay…').click();
    await field('Value').fill('{"n": 25, "total": USD');
    await expectInView(dialog, /The edit of 0\/1 breaks the format/);
    await expectInView(dialog, /0\/1 will overtake 0\/0/);
    await field('Value').fill(order(25, '25.5'));
    await button("Keep for the group's replay").click();
    await expect(edited).toContainText('edit kept');
    await expect(page.getByLabel('Kept edit')).toHaveText(order(25, '25.5'));
    await expectAccessible(page);
  });

  await test.step('a step that is empty or fits no letter stops the replay', async () => {
    await button('Replay 3 letters…').click();
    await dialog.getByLabel('Add a step').selectOption('Compute field');
    await field('Step 1').fill('value.total');
    await expectInView(dialog, 'Step 1 needs an expression');
    await expect(button('Replay')).toBeDisabled();
    await type('Step 1 value', 'decimal(value.totl)');
    await expectInView(dialog, /fails on all 3 letters.*The nearest name is value\.total/);
    await expect(button('Replay')).toBeDisabled();
    await type('Step 1 value', 'decimal(value.total)');
    await expect(dialog.getByRole('group', { name: 'Before and after' })).toContainText('"total": 25.5');
    await expectAccessible(page);
    expect(await copies()).toEqual([]);
    await send('Replay 3 letters', 'Sent 3 letters.');
    await button('Done').click();
    await expect(edited).not.toContainText('edit kept');
    expect(await copies()).toEqual([order(21, 21.5), order(25, 25.5), order(29, 29.5)]);
  });

  await test.step('a trial is not sent twice, though the dialog was closed after it', async () => {
    const replayAgain = async () => {
      await page.getByRole('button', { name: /^Replay.*…$/ }).click();
      await dialog.getByLabel('Also send those that were sent before').check();
    };
    await replayAgain();
    await dialog.getByLabel('Try one first').check();
    await send('Replay 1 letter', 'Sent 1 letter');
    await page.keyboard.press('Escape');
    await replayAgain();
    await send('Replay 2 letters', 'Sent 2 letters');
    expect((await copies()).slice(3)).toEqual(values);
  });

  await test.step('typing after a replay does not plan it once more, and unticking the trial plans only the rest', async () => {
    await field('Letters a second').fill('500');
    await expect(dialog).toContainText('Replay 0 letters');
    await dialog.getByLabel('Also send those that were sent before').check();
    await dialog.getByLabel('Try one first').check();
    await send('Replay 1 letter', 'Sent 1 letter');
    await dialog.getByLabel('Try one first').uncheck();
    await send('Replay 2 letters', 'Sent 2 letters');
    expect((await copies()).slice(6)).toEqual(values);
  });
});
