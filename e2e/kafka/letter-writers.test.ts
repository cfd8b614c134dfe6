import { expect, test } from 'vitest';
import { applied } from '../support/changes.ts';
import { connection } from '../support/engine.ts';
import { freshName } from '../witnesses/kafka.ts';
import type { KafkaMessage, LetterWriter } from '../witnesses/kafka.ts';
import { kafkaEngine, kafkaWitness } from './support.ts';

const [witness, api] = await Promise.all([kafkaWitness(), kafkaEngine()]);

async function openLetters(queue: string) {
  const { setId = '' } = (await Array.fromAsync(api.stream('letters.open', { connection, from: { queue } }))).at(-1)!;
  const letters = (await Array.fromAsync(api.stream('letters.read', { setId }))).flatMap((update) => update.letters);
  return { setId, letters };
}

const WRITERS: { writer: LetterWriter; queue: string; namesGroup: boolean; attempts: number | null }[] = [
  { writer: 'connect', queue: 'TOPIC-dlq', namesGroup: true, attempts: null },
  { writer: 'streams', queue: 'TOPIC-dlq', namesGroup: false, attempts: null },
  { writer: 'spring', queue: 'TOPIC.DLT', namesGroup: true, attempts: null },
  { writer: 'springRetries', queue: 'TOPIC-dlt', namesGroup: true, attempts: 3 },
  { writer: 'cloudStream', queue: 'error.TOPIC.GROUP', namesGroup: false, attempts: null },
];

test.concurrent.each(WRITERS)(
  "letters of $writer lead to their originals, and a replay removes only that writer's headers",
  async ({ writer, queue: pattern, namesGroup, attempts }) => {
    const [topic, group] = [`${freshName()}.orders`, freshName('billing')];
    const queue = pattern.replace('TOPIC', topic).replace('GROUP', group);
    await Promise.all([witness.createTopic({ name: topic, partitions: 3 }), witness.createTopic({ name: queue })]);
    const originals = ['{ "n": 1.0 }', '{ "n": 2.0 }'].map((value): KafkaMessage => {
      return { key: 'k', value, partition: 2, headers: [['trace', 't']] };
    });
    const positions = await witness.produce({ topic, messages: originals });
    await witness.fail({ writer, topic, group, queue });

    const { setId, letters } = await openLetters(queue);
    const reason = expect.stringMatching(/NumberFormatException.*Not a number/s);
    const consumer = namesGroup ? group : null;
    expect(letters).toMatchObject(
      positions.map((position) => ({ origin: { topic, position }, original: 'found', consumer, reason, attempts })),
    );
    expect((await applied(api, api.call('letters.replay', { setId }))).counts).toEqual({ sent: 2 });
    const copies = (await witness.read(topic)).slice(2);
    expect(
      copies.map(({ partition, value, headers }) => [partition, String(value), headers.map(([name]) => name)]),
    ).toEqual(originals.map(({ value }) => [2, value, ['trace', 'weir-replay-of']]));
  },
);

test("a letter of ruststream goes where its queue's name says with its own headers, and an aborted one is no letter", async () => {
  const topic = await witness.createTopic({ partitions: 3 });
  const queue = await witness.createTopic({ name: `${topic}-dlt` });
  const [javaChoice = ''] = await witness.produce({ topic, messages: [{ key: 'k', value: 'original' }] });
  const messages: KafkaMessage[] = [
    {
      key: 'k',
      value: 'failed',
      headers: [
        ['x-exception-message', 'its own'],
        ['x-ruststream-retry-count', '3'],
      ],
    },
  ];
  await witness.produce({ topic: queue, messages });
  await witness.produce({ topic: queue, messages, transaction: { id: freshName(), end: 'abort' } });
  const { setId, letters } = await openLetters(queue);
  expect(letters).toMatchObject([{ origin: { topic, position: null }, attempts: 3 }]);
  expect((await applied(api, api.call('letters.replay', { setId }))).counts).toEqual({ sent: 1 });
  expect((await witness.read(topic))[1]).toMatchObject({
    partition: Number.parseInt(javaChoice),
    headers: [
      ['x-exception-message', Buffer.from('its own')],
      ['weir-replay-of', expect.any(Buffer)],
    ],
  });
});
