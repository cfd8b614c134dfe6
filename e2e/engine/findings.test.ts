import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { PulsarClient } from '../../electron/pulsar-client/index.ts';
import { brokerInventory, freshNamespace, rest, sharedPulsar } from '../servers/pulsar.ts';
import { applied } from '../support/changes.ts';
import { builtCli, sharedPulsarFlags } from '../support/cli.ts';
import { expectLoss } from '../support/consumers.ts';
import { deadLetter, namespaceWithoutRetention } from '../support/dead-letters.ts';
import { connection, numbered, scratchFolder, testEngine } from '../support/engine.ts';
import { diagnosis, watcherOf } from '../support/findings.ts';
import { createTopic, reshape, routeOf } from '../support/pulsar-topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';

const [api, witness, namespace, start] = await Promise.all([
  testEngine({ readOnly: false }),
  startWitness(),
  freshNamespace(),
  builtCli(scratchFolder()),
]);
// Java writes and consumes. Weir's own client plays the consumers that must stay, or go, one at a time.
const client = new PulsarClient(sharedPulsar());
afterAll(() => Promise.all([witness.close(), client.close()]));

const weir = (...args: string[]) => start([...sharedPulsarFlags(), ...args]).ended;
const write = (topic: string, first: number, count: number) =>
  witness.produce({ topic, messages: numbered(first, count) });
const setPolicy = (own: string, route: string, value: unknown) =>
  rest('POST', `/admin/v2/namespaces/${own}/${route}`, value);
const subscribe = (topic: string, name: string) =>
  rest('PUT', `${routeOf(topic)}/${topic.startsWith('topic') ? 'subscriptions' : 'subscription'}/${name}?type=STREAM`);

