import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import type { InputOf } from '../../shared/contract/api.ts';
import { freshNamespace, rest } from '../servers/pulsar.ts';
import { applied } from '../support/changes.ts';
import { builtCli, sharedPulsarFlags } from '../support/cli.ts';
import { connection, numbered, read, scratchFolder, testEngine } from '../support/engine.ts';
import { killAndResumeProduce } from '../support/killed-produce.ts';
import { createTopic, reshape, routeOf } from '../support/pulsar-topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import type { SeenMessage, WitnessSchema } from '../witnesses/pulsar.ts';

const [folder, jobsHome] = [scratchFolder(), scratchFolder()];
const cli = await builtCli(folder);
const api = await testEngine({ readOnly: false });
const witness = await startWitness();
const namespace = await freshNamespace();
afterAll(() => witness.close());

function weir(args: string[], stdin: string | Buffer = '') {
  const running = cli([...sharedPulsarFlags(), ...args]);
  running.child.stdin.end(stdin);
  return running.ended;
}

function fileOf(content: string | Buffer) {
  const file = join(folder, `${crypto.randomUUID()}.jsonl`);
  writeFileSync(file, content);
  return file;
}

const grantedFileOf = (content: string | Buffer) => api.grantFile(fileOf(content), 'read');

const plan = (topic: string, source: InputOf<'messages.produce'>['source'], more = {}) =>
  api.call('messages.produce', { connection, topic, source, ...more });
const linesOf = (messages: { key: string; value: string }[]) =>
  messages.map(({ key, value }) => `${JSON.stringify({ key: { text: key }, value: { text: value } })}\n`).join('');
const contentOf = ({ key, value, properties, eventTime, orderingKey }: SeenMessage) => ({
  key,
  value,
  properties,
  eventTime,
  orderingKey,
});

function avro(...fields: object[]): WitnessSchema {
  return {
    type: 'AVRO',
    definition: { type: 'record', name: 'Order', fields: [{ name: 'id', type: 'long' }, ...fields] },
  };
}
const NOTE = { name: 'note', type: ['null', 'string'], default: null };

test('what read prints, produce stores again: null, empty and "null", every digit and every byte', async () => {
  const [source, target] = [await createTopic(namespace, 'plain'), await createTopic(namespace, 'plain')];
  const everyByte = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
  const messages = [
    ...[null, '', 'null'].flatMap((key) => [null, '', 'null'].map((value) => ({ key, value }))),
    { key: everyByte, value: everyByte, orderingKey: everyByte, eventTime: 1_700_000_000_123 },
    { key: Buffer.from('binary, but valid text'), value: '{ "id":9007199254740993,  "n": 1.0 }\r\n' },
    { key: '\ufeff', value: '\ufeff\u2028\u0085\u001b[2J', properties: { trace: '', ünï: '✓' } },
  ];
  await witness.produce({ topic: source, messages, batching: { maxMessages: 5 } });
  const { stdout } = await weir(['read', source, '--json']);
  const sent = await weir(['produce', target, '--yes', '--json'], stdout);

  const [original, copy] = await Promise.all(
    [source, target].map((topic) => witness.read({ topic, count: messages.length })),
  );
  expect(copy!.map(contentOf)).toEqual(original!.map(contentOf));
  const stored = await read(api, target);
  expect(sent.lines()).toMatchObject(
    stored.map(({ position }, index) => ({ line: index + 1, outcome: 'sent', position })),
  );
});

test('repeated and binary headers keep their order, through a file and through a copy; a null one is refused', async () => {
  const topic = await createTopic(namespace, 'scalable');
  const headers = [
    ['h', { text: '1' }],
    ['x', { text: '2' }],
    ['h', { text: '3' }],
    ['raw', { base64: '//4=' }],
  ];
  const { results } = await applied(
    api,
    plan(topic, { file: grantedFileOf(JSON.stringify({ value: null, headers })) }),
  );
  await applied(api, plan(topic, { copyOf: { topic, position: results[0]!.position! } }));
  expect((await read(api, topic)).map((message) => message.headers)).toEqual([headers, headers]);
  await expect(plan(topic, { message: { value: null, headers: [['h', null]] } })).rejects.toThrow(/"h" is null/);
});

test('a byte-order mark, CRLF, blank lines and no last line end make no difference', async () => {
  const topic = await createTopic(namespace, 'plain');
  const text = `\ufeff${linesOf(numbered(0, 3)).replaceAll('\n', '\r\n \t\r\n').trimEnd()}`;
  const { status, lines } = await weir(['produce', topic, fileOf(text), '--yes', '--json']);
  expect([status, lines().map(({ line }) => line)]).toEqual([0, [1, 3, 5]]);
  expect((await witness.read({ topic, count: 3 })).map((message) => message.text)).toEqual(['v0', 'v1', 'v2']);
});

