import { sharedKafka } from '../servers/kafka.ts';
import { freshNamespace, rest } from '../servers/pulsar.ts';
import { breakLoading, createTopic, routeOf } from '../support/pulsar-topics.ts';
import { freshName } from '../witnesses/kafka.ts';
import { expectAccessible } from './accessibility.ts';
import { at, openTab, rowsOf } from './app.ts';
import { expect } from './fixtures.ts';
import { test } from './kafka-fixture.ts';

/** It is unloaded only once loading is broken, because the watch of another test's window would load it again. */
async function breakSecondPartition(namespace: string, topic: string): Promise<AsyncDisposable> {
  const outage = await breakLoading(namespace, () => Promise.resolve());
  await rest('PUT', `${routeOf(topic)}-partition-1/unload`);
  return outage;
}

test('a backlog on a partition that gives no stats is unknown, and says why', async ({ launch }) => {
  const namespace = await freshNamespace();
  const topic = await createTopic(namespace, 'partitioned', { name: 'orders' });
  await rest('PUT', `${routeOf(topic)}/subscription/billing`);
  await using _ = await breakSecondPartition(namespace, topic);
  const { page } = await launch(at(topic));
  await expect(page.getByRole('complementary', { name: 'Inspector' })).toContainText(/billing\s*unknown/);
  await expect(page.getByRole('complementary', { name: 'Inspector' })).toContainText(/Active\s*2\s*Not answering\s*1/);
  await expect(page.getByRole('button', { name: /^Partition 1, not answering/ })).toBeVisible();
  await expect(page.locator('.topic-figures').getByTitle(/Partition 1 of .* gave no stats/)).toHaveCount(3);
  await expectAccessible(page);
  await openTab(page, 'Consumers');
  await expect(page.getByRole('complementary', { name: 'Subscription' })).toContainText(
    /Partition 1 of .* gave no stats/,
  );
  await expect(rowsOf(page, 'Subscriptions')).toHaveText([/^billing.*unknownunknown$/]);
  await expect(page.getByRole('status').filter({ hasText: 'Incomplete.' })).toContainText('Partition 1 of');
  await expect(page.getByRole('button', { name: /^Partition 1, not answering/ })).toContainText('backlog unknown');
  await expectAccessible(page);
});

test('a partition that cannot be read is named, and "Try again" brings its messages once it is back', async ({
  launch,
  witness,
}) => {
  const namespace = await freshNamespace();
  const topic = await createTopic(namespace, 'partitioned', { name: 'orders' });
  await witness.produce({ topic: `${topic}-partition-0`, messages: [{ value: 'in reach' }] });
  await witness.produce({ topic: `${topic}-partition-1`, messages: [{ value: 'away' }] });
  await using outage = new AsyncDisposableStack();
  outage.use(await breakSecondPartition(namespace, topic));
  const { page } = await launch(at(topic));
  await openTab(page, 'Messages');
  const unreachable = page.getByRole('status').filter({ hasText: 'Unreachable.' });
  await expect(unreachable).toContainText('partition 1');
  await expect(rowsOf(page)).toHaveText([/in reach/]);
  await expect(page.getByRole('option', { name: '1 (not answering)', includeHidden: true })).toHaveCount(1);
  await expect(page.getByText('1 message loaded. Incomplete.')).toBeVisible();

  await outage.disposeAsync();
  await unreachable.getByRole('button', { name: 'Try again' }).click();
  await expect(rowsOf(page)).toHaveText([/away/, /in reach/]);
  await expect(unreachable).toHaveCount(0);
  await expect(page.getByText('2 messages loaded. That is all of them.')).toBeVisible();
});

test('a Kafka group shows what waits where it has committed nothing', async ({ launch, kafka }) => {
  const topic = await kafka.createTopic({ name: freshName('orders'), partitions: 3 });
  const messages = Array.from({ length: 30 }, (_, seq) => ({ value: `v${seq}`, partition: seq % 3 }));
  await kafka.produce({ topic, messages });
  await kafka.commit(freshName('billing'), topic, { 0: 4 });
  const { page } = await launch(['-c', sharedKafka().url, topic]);
  await openTab(page, 'Consumers');
  await expect(rowsOf(page, 'Consumer groups')).toHaveText([/at most 26 messagesno committed offset in 1, 2$/]);
  await expect(page.getByRole('status').filter({ hasText: 'has no committed offset' })).toContainText(
    'auto.offset.reset',
  );
  await expect(page.getByRole('button', { name: /^Partition 2,/ })).toContainText('at most 10 messages');
});
