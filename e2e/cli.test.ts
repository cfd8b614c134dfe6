import { createServer } from 'node:net';
import type { AddressInfo } from 'node:net';
import { once } from 'node:events';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { brokerInventory, freshNamespace, rest, sharedPulsar } from './servers/pulsar.ts';
import { builtCli, sharedPulsarFlags } from './support/cli.ts';
import { numbered, scratchFolder } from './support/engine.ts';
import { createTopic, reshape, routeOf } from './support/pulsar-topics.ts';
import { startWitness } from './witnesses/pulsar.ts';

const cli = await builtCli(scratchFolder());
const witness = await startWitness();
const namespace = await freshNamespace();
const { serviceUrl, adminUrl } = sharedPulsar();
afterAll(() => witness.close());

const start = (...args: string[]) => cli([...sharedPulsarFlags(), ...args]);
const weir = (...args: string[]) => start(...args).ended;
const values = (lines: Record<string, unknown>[]) => lines.map(({ value }) => (value as { text: string }).text);

const name = `orders-${namespace.slice(-8)}`;
let topic: string;

beforeAll(async () => {
  topic = await createTopic(namespace, 'scalable', { name });
  await witness.produce({
    topic,
    messages: [{ key: 'k3', value: Buffer.from([0xff, 0x00, 0x2b]), properties: { trace: 't43' } }],
  });
  await reshape(topic, 'split/0');
  await witness.produce({ topic, messages: numbered(0, 5).map(({ value }) => ({ key: 'one', value })) });
});

test('topics, layout and read print the fields of the contract, as JSON Lines and nothing else', async () => {
  expect((await weir('topics', name, '--json')).lines()).toMatchObject([{ name: topic, kind: 'scalable' }]);
  expect((await weir('layout', name, '--json')).lines()).toMatchObject([
    {
      epoch: 1,
      parts: [
        { id: '0', state: 'sealed', hashStart: 0, hashEnd: 65535, parents: [], children: ['1', '2'] },
        { id: '1', state: 'active', hashStart: 0, hashEnd: 32767, parents: ['0'], children: [] },
        { id: '2', state: 'active', hashStart: 32768, hashEnd: 65535, parents: ['0'], children: [] },
      ],
    },
  ]);
  const outcome = await weir('read', topic, '--limit', '1', '--json');
  expect(outcome).toMatchObject({ status: 0, stderr: '' });
  expect(outcome.lines()).toMatchObject([
    {
      topic,
      part: '0',
      position: expect.stringMatching(/^0\/\d+:0:0$/),
      publishedAt: expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/),
      eventAt: null,
      key: { text: 'k3' },
      value: { base64: '/wAr' },
      headers: [['trace', { text: 't43' }]],
      state: 'plain',
    },
  ]);
});

test('a time of day is not taken for a ledger and an entry', async () => {
  const all = (await weir('read', topic, '--json')).lines();
  const second = String(all[0]?.publishedAt).slice(0, 19);
  const outcome = await weir('read', topic, '--json', '--from', second.slice(11));
  expect(outcome.lines()).toEqual(all);
  expect(outcome.notices()).toMatchObject([{ warning: { code: 'READ_AS', place: `${second}.000Z` } }]);
});

test('read takes ranges, --last and each kind of filter', async () => {
  const read = async (...args: string[]) => values((await weir('read', topic, '--json', ...args)).lines());
  const [, , second, , fourth] = (await weir('read', topic, '--json')).lines().map(({ position }) => String(position));
  expect(await read('--from', second!, '--to', fourth!)).toEqual(['v1', 'v2', 'v3']);
  expect(await read('--last', '2', '--from', '1h')).toEqual(['v3', 'v4']);
  expect(await read('--key', 'one', '--contains', 'V2', '-i')).toEqual(['v2']);
  expect(await read('--where', 'value == "v4"')).toEqual(['v4']);
  expect(await read('--header', 'trace=t43')).toHaveLength(1);
  expect(await read('--to', '1h')).toEqual([]);
});

test('layout --watch and read --follow print changes until interrupted', async () => {
  const live = await createTopic(namespace, 'scalable');
  await witness.produce({ topic: live, messages: [{ key: 'a', value: 'old' }] });
  const [watch, follow] = [start('layout', live, '--watch', '--json'), start('read', live, '--follow', '--json')];
  await expect.poll(() => watch.stdout !== '' && follow.stdout !== '').toBe(true);
  await reshape(live, 'split/0');
  await witness.produce({ topic: live, messages: [{ key: 'a', value: 'new' }] });
  await expect.poll(() => watch.lines().at(-1)?.epoch).toBe(1);
  await expect.poll(() => values(follow.lines())).toEqual(['old', 'new']);
  for (const run of [watch, follow]) {
    run.child.kill('SIGINT');
    expect(await run.ended).toMatchObject({ status: 0, stderr: '' });
  }
});

