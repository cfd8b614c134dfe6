import { expect, test } from 'vitest';
import { sharedKafka } from '../servers/kafka.ts';
import { builtCli } from '../support/cli.ts';
import { scratchFolder } from '../support/engine.ts';
import { freshName } from '../witnesses/kafka.ts';
import type { KafkaMessage } from '../witnesses/kafka.ts';
import { kafkaWitness } from './support.ts';

const [witness, cli] = await Promise.all([kafkaWitness(), builtCli(scratchFolder())]);
const dlq = (...args: string[]) => cli(['-c', sharedKafka().url, 'dlq', ...args]).ended;

test("a queue's name does not send orders to payments: the headers are offered, and once accepted they decide", async () => {
  const [orders, payments] = [await witness.createTopic({ partitions: 2 }), await witness.createTopic()];
  const queue = await witness.createTopic({ name: `${payments}.dlq`, partitions: 1 });
  const originals = ['a', 'b', 'c'].map((value) => ({ key: 'k', value, partition: 1 }));
  await witness.produce({ topic: orders, messages: originals });
  const letter = (offset: number, error: string): KafkaMessage => ({
    key: 'k',
    value: originals[offset]!.value,
    headers: [
      ['trace', 't'],
      ['x-original-topic', orders],
      ['x-original-partition', Buffer.from([0, 0, 0, 1])],
      ['x-original-offset', Buffer.from([0, 0, 0, 0, 0, 0, 0, offset])],
      ['x-error', error],
    ],
  });
  const failures = [
    letter(2, 'No stock for 17\n\tat A.b(A.java:1)'),
    letter(0, 'No stock for 4'),
    letter(1, 'Timed out'),
  ];
  await witness.produce({ topic: queue, messages: failures });

  const refused = await dlq('replay', queue, '--yes');
  expect([refused.status, refused.stderr]).toEqual([2, expect.stringContaining(`x-original-topic says ${orders}`)]);
  expect(refused.stderr).toContain(`weir dlq mark ${queue} --preview`);
  expect((await dlq('mark', queue, '--preview')).stdout).toMatch(/origin +header:x-original-topic +3 of 3/);
  expect((await dlq('groups', queue, '--json')).lines()).toMatchObject([
    { value: 'No stock for #', count: 2 },
    { value: 'Timed out', count: 1 },
  ]);

  expect((await dlq('mark', queue, '--accept')).status).toBe(0);
  expect((await dlq('replay', queue, '--yes', '--json')).lines().at(-1)).toMatchObject({ sent: 3 });
  const copies = (await witness.read(orders)).slice(3);
  expect(
    copies.map(({ partition, value, headers }) => [partition, String(value), headers.map(([name]) => name)]),
  ).toEqual(originals.map(({ value }) => [1, value, ['trace', 'weir-replay-of']]));
  expect(await witness.read(payments)).toEqual([]);
});

test('a target that only the name suggests says so in the plan, until a mark gives the source', async () => {
  const source = await witness.createTopic({ name: freshName() });
  const queue = await witness.createTopic({ name: `${source}-dlq` });
  await witness.produce({ topic: queue, messages: [{ value: 'bare' }] });
  const plan = async () => (await dlq('replay', queue, '--json')).lines()[0];
  expect(await plan()).toMatchObject({
    facts: expect.arrayContaining([['To', `${source} (guessed from the queue's name)`]]),
    warnings: expect.arrayContaining([expect.stringContaining(`The target of 1 letter is a guess: ${source}.`)]),
    detail: { targets: [{ topic: source, guess: 'name' }] },
  });
  expect((await dlq('mark', queue, '--source', source, '--json')).lines()).toEqual([
    { topic: queue, mark: { isQueue: true, source } },
  ]);
  expect(JSON.stringify(await plan())).not.toMatch(/guessed|a guess/);
});

test("envelopes without a key lie in several partitions, and still go out in their keys' order", async () => {
  const [source, queue] = [await witness.createTopic(), await witness.createTopic({ partitions: 3 })];
  const values = ['placed', 'paid', 'packed', 'sent', 'returned'];
  const envelopes = values.map((body, index) => ({
    value: JSON.stringify({ topic: source, error: 'No stock', key: 'o-1', payload: body }),
    partition: [2, 0, 1, 0, 2][index]!,
    timestamp: Date.now() - 1000 + index * 10,
  }));
  await witness.produce({ topic: queue, messages: envelopes });
  expect((await dlq('mark', queue, '--accept')).status).toBe(0);
  expect((await dlq('replay', queue, '--yes')).status).toBe(0);
  expect((await witness.read(source)).map(({ key, value }) => `${String(key)} ${String(value)}`)).toEqual(
    values.map((value) => `o-1 ${value}`),
  );
});

test('a key that has moved to another partition of its source goes out oldest first', async () => {
  const source = await witness.createTopic({ partitions: 2 });
  const [queue, target] = [await witness.createTopic(), await witness.createTopic()];
  const originals = [
    { key: 'k', value: 'old', partition: 1, timestamp: Date.now() - 2000 },
    { key: 'k', value: 'new', partition: 0, timestamp: Date.now() - 1000 },
  ];
  await witness.produce({ topic: source, messages: originals });
  const letters = originals.toReversed().map(({ key, value, partition }): KafkaMessage => {
    const origin = Object.entries({ topic: source, partition, offset: 0 });
    return { key, value, headers: origin.map(([name, fact]) => [`__connect.errors.${name}`, String(fact)]) };
  });
  await witness.produce({ topic: queue, messages: letters });
  expect((await dlq('replay', queue, '--to', target, '--yes')).status).toBe(0);
  expect((await witness.read(target)).map(({ value }) => String(value))).toEqual(['old', 'new']);
});
