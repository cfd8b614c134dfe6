import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { NO_TIME } from '../../../../shared/model/message.ts';
import { writeLabel } from '../../../brokers/kafka/labels.ts';
import { unpack as unpackKafka } from '../../../brokers/kafka/unpack.ts';
import { batchesIn, encodeBatch, payloadOf } from '../../../brokers/kafka/wire/batch.ts';
import { crc32c } from '../../../codecs/crc32c.ts';
import { inertJson } from '../../../codecs/inert-json.ts';
import { allHits, joinLines } from '../lines.ts';
import { filterBlock } from './filter-block.ts';

const SEEDED = { seed: 20_240_229, numRuns: 300 };
const AWKWARD = [
  '"',
  '\\',
  '\n',
  '\0',
  '\u001f',
  '\u007f',
  '\u0080',
  '\u009f',
  '\u00a0',
  'é',
  '\u2028',
  '\ufeff',
  '😀',
];

const text = fc.string({ unit: fc.oneof(fc.constantFrom(...AWKWARD), fc.constantFrom('a', 'bcde', '{"k":1}')) });
/** Within a larger buffer, as the fields of a batch are. */
const bytes = fc
  .oneof(text, text, fc.json(), fc.uint8Array(), fc.tuple(text, fc.uint8Array({ maxLength: 2 })))
  .map((parts) => Buffer.concat(['"', parts, '"'].flat().map((part) => Buffer.from(part))).subarray(1, -1));
const nearTime = fc.oneof(fc.constantFrom(NO_TIME, 0), fc.integer({ min: 1.7e12, max: 1.7e12 + 130_000 }));
const time = fc.oneof(
  nearTime,
  nearTime,
  fc.constantFrom(1.7e18, Date.UTC(10_000, 0)),
  fc.maxSafeInteger(),
  fc.integer(),
);
const rarely = (value) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 20 }, { arbitrary: value, weight: 1 });
const SHARED_DETAILS = { batchSize: '2' };

const record = fc.record({
  offset: fc.array(fc.nat(), { minLength: 1, maxLength: 3 }).map((numbers) => numbers.join(':')),
  publishedAt: time,
  eventAt: fc.option(time, { freq: 2 }),
  key: fc.option(bytes),
  value: fc.option(bytes),
  headers: fc.array(fc.tuple(text, fc.option(bytes)), { maxLength: 3 }),
  state: rarely(fc.constant('held')).map((state) => state ?? 'plain'),
  details: rarely(fc.dictionary(text, text)).map((details) => details ?? SHARED_DETAILS),
  orderingKey: rarely(bytes),
  producer: rarely(text),
  transactionId: rarely(text),
  subject: rarely(text),
  rank: rarely(text),
  attemptLog: rarely(fc.array(fc.record({ number: fc.nat(), at: text, outcome: text, error: text }))),
  unreadable: rarely(text),
});

const batch = fc.record({ records: fc.array(record), schemaVersion: rarely(fc.constantFrom('json', 'lost', 'bare')) });
const decodings = { json: { value: { format: 'json' } }, lost: { unsupported: 'The schema is gone.' }, bare: {} };

const unpackerOf = (batches) => () =>
  batches.map(({ records, schemaVersion }) => {
    const times = { earliestTime: 0, latestTime: 0 };
    return { count: records.length, ...times, schemaVersion, verbatim: () => null, records: () => records };
  });

async function expectSameLines(unpack, { topic = 't', columns = [] } = {}) {
  const block = { bytes: new Uint8Array(0), from: '0', to: '0', messages: 0, units: 0, schemaVersions: [] };
  const task = { block, topic, part: '7', decodings, override: null, thoroughMessages: 0, problemsWanted: 0 };
  const runOf = (shape) =>
    filterBlock({ ...task, selection: { criteria: {}, shape, columns } }, unpack, () => undefined);
  const { hits: expected } = await runOf('jsonl');
  const placeOf = (hit) => [hit.offset, hit.time];
  for (const isTaken of [() => true, (_, index) => index % 3 !== 1]) {
    const hits = allHits(await runOf('jsonBytes'));
    expect(hits.map(placeOf)).toEqual(expected.map(placeOf));
    const messagesOf = (all) => all.filter(isTaken).map(({ message }) => message);
    const wanted = Buffer.from(inertJson(messagesOf(expected).join('')));
    expect(Buffer.from(joinLines(messagesOf(hits))).toString('latin1')).toBe(wanted.toString('latin1'));
  }
}

test('lines that are written as bytes are, byte for byte, those that JSON.stringify gives', async () => {
  const options = fc.record({ topic: text, columns: rarely(fc.constant(['value.k', 'key'])) });
  await fc.assert(
    fc.asyncProperty(fc.array(batch, { maxLength: 4 }).map(unpackerOf), options, expectSameLines),
    SEEDED,
  );
});

test('lines outgrow the memory that they begin in', async () => {
  const plain = { offset: '0', publishedAt: 0, eventAt: null, key: null, headers: [], state: 'plain', details: {} };
  const records = ['"', '\0', '\u0085', 'é'].map((unit) => ({ ...plain, value: Buffer.from(unit.repeat(750_001)) }));
  await expectSameLines(unpackerOf([{ records }]));
});

test("so are those written from a Kafka batch's fields, also where it is cut by a range or damaged", async () => {
  const header = fc.tuple(text, fc.option(bytes));
  const stored = fc.record({
    time: nearTime,
    key: fc.option(bytes),
    value: fc.option(bytes),
    headers: fc.array(header, { maxLength: 3 }),
  });
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 2 });
  const base = fc.constantFrom(0, 95, 2 ** 31 - 3, 2 ** 40);
  const isSame = (records, changes, baseOffset, skipped) => {
    const batchBytes = encodeBatch(records, { producerId: 3, epoch: 0, sequence: 0, transactional: false });
    batchBytes.writeBigInt64BE(BigInt(baseOffset));
    const [written] = batchesIn(batchBytes);
    const payload = payloadOf(written);
    for (const [at, byte] of changes) payload[at % payload.length] = byte;
    batchBytes.writeUInt32BE(crc32c(batchBytes.subarray(21)), 17);
    writeLabel(written, { state: 'plain', framed: false });
    const block = { bytes: batchBytes, from: String(baseOffset + skipped), to: String(baseOffset + 8) };
    return expectSameLines(() => unpackKafka(block));
  };
  await fc.assert(fc.asyncProperty(fc.array(stored, { minLength: 1 }), damage, base, fc.nat(2), isSame), SEEDED);
});
