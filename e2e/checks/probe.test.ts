import { describe, expect, test } from 'vitest';
import { offered } from '../../electron/brokers/adapter.ts';
import type { Adapter, Capabilities, Topic } from '../../electron/brokers/adapter.ts';
import type { Consumed } from '../../electron/brokers/probing.ts';
import type { Publisher } from '../../electron/brokers/publish.ts';
import { WeirError } from '../../shared/model/errors.ts';
import { patched, withClusterCapability } from '../conformance/faults.ts';
import { brokerInventory, freshNamespace, sharedPulsar } from '../servers/pulsar.ts';
import { namespaceWithoutRetention } from '../support/dead-letters.ts';
import { connection } from '../support/engine.ts';
import { TEST_PERMIT } from '../support/write-permit.ts';
import { outcomesOf, probed, spoiledEngines } from './support.ts';
import type { ProbeInput } from './support.ts';

type Spoil = (adapter: Adapter) => Adapter;

const { serviceUrl: url, adminUrl } = sharedPulsar();
const engineWith = spoiledEngines({ url, adminUrl });
const refuse = () => Promise.reject(new WeirError('BROKER_REFUSED', 'Refused on purpose'));

const onTopics =
  (change: (topic: Topic) => Partial<Capabilities>): Spoil =>
  (adapter) =>
    patched(adapter, {
      async openTopic(name, signal) {
        const topic = await adapter.openTopic(name, signal);
        return patched(topic, { capabilities: { ...topic.capabilities, ...change(topic) } });
      },
    });

const onSends = (change: (send: Publisher['send']) => Publisher['send']) =>
  onTopics((topic) => {
    const publish = offered(topic, 'publish')!;
    const open = () => {
      const publisher = publish.open(undefined, TEST_PERMIT);
      return patched(publisher, { send: change((one) => publisher.send(one)) });
    };
    return { publish: patched(publish, { open }) };
  });

/** Keeps only this type of consumer, or none, so that a probe comes to the step under test sooner. */
const withConsumer =
  (name?: string, change = (receive: () => Promise<Consumed>) => receive): Spoil =>
  (adapter) =>
    withClusterCapability(adapter, 'consuming', (consuming) => ({
      ...consuming,
      types: consuming.types.filter((type) => type.name === name),
      async open(topic, type, signal) {
        const consumer = await consuming.open(topic, type, signal, TEST_PERMIT);
        return { ...consumer, receive: change(() => consumer.receive(signal)) };
      },
    }));

/** Holds back the first message of the ordering test until its key's second has passed. */
function reordering(receive: () => Promise<Consumed>): () => Promise<Consumed> {
  return async () => {
    const message = await receive();
    return message.key === 'k0' && message.value === 'order 0' ? reordering(receive)() : message;
  };
}

const pastConsumers =
  (spoil: Spoil): Spoil =>
  (adapter) =>
    spoil(withConsumer()(adapter));

const FAULTS: [step: string, fault: string, detail: RegExp, spoil: Spoil][] = [
  [
    'create',
    'the answer to a creation is lost',
    /Refused on purpose/,
    (adapter) =>
      withClusterCapability(adapter, 'scratchTopics', (real) => ({
        ...real,
        create: (...args) => real.create(...args).then(refuse),
      })),
  ],
  [
    'publish',
    'a send is refused',
    /Full/,
    onSends(() => async () => ({ outcome: 'failed', error: { code: 'BROKER_REFUSED', message: 'Full' } })),
  ],
  ['read back', 'a key is changed', /another key/, onSends((send) => (one) => send({ ...one, key: Buffer.from('x') }))],
  [
    'split',
    'a split does nothing',
    /no message went to a new segment/,
    onTopics((topic) => ({ layoutChanges: { ...offered(topic, 'layoutChanges')!, apply: async () => undefined } })),
  ],
  ['Checkpoint consumer', 'a key is out of order', /Message 2 of the key k0/, withConsumer('Checkpoint', reordering)],
  ['Stream consumer', 'a key is out of order', /Message 2 of the key k0/, withConsumer('Stream', reordering)],
  ['Queue consumer', 'it cannot receive', /Refused on purpose/, withConsumer('Queue', () => refuse)],
  [
    'dead letter',
    'a letter names no origin',
    /does not name the topic/,
    pastConsumers(onTopics((topic) => ({ deadLetters: patched(offered(topic, 'deadLetters')!, { conventions: [] }) }))),
  ],
  [
    'commit',
    'a commit is refused',
    /Refused on purpose/,
    pastConsumers(
      onTopics((topic) => ({
        transactionalPublish: {
          begin: async (ms) => ({
            ...(await offered(topic, 'transactionalPublish')!.begin(ms, TEST_PERMIT)),
            commit: refuse,
          }),
        },
      })),
    ),
  ],
  [
    'abort',
    'an abort commits',
    /aborted transaction was delivered/,
    pastConsumers(
      onTopics((topic) => ({
        transactionalPublish: {
          async begin(ms) {
            const real = await offered(topic, 'transactionalPublish')!.begin(ms, TEST_PERMIT);
            const commitInstead = () => real.commit().catch(() => undefined);
            return { ...real, [Symbol.asyncDispose]: () => commitInstead().then(() => real[Symbol.asyncDispose]()) };
          },
        },
      })),
    ),
  ],
];

