import { expect, test } from 'vitest';
import { resultOf } from '../checks/support.ts';
import { freshNamespace, rest } from '../servers/pulsar.ts';
import { builtCli, sharedPulsarFlags } from '../support/cli.ts';
import { listConsumers } from '../support/consumers.ts';
import { connection, scratchFolder, testEngine } from '../support/engine.ts';
import { diagnosis } from '../support/findings.ts';
import { breakLoading, createTopic, routeOf, startNewLedgers } from '../support/pulsar-topics.ts';

const [api, cli] = await Promise.all([testEngine({ readOnly: false }), builtCli(scratchFolder())]);
const reason = expect.stringContaining('gave no stats');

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
    await using broken = await breakLoading(namespace, () =>
      kind === 'scalable' ? startNewLedgers(namespace) : rest('PUT', `${routeOf(topic)}-partition-1/unload`),
    );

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
    if (kind === 'partitioned')
      expect((await api.call('topic.overview', { connection, topic })).incomplete).toContainEqual(reason);

    await broken[Symbol.asyncDispose]();
    await expect.poll(() => listConsumers(api, topic)).toMatchObject(sound);
  },
);
