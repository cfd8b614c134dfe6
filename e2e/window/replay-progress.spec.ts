import { sharedKafka } from '../servers/kafka.ts';
import { expectAccessible } from './accessibility.ts';
import { allowWrites, findQueue, rowsOf } from './app.ts';
import { expect } from './fixtures.ts';
import { expectInView, SMALL_WINDOW } from './in-view.ts';
import { test } from './kafka-fixture.ts';

const LETTERS = 200;
const UNFIT = 7;
const CAUSE = 'MismatchedInputException: Not a decimal';
const TRACE = `com.fasterxml.jackson.databind.exc.${CAUSE}${'\n\tat com.acme.Billing.read(Billing.java:41)'.repeat(60)}`;

test('a replay shows its failures while it runs, and its queue follows it and points to it', async ({
  launch,
  kafka,
}) => {
  const source = await kafka.createTopic();
  const queue = await kafka.createTopic({ name: `${source}-dlq` });
  await kafka.produce({
    topic: queue,
    messages: Array.from({ length: LETTERS }, (_, n) => ({
      key: `order-${n}`,
      value: n < UNFIT ? 'unknown' : `{"total":"${n}"}`,
      headers: [
        ['__connect.errors.topic', source],
        ['__connect.errors.exception.message', TRACE],
      ],
    })),
  });
  const { page } = await launch(['-c', sharedKafka().url]);
  await page.setViewportSize(SMALL_WINDOW);
  await allowWrites(page);
  const [dialog, main] = [page.getByRole('dialog'), page.getByRole('main')];
  const button = (name: string | RegExp) => page.getByRole('button', { name, exact: true });
  const field = (name: string) => dialog.getByRole('textbox', { name, exact: true });
  const scrolled = () =>
    main
      .locator('.letter-grid')
      .evaluate((grid) => Math.max(...[grid, ...grid.querySelectorAll('*')].map((it) => it.scrollTop)));
  const openQueue = async () => (await findQueue(page, queue)).click();

  await test.step("a cause is whole, without its class's package, and an empty source proves nothing", async () => {
    await openQueue();
    const cause = main.locator('.letter-groups').getByText(CAUSE, { exact: true });
    expect(await cause.evaluate((it) => it.scrollWidth <= it.clientWidth && it.scrollHeight <= it.clientHeight)).toBe(
      true,
    );
    await expect(rowsOf(page, 'Letters').first().getByText(CAUSE, { exact: true })).toBeVisible();
    await expect(main).toContainText(`no other message of that time in ${source}`);
  });

  await test.step('the trial is offered in view, and a stack trace does not bury the new value', async () => {
    await rowsOf(page, 'Letters').first().click();
    await button('Edit and replay…').click();
    await field('Value').fill('0');
    await expect(dialog.getByRole('group', { name: 'Before and after' })).toContainText('− unknown+ 0');
    await button('Cancel').click();
    await rowsOf(page, 'Letters').nth(3).hover();
    await page.mouse.wheel(0, 280);
    await expect.poll(scrolled).toBe(280);
    await button(`Replay ${LETTERS} letters…`).click();
    await dialog.getByLabel('Add a step').selectOption('Compute field');
    await field('Step 1').fill('value.total');
    await field('Step 1 value').fill('decimal(value.total)');
    await field('Letters a second').fill('30');
    await expect(dialog).toContainText('at most 30 a second');
    await expect(dialog).toContainText(`Replay ${LETTERS - UNFIT} letters to`);
    await expect(dialog.locator('footer').getByLabel('Try one first')).toBeInViewport();
  });

  await test.step('failures show while it runs, and a pause brings the list up to date', async () => {
    await button('Replay').click();
    await expect(dialog.getByRole('status', { name: 'Progress' })).toContainText(/[1-9]\d+ of 200/);
    await button('Pause').click();
    await button('Resume').waitFor();
    await expectInView(dialog, `${UNFIT} failed`);
    await expectInView(dialog, /^0\/0: failed/);
    await button('Leave it paused').click();
    await expect(main).toContainText(/Paused at \d+ of 200, 7 failed/);
    const left = LETTERS - (await kafka.read(source)).length;
    await expect(main).toContainText(`${left} not replayed`);
    await expect(rowsOf(page, 'Letters').getByText('replayed', { exact: true }).first()).toBeVisible();
    expect(await scrolled()).toBe(280);
    await expectAccessible(page);
  });

  await test.step('a new replay points to the unfinished one, which has the steps', async () => {
    await button(/^Replay \d+ letters…/).click();
    await expectInView(dialog, /Resuming keeps its letters, steps and rate/);
    await dialog.getByRole('button', { name: 'Show it in Activity' }).click();
    await button('Cancel').click();
    await button('Abandon…').waitFor();
    await openQueue();
    await button(/^Replay \d+ letters…/).click();
    await expectInView(dialog, /stopped before its end/);
    await expect(dialog).not.toContainText('Resuming keeps');
    await button('Cancel').click();
    await button('Show it in Activity').click();
    await button('Resume').click();
    await expect(page.getByText(/^Done in part: .*\b7 failed/)).toBeVisible({ timeout: 60_000 });
    expect(await kafka.read(source)).toHaveLength(LETTERS - UNFIT);
    await openQueue();
    await button(`Replay ${UNFIT} letters…`).waitFor();
    await expect(button('Show it in Activity')).toHaveCount(0);
  });

  await test.step('a replay of which no letter can go cannot be started', async () => {
    const target = await kafka.createTopic({ configs: { 'max.message.bytes': '70' } });
    await button(`Replay ${UNFIT} letters…`).click();
    await dialog.getByRole('button', { name: /^Remove/ }).click();
    await field('Target').fill(target);
    await expect(dialog).toContainText(`Replay 0 letters to ${target}`);
    await expect(button('Replay')).toBeDisabled();
  });
});