async function probeWith(spoil: Spoil, fields: ProbeInput = {}, place = freshNamespace) {
  const [api, namespace] = await Promise.all([engineWith(spoil), place()]);
  const result = await probed(api, { prefix: `${namespace}/probe`, messages: 1, ...fields });
  return { api, result, left: Object.keys(await brokerInventory(namespace)) };
}

describe.concurrent('a probe of Pulsar', () => {
  test('takes every step, even where nothing is retained, is audited, and leaves nothing', async () => {
    const { api, result, left } = await probeWith((adapter) => adapter, { messages: 5 }, namespaceWithoutRetention);
    expect(result).toMatchObject({ passed: true, leftBehind: [], detail: expect.stringMatching(/^5 round trips/) });
    const steps = [...FAULTS.map(([step]) => step), 'remove'];
    expect(Object.entries(outcomesOf(result))).toEqual(steps.map((step) => [step, 'passed']));
    expect(result.latency!.slowestMs).toBeGreaterThanOrEqual(result.latency!.medianMs);
    expect(left).toEqual([]);
    expect(await api.call('audit.list', { connection })).toMatchObject([
      { event: 'done', action: 'checks.probe', data: { result: { latency: result.latency } } },
      { event: 'started' },
    ]);
  });

  test.each(FAULTS)('fails at "%s" when %s, and leaves nothing', async (step, _, detail, spoil) => {
    const { result, left } = await probeWith(spoil);
    expect(result.steps!.filter(({ outcome }) => outcome === 'failed')).toEqual([
      { name: step, outcome: 'failed', detail: expect.stringMatching(detail) },
    ]);
    expect(result).toMatchObject({
      passed: false,
      detail: expect.stringContaining(`"${step}" failed`),
      leftBehind: [],
    });
    expect(left).toEqual([]);
  });

  test('skips a step that the broker does not offer, and says so', async () => {
    const { result } = await probeWith(pastConsumers(onTopics(() => ({ transactionalPublish: { absent: 'Off.' } }))));
    expect(result).toMatchObject({ passed: true, detail: expect.stringContaining('skipped: commit, abort') });
  });

  test('fails at its timeout when messages are confirmed and lost, and leaves nothing', async () => {
    const losing = onSends(() => async () => ({ outcome: 'sent' }));
    const { result, left } = await probeWith(losing, { timeout: '1s' });
    expect(result).toMatchObject({ passed: false, detail: expect.stringContaining('timeout of 1s ran out') });
    expect(left).toEqual([]);
  });

  test('fails, and names the topic there and in the audit log, when it cannot remove it', async () => {
    const keeping: Spoil = (adapter) =>
      withClusterCapability(adapter, 'scratchTopics', (real) => ({ ...real, remove: refuse }));
    const { api, result, left } = await probeWith((adapter) =>
      withClusterCapability(keeping(adapter), 'consuming', () => ({ absent: 'Off.' })),
    );
    expect(left).toHaveLength(1);
    expect(result).toMatchObject({ passed: false, leftBehind: left });
    expect(result.detail).toContain(`${left[0]} could not be removed, so delete it yourself. Refused on purpose.`);
    const [ending] = await api.call('audit.list', { connection });
    expect(ending).toMatchObject({ event: 'partial', data: { result: { leftBehind: left } } });
  });
});