test('message text is only text, in a table, in JSON and in a spreadsheet', async () => {
  const hostile = await createTopic(namespace, 'plain');
  const texts = ['\u001b[2J\u009b31m<b>x</b>\nnext', '=1+1', '', 'null', '(null)'];
  await witness.produce({ topic: hostile, messages: [...texts, null].map((value) => ({ value })) });
  const table = (await weir('read', hostile)).stdout.trimEnd().split('\n');
  const shown = table.slice(1).map((line) => line.slice(table[0]!.indexOf('VALUE')));
  expect(shown).toEqual(['\\u001b[2J\\u009b31m<b>x</b>\\nnext', '=1+1', '(empty)', 'null', '"(null)"', '(null)']);
  const json = await weir('read', hostile, '--json', '--limit', '5');
  expect(json.stdout).not.toContain('\u009b');
  expect(values(json.lines())).toEqual(texts);
  const { stdout: csv } = await weir('read', hostile, '--csv');
  for (const cells of [`,"'=1+1","text",`, ',"","text",', ',"null","text",', ',,"null","[]"'])
    expect(csv).toContain(cells);
});

describe('a long read', () => {
  const COUNT = 60_000;
  let home: string;
  let long: string;

  beforeAll(async () => {
    home = await freshNamespace();
    long = await createTopic(home, 'scalable', { parts: 2 });
    await rest('PUT', `${routeOf(long)}/subscriptions/billing?type=STREAM`);
    await witness.generate({ topic: long, count: COUNT });
  });

  test('ends quietly when its pipe is closed', async () => {
    const run = start('read', long, '--json');
    await once(run.child.stdout, 'data');
    run.child.stdout.destroy();
    expect(await run.ended).toMatchObject({ status: 0, stderr: '' });
  });

  test('leaves the broker as it was when it is killed', async () => {
    await expect.poll(async () => Object.keys((await brokerInventory(home))[long]!)).toEqual(['billing']);
    const before = await brokerInventory(home);
    const run = start('read', long, '--json', '--max-rate', '1000');
    await expect.poll(() => brokerInventory(home)).not.toEqual(before);
    run.child.kill('SIGKILL');
    await expect.poll(() => brokerInventory(home)).toEqual(before);
  });

  test('when interrupted while it looks for the last few says that it stopped', async () => {
    const run = start('read', long, '--last', '1000', '--max-rate', '10', '--json');
    await expect.poll(() => run.stderr).toContain('THROTTLED');
    run.child.kill('SIGINT');
    expect(await run.ended).toMatchObject({ status: 4, stdout: '', stderr: expect.stringContaining('STOPPED') });
  });

  test('when interrupted says what it covered, and its token gives exactly the rest', async () => {
    const run = start('read', long, '--json', '--max-rate', '5000');
    await once(run.child.stdout, 'data');
    run.child.kill('SIGINT');
    const first = await run.ended;
    expect(first.status).toBe(4);
    const stop = first.notices().find(({ warning }) => warning?.code === 'STOPPED')!.warning!;
    const second = await weir('read', long, '--json', '--resume', String(stop.resume));
    const positions = [...first.lines(), ...second.lines()].map(({ position }) => position);
    expect([positions.length, new Set(positions).size]).toEqual([COUNT, COUNT]);
    expect(second.lines().length).toBeGreaterThan(0);
  });
});

