import { expect, test } from 'vitest';
import { resultOf } from '../checks/support.ts';
import { freshNamespace, rest } from '../servers/pulsar.ts';
import { builtCli, sharedPulsarFlags } from '../support/cli.ts';
import { listConsumers } from '../support/consumers.ts';
import { connection, scratchFolder, testEngine } from '../support/engine.ts';
import { diagnosis } from '../support/findings.ts';
import { createTopic, routeOf, startNewLedgers } from '../support/pulsar-topics.ts';

const [api, cli] = await Promise.all([testEngine({ readOnly: false }), builtCli(scratchFolder())]);
const reason = expect.stringContaining('gave no stats');

/** A part that is not loaded now cannot be: its next ledger needs more bookies than there are. */
function breakLoading(namespace: string): Promise<void> {
  const quorum = { bookkeeperEnsemble: 3, bookkeeperWriteQuorum: 3, bookkeeperAckQuorum: 3 };
  return rest('POST', `/admin/v2/namespaces/${namespace}/persistence`, {
    ...quorum,
    managedLedgerMaxMarkDeleteRate: 1,
  });
}

test.each(['partitioned', 'scalable'] as const)(
  'where the stats of a %s topic succeed without a part, its backlog is unknown until the part is back',
  async (kind) => {
    const namespace = await freshNamespace();
    const topic = await createTopic(namespace, kind);
    await rest(
      'PUT',
      `${routeOf(topic)}/${kind === 'scalable' ? 'subscriptions' : 'subscription'}/billing?type=STREAM`,
    );
    const sound = { subscriptions: [{ backlog: 0, caughtUp: true }], incomplete: [] };
    expect(await listConsumers(api, topic)).toMatchObject(sound);
    await (kind === 'scalable' ? startNewLedgers(namespace) : rest('PUT', `${routeOf(topic)}-partition-1/unload`));
    // Every load waits for the namespace's topic of policies, so that one is loaded again first.
    await createTopic(namespace, 'plain');
    await breakLoading(namespace);

    const unknown = { backlog: null, backlogUnknown: reason };
    expect(await listConsumers(api, topic)).toMatchObject({
      subscriptions: [
        {
          ...unknown,
          caughtUp: false,
          parts: kind === 'scalable' ? [unknown] : [{ backlog: 0 }, unknown, { backlog: 0 }],
        },
      ],
      incomplete: [reason],
    });
    expect(await resultOf(api, { check: 'backlog', topic, subscription: 'billing', max: 100 })).toMatchObject({
      passed: false,
      detail: reason,
    });
    const { findings, unchecked } = await diagnosis(api, { topic, forMs: 0 });
    expect(findings.map(({ code }) => code)).toEqual(['part-unavailable']);
    expect(unchecked).toContainEqual(
      expect.objectContaining({ reason, codes: expect.arrayContaining(['no-consumers']) }),
    );
    expect((await api.call('topic.delete', { connection, topic })).warnings).toContainEqual(reason);
    const stats = await cli([...sharedPulsarFlags(), 'stats', topic, '--json']).ended;
    expect([stats.status, stats.lines()]).toMatchObject([4, [{ sizeBytes: null, unknown: { sizeBytes: reason } }]]);

    await rest('DELETE', `/admin/v2/namespaces/${namespace}/persistence`);
    await expect.poll(() => listConsumers(api, topic)).toMatchObject(sound);
  },
);
