import { describeHoles, faultyHoles } from '../../../../shared/model/coverage.ts';
import { readPage } from '../../messages/page.ts';
import { planAutoScale, planLayoutChange } from '../../admin/layout.ts';
import { planSubscription, planUnsubscription } from '../../admin/subscriptions.ts';
import { planCompaction, planCreation, planDeletion, planMigration } from '../../admin/topics.ts';
import { gated } from './gate.ts';
import { required, requiredOfCluster } from '../../connections/capabilities.ts';
import { openTopic } from '../../connections/context.ts';
import { openScanContext } from '../../scan/context.ts';
import type { Handlers } from './types.ts';

export const changeHandlers = {
  ...gated('topic.create', planCreation),
  ...gated('topic.delete', planDeletion),
  ...gated('topic.migrate', planMigration, ({ connection, detail }) => [
    { connection: connection.profile.name, topic: detail.becomes },
  ]),
  ...gated('topic.compact', planCompaction),
  ...gated('layout.change', planLayoutChange),
  ...gated('autoScale.set', planAutoScale),
  ...gated('subscription.create', planSubscription),
  ...gated('subscription.delete', planUnsubscription),
  // Loaded on first use, with the encoders that only it needs.
  ...gated('messages.produce', async (input, context) => {
    const { planProduce } = await import('../../produce/produce.ts');
    return planProduce(input, { ...context, pathToRead: (file) => context.session.files.pathOf(file, 'read') });
  }),

  async 'topic.kinds'({ connection }, { connections, signal }) {
    const { adapter } = await connections.open(connection);
    return (await requiredOfCluster(adapter, 'creation', signal)).kinds(signal);
  },
  async 'topic.overview'(input, context) {
    const { signal } = context;
    const overview = required((await openTopic(input, context)).topic, 'overview');
    const scanContext = await openScanContext(input, context);
    const [{ producers, holes }, policies, { rows, coverage }] = await Promise.all([
      overview.producers(signal),
      overview.policies(signal),
      readPage(scanContext, { ...input, from: 'earliest', direction: 'newer', limit: 1 }, signal),
    ]);
    const incomplete = describeHoles([...holes, ...faultyHoles(coverage)]).map(({ message }) => message);
    return { sampledAt: Date.now(), producers, policies, earliestRetained: rows[0]?.publishedAt ?? null, incomplete };
  },
  'autoScale.get': async (input, context) =>
    required((await openTopic(input, context)).topic, 'autoScale').settings(context.signal),
  'subscription.choices': async (input, context) =>
    required((await openTopic(input, context)).topic, 'subscriptionChanges').choices,
} satisfies Partial<Handlers>;
