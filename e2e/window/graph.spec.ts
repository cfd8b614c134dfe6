import { freshNamespace, rest } from '../servers/pulsar.ts';
import { expectAccessible } from './accessibility.ts';
import { at, enter, rowsOf, segment } from './app.ts';
import { expect, test } from './fixtures.ts';
import { numbered } from './lists.ts';
import { createTopic } from './topics.ts';

test('a key lights its lineage, epochs step back, and the inspector follows the keyboard', async ({
  launch,
  namespace,
  witness,
}) => {
  const topic = await createTopic(namespace, 'orders');
  for (const change of ['split/0', 'split/1']) {
    await witness.produce({ topic: topic.name, messages: [{ key: 'hello', value: `before ${change}` }] });
    await topic.change(change);
  }
  const { page } = await launch(at(topic.name));

  await enter(page, 'Key', 'hello');
  const lineage = page.getByRole('region', { name: 'Key lineage' });
  await expect(lineage).toContainText('hash 248b, in 0 → 1 → 3');
  await expect(page.getByRole('button', { name: /holds the key$/ })).toHaveCount(3);
  await expect(rowsOf(page, 'Messages of the key')).toHaveText([/before split\/1/, /before split\/0/]);

  const inspector = page.getByRole('complementary', { name: 'Inspector' });
  await segment(page, 4).click();
  for (const fact of [
    'Segment 4',
    '4000–7fff',
    '25%',
    'split 1',
    /Trigger\s*manual/,
    /Owner\s*127/,
    /Auto-scaling\s*off/,
  ]) {
    await expect(inspector).toContainText(fact);
  }
  await expectAccessible(page);
  await page.keyboard.press('ArrowDown');
  await expect(inspector.getByRole('heading', { level: 2 })).toHaveText('Segment 2');
  await page.keyboard.press('ArrowLeft');
  await expect(segment(page, 0)).toBeFocused();

  await page.keyboard.press('[');
  await expect(segment(page, 1)).toHaveAccessibleName(/active/);
  await expect(segment(page, 3)).toHaveCount(0);
  await page.getByRole('button', { name: 'Back to now' }).click();
  await expect(segment(page, 1)).toHaveAccessibleName(/sealed/);

  const heightOf = async (id: number) => (await segment(page, id).boundingBox())?.height ?? NaN;
  expect(await heightOf(2)).toBeGreaterThan((await heightOf(3)) * 1.9);
  await page.getByRole('radio', { name: 'Equal heights' }).check();
  // The graph may be fitted again between the two measurements, and a box can end on a fraction of a pixel.
  await expect.poll(async () => Math.abs((await heightOf(2)) - (await heightOf(3)))).toBeLessThan(1);

  await rowsOf(page, 'Messages of the key').last().click();
  await expect(page.getByRole('complementary', { name: 'Message' })).toContainText('before split/0');
  await page.getByRole('button', { name: 'Back', exact: true }).click();
  await expect(lineage).toContainText('hash 248b');
});

test('shading shows size, and a backlog in the unit that the broker counts', async ({ launch, namespace, witness }) => {
  const topic = await createTopic(namespace, 'orders');
  await topic.subscribe('audit');
  await witness.produce({ topic: topic.name, messages: numbered(0, 100, 1), batching: { maxMessages: 100 } });
  await topic.change('split/0');
  const { page } = await launch(at(topic.name));
  await page.getByLabel('Shade by').selectOption({ label: 'Backlog of audit' });
  await expect(segment(page, 0)).toHaveAccessibleName(/, 1 entry behind$/);
  await expect(segment(page, 1)).toHaveAccessibleName(/, caught up$/);
  await expectAccessible(page);
  await page.getByLabel('Shade by').selectOption({ label: 'Size' });
  await expect(segment(page, 0)).toHaveAccessibleName(/, [\d.]+ kB$/);
});

test('partitions show in the same view', async ({ launch, namespace, witness }) => {
  const topic = `persistent://${namespace}/clicks`;
  await rest('PUT', `/admin/v2/persistent/${namespace}/clicks/partitions`, 3);
  await witness.produce({ topic, messages: numbered(0, 30) });
  const { page } = await launch(at(topic));
  const partitions = page.getByRole('group', { name: 'Partition graph' }).getByRole('button');
  await expect(partitions).toHaveCount(3);
  await expectAccessible(page);
  await partitions.nth(1).click();
  await page.getByRole('button', { name: 'Browse messages' }).click();
  await expect(rowsOf(page).first()).toBeVisible();
  await expect(rowsOf(page).filter({ hasNotText: /\.\d{3}1\// })).toHaveCount(0);
});

test('a segment that the broker prunes stays in the layout', async ({ launch }) => {
  // The broker looks for segments to prune once a minute, and no setting changes that.
  test.slow();
  const namespace = await freshNamespace();
  await rest('POST', `/admin/v2/namespaces/${namespace}/retention`, {
    retentionTimeInMinutes: 0,
    retentionSizeInMB: 0,
  });
  const topic = await createTopic(namespace, 'orders');
  const { page } = await launch(at(topic.name));
  await expect(segment(page, 0)).toBeVisible();
  await topic.change('split/0');
  await expect(segment(page, 0)).toHaveAccessibleName(/^Segment 0, pruned, 0000 to ffff/, { timeout: 200_000 });
  await expect(segment(page, 1)).toHaveAccessibleName(/from 0/);
  await segment(page, 0).click();
  await expect(page.getByText('The broker has removed it')).toBeVisible();
});
