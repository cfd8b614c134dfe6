import { sharedKafka } from '../servers/kafka.ts';
import { freshNamespace, rest } from '../servers/pulsar.ts';
import { breakLoading, createTopic, routeOf } from '../support/pulsar-topics.ts';
import { freshName } from '../witnesses/kafka.ts';
import { expectAccessible } from './accessibility.ts';
import { at, openTab, rowsOf } from './app.ts';
import { expect } from './fixtures.ts';
import { test } from './kafka-fixture.ts';

test('a backlog on a partition that gives no stats is unknown, and says why', async ({ launch }) => {
  const namespace = await freshNamespace();
  const topic = await createTopic(namespace, 'partitioned', { name: 'orders' });
  await rest('PUT', `${routeOf(topic)}/subscription/billing`);
  await using _ = await breakLoading(namespace, () => rest('PUT', `${routeOf(topic)}-partition-1/unload`));
  const { page } = await launch(at(topic));
  await expect(page.getByRole('complementary', { name: 'Inspector' })).toContainText(/billing\s*unknown/);
  await openTab(page, 'Consumers');
  await expect(rowsOf(page, 'Subscriptions')).toHaveText([/^billing.*unknownunknown$/]);
  await expect(page.getByRole('status').filter({ hasText: 'Incomplete.' })).toContainText('Partition 1 of');
  await expect(page.getByRole('button', { name: /^Partition 1,/ })).toContainText('backlog unknown');
  await expectAccessible(page);
});

test('a Kafka group shows what waits where it has committed nothing', async ({ launch, kafka }) => {
  const topic = await kafka.createTopic({ name: freshName('orders'), partitions: 3 });
  const messages = Array.from({ length: 30 }, (_, seq) => ({ value: `v${seq}`, partition: seq % 3 }));
  await kafka.produce({ topic, messages });
  await kafka.commit(freshName('billing'), topic, { 0: 4 });
  const { page } = await launch(['-c', sharedKafka().url, topic]);
  await openTab(page, 'Consumers');
  await expect(rowsOf(page, 'Subscriptions')).toHaveText([/at most 26 messagesno position in 1, 2$/]);
  await expect(page.getByRole('status').filter({ hasText: 'has no position' })).toContainText('auto.offset.reset');
  await expect(page.getByRole('button', { name: /^Partition 2,/ })).toContainText('at most 10 messages');
});