test('one bad line is named, and nothing of its file is sent', async () => {
  const topic = await createTopic(namespace, 'scalable');
  const good = Buffer.from(linesOf(numbered(0, 6000)));
  const faults: [line: string | Buffer, cause: RegExp][] = [
    ['{"value":{"text":"cut', /not one whole JSON object/],
    [JSON.stringify([{ value: null }], null, 2), /begins a JSON array/],
    [JSON.stringify({ value: null }, null, 2), /over several lines/],
    ['{"value":null}\r{"value":null}\r', /end with CR alone/],
    ['[1]', /not a JSON object/],
    ['{"value":"plain"}', /"value" must be null, \{"text"/],
    ['{"value":{"base64":"a b"}}', /base64/],
    ['{"value":{"text":"\\ud800"}}', /surrogate/],
    ['{"vaule":null}', /no "value"/],
    ['{"value":null,"eventAt":"01/02/2026"}', /eventAt/],
    ['{"value":null,"unreadable":"It is encrypted."}', /not exported/],
    [Buffer.from('{"value":{"text":"café"}}', 'latin1'), /not UTF-8/],
  ];
  for (const [line, cause] of faults) {
    const failure = await plan(topic, { file: grantedFileOf(Buffer.concat([good, Buffer.from(line)])) }).catch(
      (error: Error) => error.message,
    );
    expect(failure).toMatch(/line 6001: /);
    expect(failure).toMatch(cause);
  }
  expect(await weir(['produce', topic, '--yes'], `${String(good)}oops`)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/stdin, line 6001/),
  });
  expect(await weir(['produce', topic, join(folder, 'absent'), '--yes'])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/absent/),
  });
  expect(await weir(['produce', topic], good)).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/Produce 6,000 messages/),
  });
  expect(await read(api, topic)).toEqual([]);
});

test('what was checked is what is sent, in order per key, while the topic splits', async () => {
  const topic = await createTopic(namespace, 'scalable');
  const messages = numbered(0, 40_000);
  const file = fileOf(linesOf(messages));
  const { id: planId } = await plan(topic, { file: api.grantFile(file, 'read') });
  writeFileSync(file, 'changed since');
  let splitting: Promise<void> | undefined;
  for await (const { results } of api.stream('plan.apply', { planId }))
    if (results[0]) splitting ??= reshape(topic, 'split/0');
  await splitting;
  const seen = await witness.read({ topic, count: messages.length });
  const byKey = (all: { key: unknown; value: unknown }[]) =>
    Object.fromEntries(
      [...Map.groupBy(all, ({ key }) => String(key))].map(([key, own]) => [
        key,
        own.map(({ value }) => String(value)).join(),
      ]),
    );
  expect(byKey(seen)).toEqual(byKey(messages));
});

test('a cancelled file has an outcome for each line, and exactly those called sent are stored', async () => {
  const topic = await createTopic(namespace, 'plain');
  const { id: planId } = await plan(topic, { file: grantedFileOf(linesOf(numbered(0, 80_000))) });
  const outcomes: string[] = [];
  for await (const { job, results } of api.stream('plan.apply', { planId })) {
    if (outcomes.length === 0 && results[0]) await api.call('jobs.control', { jobId: job.id, request: 'cancel' });
    for (const { outcome } of results) outcomes.push(outcome);
  }
  const sent = outcomes.indexOf('skipped');
  expect([outcomes.length, outcomes.lastIndexOf('sent')]).toEqual([80_000, sent - 1]);
  expect(await witness.read({ topic, count: sent })).toHaveLength(sent);
});

test('as one transaction Java sees all of a file, or after a cancellation none', async () => {
  const topic = await createTopic(namespace, 'scalable', { parts: 2 });
  const { id: planId } = await plan(
    topic,
    { file: grantedFileOf(linesOf(numbered(0, 60_000))) },
    { transaction: true },
  );
  for await (const { job } of api.stream('plan.apply', { planId })) {
    if (job.note?.includes('not yet committed'))
      await api.call('jobs.control', { jobId: job.id, request: 'cancel' }).catch(() => null);
    if (job.endedAt !== null) expect([job.state, job.counts]).toEqual(['cancelled', {}]);
  }
  expect(await weir(['produce', topic, '--transaction', '--yes'], linesOf(numbered(0, 30)))).toMatchObject({
    status: 0,
  });
  expect(await witness.read({ topic, count: 30 })).toHaveLength(30);
});

