import { startNats } from '../servers/nats.ts';
import { startNatsWitness } from '../witnesses/nats.ts';
import { expectAccessible } from './accessibility.ts';
import { allowWrites, enter, rowsOf } from './app.ts';
import { expect, test } from './fixtures.ts';
import { expectInView, SMALL_WINDOW } from './in-view.ts';

test('envelopes are proposed, previewed, confirmed and replayed, and the button and the ticks follow the list', async ({
  launch,
}) => {
  await using server = await startNats();
  await using witness = await startNatsWitness(server.url);
  await witness.createStream({ name: 'orders' });
  await witness.createStream({ name: 'parked' });
  const originals = Array.from({ length: 12 }, (_, id) => [`orders.eu.${id}`, `{"id": ${id}, "total": 1.50}`] as const);
  await witness.publish(
    originals.map(([subject, value], id) => ({
      subject: 'parked.orders',
      value: JSON.stringify({
        original_subject: subject,
        error: id % 3 === 0 ? `Card ${id} was declined` : `No stock of item ${id}`,
        team: 'billing',
        attempts: 5,
        data: Buffer.from(value).toString('base64'),
      }),
    })),
  );
  const { page } = await launch(['-c', server.url]);
  await page.setViewportSize(SMALL_WINDOW);
  const dialog = page.getByRole('dialog');
  const button = (name: string) => page.getByRole('button', { name, exact: true });
  await allowWrites(page);
  await page.getByRole('navigation').getByRole('button', { name: 'Dead letters' }).click();
  await expect(rowsOf(page, 'Queues')).toHaveText([/parked.*orders.*guessed.*Home-made/]);
  await rowsOf(page, 'Queues').click();
  await expect(page.getByText('from orders (guessed from unconfirmed fields)')).toBeVisible();
  await expect(rowsOf(page, 'Letters').first()).toContainText('original_subject');
  await button('Replay 12 letters…').click();
  await expectInView(dialog, /The letters look like envelopes/);
  await button('Cancel').click();

  await button('Review them…').click();
  const preview = dialog.getByRole('region', { name: 'Preview' });
  await expect(dialog.getByLabel('Original value')).toHaveValue('base64:value.data');
  await expect(preview).toContainText('Sends {"id": 0, "total": 1.50}');
  await expect(button('Confirm')).toBeEnabled();
  await dialog.getByLabel('Consumer').fill('value.taem');
  await expectInView(dialog, 'No sampled letter has value.taem.');
  await dialog.getByLabel('Consumer').fill('value.team');
  await expect(preview).toContainText('billing, 5 attempts');
  await expectAccessible(page);
  await button('Mark').click();
  await expect(rowsOf(page, 'Letters').first()).toContainText(/Card 0 was declined\{"id": 0/);
  await expect(page.getByText('guessed')).toBeHidden();

  await page.getByLabel('Select 0/1', { exact: true }).check();
  await expect(button('Replay 1 letter…')).toBeVisible();
  // A filter that is only typed has chosen nothing yet.
  await page.getByRole('textbox', { name: 'Filter', exact: true }).fill('value.id > 0');
  await expect(button('Discard…')).toBeDisabled();
  await button('Apply the filter').click();
  await expect(button('Replay 11 letters…')).toBeVisible();
  await page.getByRole('button', { name: /^Card # was declined/ }).click();
  await enter(page, 'Filter', 'value.id == 1');
  await expect(page.getByText('No letter matches')).toBeVisible();
  await button('Show all groups').click();
  await expect(button('Replay 1 letter…')).toBeVisible();
  await enter(page, 'Filter', '');
  await button('Replay 12 letters…').click();
  await button('Replay').click();
  await expect(dialog).toContainText('Sent 12 letters');
  await button('Done').click();
  await expect(button('Replay again…')).toBeVisible();
  const copies = (await witness.read('orders')).map((copy) => [copy.subject, copy.string()].join());
  expect(copies.toSorted()).toEqual(originals.map((original) => original.join()).toSorted());
});
