import { afterAll, describe, test } from 'vitest';
import { freshNamespace, rest } from '../servers/pulsar.ts';
import { applied } from '../support/changes.ts';
import { deadLetter } from '../support/dead-letters.ts';
import { connection, numbered, testEngine } from '../support/engine.ts';
import { createTopic, reshape, routeOf } from '../support/pulsar-topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import { commonChecks } from './common-checks.ts';
import { expecting } from './support.ts';

const [api, witness, namespace] = await Promise.all([
  testEngine({ readOnly: false }),
  startWitness(),
  freshNamespace(),
]);
afterAll(() => witness.close());
const { passes, fails, cannotRun } = expecting(api);

describe.concurrent('on Pulsar', () => {
  commonChecks({
    api,
    createTopic: () => createTopic(namespace, 'scalable'),
    keyOf: (_, key) => key,
    write: (topic, messages) => witness.produce({ topic, messages }),
    consume: (topic, subscription, count) => witness.take({ topic, subscription, count }),
    deadLetter: (topic) => deadLetter(witness, { topic }),
  });

  test('a sealed segment is not counted, and a subscription that a split left behind has no known backlog', async () => {
    const topic = await createTopic(namespace, 'scalable');
    await witness.produce({ topic, messages: numbered(0, 1) });
    await witness.take({ topic, subscription: 'away', shared: true, count: 1 });
    await reshape(topic, 'split/0');
    await witness.produce({ topic, messages: numbered(1, 11) });
    await passes({ check: 'segments', topic, min: 2, max: 2 }, /2 active segments/);
    await fails({ check: 'backlog', topic, max: 1000 }, /unknown, because it has no position in segment 1, 2/);
    await fails({ check: 'backlog-age', topic, max: '1h' }, /unknown/);

    const findings = { check: 'findings', topic, for: '0s' } as const;
    await fails({ ...findings, max: 'warning' }, /1 critical.*segment-uncovered/);
    await api.call('findings.mute', { connection, topic, code: 'segment-uncovered' });
    await passes({ ...findings, max: 'warning' }, /1 muted/);
  });

  test("a topic's queue is found without its name, and letters that were replayed no longer count", async () => {
    const topic = await createTopic(await freshNamespace(), 'plain');
    await passes({ check: 'dead-letters', topic, max: 0 });
    await cannotRun({ check: 'dead-letters', queue: topic, max: 0 }, 'INVALID_INPUT', /name it as "topic"/);
    await witness.produce({ topic, messages: numbered(0, 1) });
    const queue = await deadLetter(witness, { topic });
    await fails({ check: 'dead-letters', topic, max: 0 }, new RegExp(`^1 dead letter waits.* ${queue} has 1\\.$`));
    const { setId } = (await Array.fromAsync(api.stream('letters.open', { connection, from: { queue } }))).at(-1)!;
    await applied(api, api.call('letters.replay', { setId: setId! }));
    await passes({ check: 'dead-letters', topic, max: 0 });
  });

  test('an open transaction is judged by its age, or by bounds where the broker hides that', async () => {
    const [classic, scalable] = [await createTopic(namespace, 'plain'), await createTopic(namespace, 'scalable')];
    await rest('PUT', `${routeOf(classic)}/subscription/billing`);
    await passes({ check: 'transaction-age', topic: classic, max: '1ms' }, /^No transaction is open/);
    await witness.produce({ topic: scalable, messages: numbered(0, 1) });
    for (const topic of [classic, scalable])
      await witness.produce({ topic, messages: numbered(1, 1), transaction: 'open' });
    await fails({ check: 'transaction-age', topic: classic, max: '1ms' }, /^Transaction \S+ on .* over the limit/);
    await passes({ check: 'transaction-age', topic: classic, max: '1h' }, /has been open for \d/);
    await fails({ check: 'backlog-age', topic: classic, max: '1ms' }, /held back, at an unknown age/);
    await passes({ check: 'transaction-age', topic: scalable, max: '1h' }, /open for at most/);
    await fails({ check: 'transaction-age', topic: scalable, max: '1ms' }, /open for at least/);
    await witness.endTransactions('abort');
    await passes({ check: 'transaction-age', topic: classic, max: '1ms' }, /^No transaction is open/);
  });

  test('an expression that never ends costs only its own check', async () => {
    const topic = await createTopic(namespace, 'plain');
    await witness.produce({ topic, messages: [{ key: 'k', value: `{"s":"${'a'.repeat(60)}!"}` }] });
    const head = { check: 'head', topic, key: 'k' } as const;
    const own = expecting(await testEngine());
    await own.cannotRun({ ...head, expect: 'value.s.matches("^(a+)+$")', timeout: '500ms' }, 'TIMEOUT', /of 500ms/);
    await own.passes({ ...head, expect: 'value.s.endsWith("!")' });
  });
});