test('a target that refuses gives each message its outcome, and a failing status', async () => {
  const strict = await freshNamespace();
  await rest('POST', `/admin/v2/namespaces/${strict}/schemaValidationEnforced`, true);
  const topic = await createTopic(strict, 'plain');
  await witness.produce({ topic, schema: { type: 'STRING' }, messages: [{ data: 'first' }] });
  const input = `{"value":{"text":"typed"},"schemaVersion":"0"}\n{"value":{"text":"untyped"}}`;
  const { status, lines, notices } = await weir(['produce', topic, '--yes', '--json'], input);
  expect([status, lines().map(({ outcome }) => outcome)]).toEqual([4, ['sent', 'failed']]);
  expect(notices().at(-1)?.error?.code).toBe('PARTLY_DONE');
});

test('a schema version is matched by its definition on the target, or the plan refuses', async () => {
  const [source, target, other] = await Promise.all([1, 2, 3].map(() => createTopic(namespace, 'scalable')));
  await witness.produce({
    topic: source!,
    schema: avro(NOTE),
    messages: [{ data: { id: 9007199254740993n, note: 'x' } }],
  });
  for (const schema of [avro(), avro(NOTE)])
    await witness.produce({ topic: target!, schema, messages: [{ value: null }] });
  await witness.produce({ topic: other!, schema: avro(), messages: [{ data: { id: 1 } }] });
  const { stdout } = await weir(['read', source!, '--json']);
  await applied(api, plan(target!, { file: grantedFileOf(stdout) }));
  const [original] = await witness.read({ topic: source!, count: 1 });
  expect((await witness.read({ topic: target!, count: 3 }))[2]).toMatchObject({
    value: original!.value,
    schemaVersion: 1,
  });
  await expect(plan(other!, { file: grantedFileOf(stdout) })).rejects.toMatchObject({
    code: 'SCHEMA_MISMATCH',
    message: expect.stringMatching(/line 1/),
  });
  await expect(plan(other!, { file: grantedFileOf(stdout) }, { schema: 'latest' })).rejects.toThrow(
    /does not fit AVRO/,
  );
  const edited = await plan(target!, { file: grantedFileOf(stdout.replace('"note":"x"', '"note":"y"')) });
  expect(edited.warnings).toEqual([expect.stringContaining('"decodedValue" is not what "value" holds')]);
});

test('JSON is encoded by the schema with every digit, and a misfit names its field', async () => {
  const topic = await createTopic(namespace, 'scalable');
  await witness.produce({ topic, schema: avro(NOTE), messages: [{ data: { id: 9007199254740993n, note: null } }] });
  await applied(api, plan(topic, { file: grantedFileOf('{"decodedValue":{"id":9007199254740993}}') }));
  const [javas, ours] = await witness.read({ topic, count: 2 });
  expect(ours).toMatchObject({ value: javas!.value, schemaVersion: 0 });
  await expect(plan(topic, { message: { decodedValue: '{"id":1,"note":5}' } })).rejects.toThrow(
    'value.note must be a string, not 5',
  );

  const json = await createTopic(namespace, 'plain');
  await witness.produce({
    topic: json,
    schema: { ...avro(NOTE), type: 'JSON' } as WitnessSchema,
    messages: [{ value: '{"id":1}' }],
  });
  const typed = (text: string) => plan(json, { message: { value: { text } } }, { schema: 'latest' });
  await expect(typed('{"id":"1"}')).rejects.toThrow('value.id must be an integer');
  await expect(typed('{}')).rejects.toThrow('value.id is missing');
  expect(await typed('{"id":2,"more":true}')).toMatchObject({ warnings: [] });
});

test.each(['AVRO', 'JSON'] as const)('CSV cells take their types from the %s schema', async (type) => {
  const topic = await createTopic(namespace, 'plain');
  const schema = { ...avro(NOTE, { name: 'paid', type: ['null', 'boolean'], default: null }), type } as WitnessSchema;
  const json = '{"id":9007199254740993,"note":"007","paid":true}';
  const message = type === 'JSON' ? { value: json } : { data: { id: 9007199254740993n, note: '007', paid: true } };
  await witness.produce({ topic, schema, messages: [message] });
  const csv = (rows: string) => plan(topic, { file: grantedFileOf(`id,note,paid\n${rows}`), format: 'csv' });
  await applied(api, csv('9007199254740993,007,TRUE\n2,5,'));
  await applied(api, plan(topic, { file: grantedFileOf(`[${json}]`), format: 'json' }));
  const [javas, fromCsv, , fromJson] = await witness.read({ topic, count: 4 });
  expect([fromCsv, fromJson]).toMatchObject([javas, javas].map(() => ({ value: javas!.value, schemaVersion: 0 })));
  expect((await read(api, topic))[2]!.decodedValue).toBe('{"id":2,"note":"5","paid":null}');
  await expect(csv('1,a,\nx,b,')).rejects.toThrow(/line 3: .*value.id must be/);
});