describe('an error is one JSON line on stderr, with its status', () => {
  async function failure(args: string[]) {
    const { status, stdout, notices } = await cli([...args, '--json']).ended;
    expect([stdout, notices().length]).toEqual(['', 1]);
    return { status, ...notices()[0]!.error };
  }

  async function listen(answer?: Buffer): Promise<{ url: string; close(): void }> {
    const server = createServer((socket) =>
      socket.on('error', () => undefined).once('data', () => socket.write(answer ?? '')),
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return { url: `pulsar://127.0.0.1:${(server.address() as AddressInfo).port}`, close: () => server.close() };
  }

  test.each([
    [['read', 'topic://NS/mistyped'], 1, 'TOPIC_NOT_FOUND', 'mistyped does not exist'],
    [['layout', 'persistent://NS/mistyped'], 1, 'TOPIC_NOT_FOUND', 'mistyped does not exist'],
    [['read', 'topic://public/nowhere/x'], 1, 'TOPIC_NOT_FOUND', 'does not exist'],
    [['read', 'no-such-short-name'], 1, 'TOPIC_NOT_FOUND', 'no-such-short-name'],
    [['read', 'TOPIC', '--from', 'yesterday'], 2, 'INVALID_INPUT', '"yesterday" is not a time'],
    [['read', 'TOPIC', '--limit', 'ten'], 2, 'INVALID_INPUT', 'whole number'],
    [['read', 'TOPIC', '--where', 'value.a =='], 2, 'INVALID_INPUT', 'at character'],
    [['read', 'TOPIC', '--resume', 'rubbish'], 2, 'INVALID_INPUT', 'resume token'],
    [['read', 'TOPIC', '--follow', '--to', '1h'], 2, 'INVALID_INPUT', 'has no end'],
    [['read', 'TOPIC', '--header', 'a', '--header', 'b'], 2, 'INVALID_INPUT', 'Give this flag once'],
    [['reed'], 2, 'INVALID_INPUT', 'reed'],
  ])('%j', async (args, status, code, cause) => {
    const before = await brokerInventory(namespace);
    const filled = args.map((arg) => arg.replace('NS', namespace).replace('TOPIC', topic));
    expect(await failure([...sharedPulsarFlags(), ...filled])).toMatchObject({
      status,
      code,
      message: expect.stringContaining(cause),
    });
    expect(Object.keys(await brokerInventory(namespace))).toEqual(Object.keys(before));
  });

  test('an ambiguous short name lists the candidates', async () => {
    const twins = [
      await createTopic(namespace, 'plain', { name: `${name}-twin` }),
      await createTopic(await freshNamespace(), 'scalable', { name: `${name}-twin` }),
    ];
    const error = await failure([...sharedPulsarFlags(), 'read', `${name}-twin`]);
    expect(error).toMatchObject({ status: 2, code: 'AMBIGUOUS_TOPIC' });
    for (const twin of twins) expect(error).toMatchObject({ message: expect.stringContaining(twin) });
  });

  test('a silent admin port is named, and the topics are listed in part', async () => {
    const silent = await listen();
    const flags = ['-c', serviceUrl, '--admin', silent.url.replace('pulsar', 'http'), '--json'];
    const outcome = await cli([...flags, 'topics']).ended.finally(() => silent.close());
    expect(outcome.status).toBe(4);
    expect(outcome.notices()).toMatchObject([{ warning: { message: expect.stringContaining('within 8000 ms') } }]);
  });

  test('a wrong port, an HTTP port and a corrupt frame each name their cause', async () => {
    const [closed, garbling] = [await listen(), await listen(Buffer.from('0000000c00000008ffffffffffffffff', 'hex'))];
    closed.close();
    const at = (url: string) => failure(['-c', url, '--admin', adminUrl, 'read', topic]);
    expect(await at(closed.url)).toMatchObject({
      status: 3,
      code: 'CONNECT_FAILED',
      message: expect.stringContaining('refused'),
    });
    expect(await at(adminUrl.replace('http', 'pulsar'))).toMatchObject({
      status: 3,
      message: expect.stringContaining('HTTP'),
    });
    expect(await at(garbling.url).finally(() => garbling.close())).toMatchObject({
      status: 3,
      code: expect.stringMatching(/CORRUPT_DATA|WRONG_PROTOCOL/),
    });
    expect(await at(adminUrl)).toMatchObject({ status: 2, message: expect.stringContaining('http://') });
  });
});

test('a connection is saved read-only, used by name or from the environment, edited, tested and removed', async () => {
  const local = (...args: string[]) => cli([...args, '--json']).ended;
  expect((await local('connection', 'add', 'dev', serviceUrl, '--admin', adminUrl)).lines()).toMatchObject([
    { name: 'dev', readOnly: true },
  ]);
  expect((await local('connection', 'add', 'dev', serviceUrl, '--admin', adminUrl)).status).toBe(2);
  expect((await local('-c', 'dev', 'topics', topic)).lines()).toContainEqual(expect.objectContaining({ name: topic }));
  expect((await cli(['layout', topic], { WEIR_CONNECTION: 'dev' }).ended).stdout).toContain('8000-ffff');
  expect(new Set((await local('connection', 'test', 'dev')).lines().map(({ outcome }) => outcome))).toEqual(
    new Set(['passed']),
  );

  await local('connection', 'edit', 'dev', '--rename', 'broken', '--url', adminUrl.replace('http', 'pulsar'));
  expect((await local('connection', 'list')).lines()).toMatchObject([{ name: 'broken', adminUrl }]);
  const broken = await local('connection', 'test', 'broken');
  expect(broken.status).toBe(3);
  expect(broken.lines().map(({ outcome }) => outcome)).toEqual(['passed', 'failed', 'skipped', 'skipped']);

  await local('connection', 'remove', 'broken');
  expect((await local('connection', 'list')).stdout).toBe('');
  expect((await local('-c', 'broken', 'topics')).status).toBe(1);
});

test('a saved search and a decoding override last from one run to the next', async () => {
  const numbers = await createTopic(namespace, 'plain');
  await witness.produce({
    topic: numbers,
    messages: [7, 300].map((number) => ({ value: Buffer.from([number >> 8, number & 255]) })),
  });
  expect((await weir('decoding', numbers, '--value', 'int16')).stdout).toContain('Values: int16');
  await weir('search', 'save', 'large', numbers, '--where', 'value > 100');
  expect((await weir('search', 'list')).stdout).toContain('value > 100');
  expect((await weir('search', 'run', 'large', '--json')).lines()).toMatchObject([{ decodedValue: 300 }]);
  await weir('search', 'remove', 'large');
  expect((await weir('search', 'run', 'large')).status).toBe(1);
});
