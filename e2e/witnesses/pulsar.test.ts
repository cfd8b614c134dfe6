import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { brokerInventory, freshNamespace, rest } from '../servers/pulsar.ts';
import { startWitness, type Witness } from './pulsar.ts';

let witness: Witness;
let namespace: string;

beforeAll(async () => {
  [witness, namespace] = await Promise.all([startWitness(), freshNamespace()]);
});
afterAll(() => witness.close());

describe.each(['topic', 'persistent'])('the witness on %s:// names', (scheme) => {
  async function newTopic(name: string) {
    if (scheme === 'topic') await rest('PUT', `/admin/v2/scalable/${namespace}/${name}?numInitialSegments=1`);
    return `${scheme}://${namespace}/${scheme === 'topic' ? name : `classic-${name}`}`;
  }

  test('reads back null, empty and binary fields as it wrote them', async () => {
    const topic = await newTopic('fields');
    const binary = Buffer.from([0xff, 0xfe]);
    const ids = await witness.produce({
      topic,
      compression: 'ZSTD',
      messages: [
        { key: 'a', value: 'é', properties: { h: '1' }, eventTime: 1234 },
        { key: binary, value: binary, orderingKey: 'o' },
        { key: null, value: null },
        { key: '', value: '' },
      ],
    });
    const seen = await witness.read({ topic, count: 4 });
    expect(seen).toMatchObject([
      { key: 'a', text: 'é', properties: { h: '1' }, eventTime: 1234 },
      { key: binary, value: binary, orderingKey: Buffer.from('o') },
      { key: null, value: null },
      { key: '', text: '' },
    ]);
    expect(seen.map(({ id }) => id)).toEqual(ids);
  });

  test('fills each entry with exactly the batch size', async () => {
    const messages = Array.from({ length: 7 }, (_, index) => ({ key: 'k', value: `${index}` }));
    const ids = await witness.produce({ topic: await newTopic('batches'), messages, batching: { maxMessages: 3 } });
    const entries = Map.groupBy(ids, (id) => /\d+:\d+(?=:-?\d+)/.exec(id)?.[0]);
    expect([...entries.values()].map((entry) => entry.length)).toEqual([3, 3, 1]);
  });

  test('shows a transaction only once it is committed', async () => {
    const topic = await newTopic('transactions');
    await witness.produce({ topic, transaction: 'abort', messages: [{ value: 'aborted' }] });
    await witness.produce({ topic, transaction: 'commit', messages: [{ value: 'committed', orderingKey: 'o' }] });
    await witness.produce({ topic, transaction: 'open', messages: [{ value: 'late' }] });
    expect(await witness.read({ topic, count: 1 })).toMatchObject([{ text: 'committed' }]);
    await witness.endTransactions('commit');
    expect(await witness.read({ topic, count: 2 })).toMatchObject([{ text: 'committed' }, { text: 'late' }]);
  });

  test('chunks and encrypts', async () => {
    const topic = await newTopic('large');
    const value = 'x'.repeat(5000);
    await witness.produce({ topic, chunking: { chunkSize: 1000 }, messages: [{ value }] });
    expect(await witness.read({ topic, count: 1 })).toMatchObject([{ text: value }]);
    expect(await witness.produce({ topic, encrypt: true, messages: [{ value }] })).toHaveLength(1);
  });

  test('registers a new schema version for a new definition', async () => {
    const topic = await newTopic('schemas');
    const id = { name: 'id', type: 'long' };
    for (const fields of [[id], [id, { name: 'note', type: ['null', 'string'], default: null }]]) {
      const definition = { type: 'record', name: 'Order', fields };
      await witness.produce({ topic, schema: { type: 'AVRO', definition }, messages: [{ data: { id: 1n } }] });
    }
    expect(await witness.read({ topic, count: 2 })).toMatchObject([
      { schemaVersion: 0, value: Buffer.from([2]) },
      { schemaVersion: 1, value: Buffer.from([2, 0]) },
    ]);
  });

  test('generates orders with needles, and reading them leaves nothing behind', async () => {
    const topic = await newTopic('generated');
    await witness.generate({ topic, count: 1000, needleEvery: 500 });
    const seen = await witness.read({ topic, count: 1000 });
    expect(seen).toHaveLength(1000);
    expect(seen.filter(({ text }) => text?.includes('needle')).map(({ key }) => key)).toEqual(['k499', 'k999']);
    await expect.poll(async () => (await brokerInventory(namespace))[topic]).toEqual({});
  });
});