test.each(['key', 'orderingKey'] as const)(
  'Key_Shared consumers get what is produced or replayed by its %s',
  async (field) => {
    const [topic, queue] = [await createTopic(namespace, 'plain'), await createTopic(namespace, 'plain')];
    // Neighbours with one key can share a batch.
    const messages = Array.from({ length: 60 }, (_, seq) => ({
      key: 'same',
      [field]: `k${seq >> 1}`,
      value: `v${seq}`,
    }));
    const nextOwners = (count = messages.length) => witness.shareByKey({ topic, count });
    await nextOwners(0);
    await witness.produce({ topic, messages });
    const owners = await nextOwners();
    expect(new Set(Object.values(owners)).size).toBe(3);

    await witness.produce({ topic: queue, messages });
    await applied(api, plan(topic, { file: grantedFileOf((await weir(['read', queue, '--json'])).stdout) }));
    expect(await nextOwners()).toEqual(owners);
    expect(await weir(['dlq', 'replay', queue, '--to', topic, '--yes'])).toMatchObject({ status: 0 });
    expect(await nextOwners()).toEqual(owners);
    await witness.leave();
  },
);

test("a plan is held to the topic's maxMessageSize, and no batch goes over it", async () => {
  const topic = await createTopic(namespace, 'plain');
  await rest('POST', `${routeOf(topic)}/maxMessageSize`, 1024);
  await expect.poll(() => rest('GET', `${routeOf(topic)}/maxMessageSize`), { timeout: 30_000 }).toBe(1024);
  const small = linesOf(Array.from({ length: 200 }, (_, seq) => ({ key: 'k', value: `v${seq}` })));
  const withHeader = (size: number) =>
    JSON.stringify({ value: { text: 'x'.repeat(500) }, headers: [['h', { text: 'x'.repeat(size) }]] });
  await expect(plan(topic, { file: grantedFileOf(small + withHeader(500)) })).rejects.toThrow(
    /line 201: .* the topic's maxMessageSize is 1,024/,
  );
  expect(await applied(api, plan(topic, { file: grantedFileOf(small + withHeader(450)) }))).toMatchObject({
    state: 'done',
  });
  expect(await witness.read({ topic, count: 201 })).toHaveLength(201);
  const scalable = await createTopic(namespace, 'scalable');
  await expect(plan(scalable, { file: grantedFileOf(withHeader(6 * 2 ** 20)) })).rejects.toThrow(/headers alone/);
});

test('a file with more schema versions than a publisher has producers keeps its order', async () => {
  const topic = await createTopic(namespace, 'plain');
  const versions = [0, 1, 2, 3, 4];
  for (const version of versions) {
    const fields = versions.slice(0, version).map((index) => ({ ...NOTE, name: `note${index}` }));
    await witness.produce({ topic, schema: avro(...fields), messages: [{ value: null }] });
  }
  const order = [...versions, ...versions];
  const lines = order.map((version) => JSON.stringify({ decodedValue: { id: 1 }, schemaVersion: String(version) }));
  await applied(api, plan(topic, { file: grantedFileOf(lines.join('\n')) }));
  const stored = await witness.read({ topic, count: versions.length + order.length });
  expect(stored.slice(versions.length).map(({ schemaVersion }) => schemaVersion)).toEqual(order);
});

test('a header without a name gets a warning', async () => {
  const message = { value: { text: 'v' }, headers: [['', { text: '' }]] as [string, { text: string }][] };
  const { warnings } = await plan(await createTopic(namespace, 'plain'), { message });
  expect(warnings).toEqual(['This message: sent with a header that has no name.']);
});

test('a file without a message, as a failed export leaves, gets a warning', async () => {
  const { warnings } = await plan(await createTopic(namespace, 'plain'), { file: grantedFileOf('\n'), label: 'a' });
  expect(warnings).toEqual(['There is no message in a.']);
});

test('a killed produce is fenced and resumed, and stores no line twice', async () => {
  const topic = await createTopic(namespace, 'scalable');
  const count = 20_000;
  const values = async () => {
    await witness.produce({ topic, messages: [{ key: 'k', value: 'end' }] });
    const stored = await witness.read({ topic, count: (await read(api, topic)).length });
    expect(stored.at(-1)?.text).toBe('end');
    return stored.slice(0, -1).map(({ text }) => text!);
  };
  const trial = { home: jobsHome, flags: sharedPulsarFlags(), topic, key: 'k', count, values, asCsv: true };
  expect(await killAndResumeProduce(trial)).toBeLessThanOrEqual(1000);
});