describe.concurrent('on Pulsar', () => {
  test('a busy topic whose consumers keep up has no finding, and looking leaves it as it was', async () => {
    const own = await freshNamespace();
    const topic = await createTopic(own, 'scalable', { parts: 2 });
    await using producer = await client.createProducer({ topic });
    await using stream = await client.createStreamConsumer({ topic, subscription: 'stream' });
    await using queue = await client.createQueueConsumer({ topic, subscription: 'queue' });
    const doctor = start([...sharedPulsarFlags(), 'doctor', topic, '--for', '3s', '--json']);
    let sent = 0;
    for (; doctor.status === null; sent += 22) {
      await Promise.all([producer.sendAll(numbered(sent, 22)), sleep(50)]);
      for (let taken = 0; taken < 22; taken++) {
        stream.acknowledgeCumulative((await stream.receive())!);
        queue.acknowledge((await queue.receive())!);
      }
    }
    expect(sent).toBeGreaterThan(0);
    expect(doctor).toMatchObject({ status: 0, stdout: '', stderr: '' });
    const untouched = { [topic]: { stream: { msgBacklog: 0 }, queue: { msgBacklog: 0 } } };
    await vi.waitFor(async () => expect(await brokerInventory(own)).toEqual(untouched), 20_000);
  });

  test('a subscription that a split left behind is critical, can be muted, and its fix holds through the next split', async () => {
    const topic = await createTopic(namespace, 'scalable');
    const watcher = watcherOf(api, topic);
    await write(topic, 0, 5);
    await witness.take({ topic, subscription: 'away', shared: true, count: 5 });
    await reshape(topic, 'split/0');
    await write(topic, 5, 11);
    await reshape(topic, 'split/1');
    const finding = await watcher.sees('segment-uncovered');
    const found = await weir('doctor', topic, '--for', '0', '--no-read', '--json');
    expect(found.status).toBe(1);
    expect(found.lines()).toMatchObject([
      {
        code: 'segment-uncovered',
        severity: 'critical',
        topic,
        message: expect.stringContaining('away is missing from segments 1, 2, 3 and 4'),
        fix: expect.any(String),
        command: `weir subscription cover ${topic} away`,
      },
    ]);
    expect((await weir('doctor', 'mute', topic, 'segment-uncovered', '--for', '1h')).status).toBe(0);
    expect(await weir('doctor', topic, '--for', '0', '--no-read')).toMatchObject({
      status: 0,
      stdout: '',
      stderr: expect.stringContaining('No findings; 1 muted.'),
    });

    await watcher.fix(finding);
    await watcher.seesClear('segment-uncovered');
    await reshape(topic, 'split/2');
    expect((await diagnosis(api, { topic })).findings.map(({ code }) => code)).not.toContain('segment-uncovered');
    expect(await witness.take({ topic, subscription: 'away', shared: true, count: 11 })).toHaveLength(11);
  });

  test('a consumer that stalls in a parent is named with its message, and so are the children that wait', async () => {
    const topic = await createTopic(namespace, 'scalable');
    const watcher = watcherOf(api, topic, { read: true });
    await write(topic, 0, 10);
    await using consumer = await client.createStreamConsumer({ topic, subscription: 'audit', name: 'pod-1' });
    const received = [];
    while (received.length < 10) received.push((await consumer.receive())!);
    consumer.acknowledgeCumulative(received[2]!);
    await reshape(topic, 'split/0');
    await write(topic, 10, 11);
    const { position } = await watcher.sees('consumer-stalled', {
      where: ({ message }) => message.includes('7 entries'),
    });
    expect((await api.call('messages.get', { connection, topic, position: position! })).value).toEqual({ text: 'v3' });
    const { message } = await watcher.sees('waiting-for-parent', { where: ({ severity }) => severity === 'warning' });
    expect(message).toBe(
      'audit cannot start segments 1 and 2 until it has drained segment 0: 7 entries, and not moving.',
    );
    expect((await diagnosis(api, { topic })).layoutChanges).toMatchObject([{ text: 'Segment 0 split into 1 and 2' }]);

    consumer.acknowledgeCumulative(received[9]!);
    for (let taken = 0; taken < 11; taken++) consumer.acknowledgeCumulative((await consumer.receive())!);
    await watcher.seesClear('waiting-for-parent');
    await watcher.seesClear('consumer-stalled');
  });

  test('a backlog that nobody consumes is found as that, and as growing while it grows', async () => {
    const topic = await createTopic(namespace, 'partitioned');
    const watcher = watcherOf(api, topic);
    await subscribe(topic, 'billing');
    let count = 0;
    await watcher.sees('backlog-growing', { provoke: () => write(topic, (count += 5) - 5, 5) });
    await watcher.seesClear('backlog-growing');
    expect((await watcher.sees('no-consumers')).message).toBe(
      `billing is ${count.toLocaleString('en')} entries behind, and no consumer is connected.`,
    );
    await rest('POST', `${routeOf(topic)}/subscription/billing/skip_all`);
    await watcher.seesClear('no-consumers');
  });

  test('open transactions are found on both kinds of topic, and the classic one is aborted by its fix', async () => {
    const topics = [await createTopic(namespace, 'plain'), await createTopic(namespace, 'scalable')];
    const [classic, scalable] = topics.map((topic) => watcherOf(api, topic));
    for (const topic of topics.toReversed())
      await witness.produce({ topic, messages: numbered(0, 2), transaction: 'open' });
    const [named, hidden] = await Promise.all([
      classic!.sees('held-by-transaction'),
      scalable!.sees('held-by-transaction'),
    ]);
    expect(hidden).toMatchObject({
      plan: null,
      message: expect.stringContaining('keeps 2 entries from every consumer'),
    });
    await classic!.fix(named);
    await classic!.seesClear('held-by-transaction');
    // They are ended in the order in which they began, and the last fails, since the fix has aborted it.
    await witness.endTransactions('abort').catch(() => undefined);
    await scalable!.seesClear('held-by-transaction');
  });

  test('dead letters are counted without reading them, and their unprotected queue is mended by its fix', async () => {
    const own = await namespaceWithoutRetention();
    const topic = await createTopic(own, 'scalable');
    await rest('PUT', `${routeOf(topic)}/subscriptions/billing?type=QUEUE`);
    await write(topic, 0, 3);
    const queue = await deadLetter(witness, { topic, on: 'v1' });
    const watcher = watcherOf(api, queue);
    expect((await watcher.sees('dead-letters')).message).toMatch(/^At least 1 dead letter has/);
    expect((await watcherOf(api, topic, { read: true }).sees('dead-letters')).message).toMatch(/^1 dead letter has/);
    await watcher.fix(await watcher.sees('dlq-unprotected'));
    await watcher.seesClear('dlq-unprotected');

    const { setId } = (await Array.fromAsync(api.stream('letters.open', { connection, from: { queue } }))).at(-1)!;
    await applied(api, api.call('letters.replay', { setId: setId! }));
    expect((await diagnosis(api, { topic: queue })).findings).toEqual([]);
  });

  test.each([20, 1])('3,000 letters in %i batches are still reported once 76 are replayed', async (batches) => {
    const own = await freshNamespace();
    const topic = await createTopic(own, 'plain');
    const queue = `${topic}-billing-DLQ`;
    await rest('PUT', routeOf(queue));
    const batching = { maxMessages: 3000 / batches };
    await witness.produce({ topic: queue, messages: numbered(0, 3000), batching });
    const { setId } = (await Array.fromAsync(api.stream('letters.open', { connection, from: { queue } }))).at(-1)!;
    await applied(api, api.call('letters.replay', { setId: setId!, topic, limit: 76 }));
    const { message } = await watcherOf(api, queue).sees('dead-letters');
    expect(message).toMatch(batches === 1 ? /^2,924 dead letters have/ : /^At least \d+ dead letters have/);
  });

  test.each(['plain', 'partitioned', 'scalable'] as const)("Java's reader protects no %s queue", async (kind) => {
    const queue = await createTopic(await namespaceWithoutRetention(), kind);
    await api.call('queues.mark', { connection, topic: queue, mark: { isQueue: true } });
    const reading = witness.read({ topic: queue, count: 2 });
    await write(queue, 0, 1);
    const route = `${routeOf(queue)}/${kind === 'partitioned' ? 'partitioned-stats' : 'stats'}`;
    const listed = async () => Object.keys((await rest<{ subscriptions: object }>('GET', route)).subscriptions);
    await vi.waitFor(async () => expect(await listed()).not.toEqual([]), 20_000);
    const { protection } = (await api.call('queues.get', { connection, topic: queue }))!;
    expect(protection).toMatchObject({ subscriptions: [], risk: expect.stringContaining('No subscription holds') });
    expect((await watcherOf(api, queue).sees('dlq-unprotected')).plan).not.toBeNull();
    await write(queue, 1, 1);
    await reading;
  });

  test('a hot key and a revived key are found only by reading, and no key reaches the Markdown', async () => {
    const own = await freshNamespace();
    const topic = await createTopic(own, 'scalable');
    const watcher = watcherOf(api, topic, { read: true });
    const batching = { maxMessages: 100 };
    const hot = Array.from({ length: 120 }, () => ({ key: 'customer-7', value: 'secret-value' }));
    await witness.produce({ topic, messages: [...hot, ...numbered(0, 80)], batching });
    await reshape(topic, 'split/0');
    await witness.produce({ topic, messages: [{ key: 'k1', value: null }] });
    expect((await diagnosis(api, { namespaces: [own], read: undefined })).findings).toEqual([]);
    expect((await watcher.sees('hot-key')).keys).toEqual([{ text: 'customer-7' }]);
    expect((await watcher.sees('compaction-revives-key')).keys).toEqual([{ text: 'k1' }]);
    const { stdout } = await weir('doctor', '-n', own, '--read', '--for', '0', '--markdown');
    expect(stdout).toMatch(/`hot-key`.*One key carries 60%[^]*`compaction-revives-key`/);
    expect(stdout).not.toMatch(/customer-7|secret-value|k1/);

    await witness.produce({ topic, messages: numbered(0, 400), batching });
    const rereading = watcherOf(api, topic, { read: true });
    await rereading.seesClear('hot-key');
    await rereading.seesClear('compaction-revives-key');
  });

  test('a topic that may not split for its consumers says so, until its fix raises the limit', async () => {
    const topic = await createTopic(namespace, 'scalable');
    const watcher = watcherOf(api, topic);
    await rest('POST', `${routeOf(topic)}/autoScalePolicy`, { enabled: true, maxSegments: 1 });
    await using _first = await client.createCheckpointConsumer({ topic, group: 'pods' });
    // The broker thinks again when a consumer joins, and otherwise only once a minute.
    const joinUntilBroker = async (isBlocked: boolean): Promise<AsyncDisposable> => {
      for (;;) {
        const second = await client.createCheckpointConsumer({ topic, group: 'pods' });
        const { autoScale } = await rest<{ autoScale: { blockedReason?: string } }>('GET', `${routeOf(topic)}/stats`);
        if (Boolean(autoScale.blockedReason) === isBlocked) return second;
        await second.close();
      }
    };
    {
      await using _second = await joinUntilBroker(true);
      await watcher.fix(await watcher.sees('autoscale-blocked'));
    }
    await using _second = await joinUntilBroker(false);
    await watcher.seesClear('autoscale-blocked');
  });

  test.for(['scalable', 'plain'] as const)(
    'on a %s topic, the limits that stop consumers and producers are found',
    async (kind) => {
      const own = await freshNamespace();
      await setPolicy(own, 'maxUnackedMessagesPerConsumer', 5);
      const topic = await createTopic(own, kind);
      const watcher = watcherOf(api, topic);
      await write(topic, 0, 30);
      await using consumer = await client.createQueueConsumer({
        topic,
        subscription: 'slow',
        name: 'pod-1',
        prefetch: 10,
      });
      expect((await watcher.sees('consumer-blocked')).evidence).toEqual([
        [expect.stringMatching(/^pod-1, /), expect.any(String)],
      ]);
      await setPolicy(own, 'backlogQuota', { limitSize: 500, limitTime: -1, policy: 'producer_exception' });
      await watcher.sees('producer-blocked', { where: ({ severity }) => severity === 'critical' });
      await consumer.close();
      await watcher.seesClear('consumer-blocked');
      await watcher.fix(await watcher.sees('producer-blocked'));
      await watcher.seesClear('producer-blocked');
    },
  );

  test('a backlog near its time to live is found, and then the messages that expired', async () => {
    const own = await freshNamespace();
    const topic = await createTopic(own, 'plain');
    const watcher = watcherOf(api, topic);
    await subscribe(topic, 'late');
    await write(topic, 0, 4);
    // A TTL could take the backlog before it is seen. This limit evicts only closed ledgers, and there is none.
    await setPolicy(own, 'backlogQuota?backlogQuotaType=message_age', {
      limitSize: -1,
      limitTime: 2,
      policy: 'consumer_backlog_eviction',
    });
    await watcher.sees('retention-will-drop', { where: ({ severity }) => severity === 'critical' });
    await rest('POST', `${routeOf(topic)}/subscription/late/expireMessages/1`);
    await watcher.seesClear('retention-will-drop');
    await watcher.sees('position-expired', { where: ({ message }) => message.includes('dropped 4 entries') });
    await expectLoss(api, topic, 'late', { backlog: 0, lost: 4, unit: 'entries' });
    await write(topic, 4, 1);
    await witness.take({ topic, subscription: 'late', count: 1 });
    await watcher.seesClear('position-expired');
  });

  test('without the admin API the rules that need it say so, and the status is 4', async () => {
    const topic = await createTopic(namespace, 'plain');
    const { serviceUrl, adminUrl } = sharedPulsar();
    const run = await start([
      '-c',
      serviceUrl,
      '--admin',
      `${adminUrl}/nothing`,
      'doctor',
      topic,
      '--for',
      '0',
      '--json',
    ]).ended;
    expect(run).toMatchObject({ status: 4, stdout: '' });
    expect(run.notices().flatMap(({ warning }) => warning!.rules)).toEqual(
      expect.arrayContaining(['no-consumers', 'producer-blocked']),
    );
  });
});
