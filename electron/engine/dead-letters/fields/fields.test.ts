import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { REPLAY_HEADER } from '../../../../shared/model/dead-letter.ts';
import { fieldObjection, formatFieldRef, parseFieldRef } from '../../../../shared/model/queue-fields.ts';
import type { FieldMap } from '../../../../shared/model/queue-fields.ts';
import type { StoredContent } from './content.ts';
import { FieldReader } from './field-reader.ts';
import { FieldSurvey } from './propose.ts';

const TOPICS = new Set(['orders', 'refunds', 'orders.paid']);
const ORDER = '{"id": 12345678901234567890, "total": 1.50}';
const base64 = (text: string | Buffer): string => Buffer.from(text).toString('base64');

function letter(value: string | object, headers: Record<string, string | Buffer> = {}): StoredContent {
  return {
    key: Buffer.from('own'),
    value: Buffer.from(typeof value === 'string' ? value : JSON.stringify(value)),
    headers: Object.entries(headers).map(([name, text]) => [name, Buffer.from(text)]),
  };
}

function propose(...records: StoredContent[]): Promise<FieldMap> {
  const context = { isTaken: () => false, namesTopic: async (text: string) => TOPICS.has(text) };
  return new FieldSurvey(
    records.map((record) => ({ record })),
    context,
  ).propose();
}

function unwrap(fields: FieldMap, record: StoredContent) {
  const reader = new FieldReader(fields);
  return reader.unwrap(reader.read(record, false));
}

describe('proposing headers', () => {
  test("Spring Cloud Stream's, whose numbers are binary", async () => {
    const record = letter(ORDER, {
      'x-original-topic': 'orders',
      'x-original-partition': Buffer.from('00000002', 'hex'),
      'x-original-offset': Buffer.from('0000000000000131', 'hex'),
      'x-original-timestamp': Buffer.alloc(8),
      'x-exception-fqcn': 'java.lang.IllegalStateException',
      'x-exception-message': 'No stock',
      'x-exception-stacktrace': 'java.lang.IllegalStateException: No stock\n\tat A.b(A.java:1)',
      traceparent: '00-ab-cd-01',
    });
    const fields = await propose(record);
    expect(fields).toEqual({
      origin: ['header:x-original-topic'],
      partition: ['header:x-original-partition'],
      offset: ['header:x-original-offset'],
      reason: ['header:x-exception-message'],
      remove: ['header:x-original-timestamp', 'header:x-exception-fqcn', 'header:x-exception-stacktrace'],
    });
    expect(new FieldReader(fields).read(record, false)).toMatchObject({ partition: '2', offset: '305' });
  });

  test.each<[string, Record<string, string>, FieldMap]>([
    [
      'SmallRye',
      { 'dead-letter-topic': 'orders', 'dead-letter-offset': '7', 'dead-letter-reason': 'No stock' },
      {
        origin: ['header:dead-letter-topic'],
        offset: ['header:dead-letter-offset'],
        reason: ['header:dead-letter-reason'],
      },
    ],
    [
      'Watermill',
      { topic_poisoned: 'orders', reason_poisoned: 'No stock', handler_poisoned: 'ship' },
      { origin: ['header:topic_poisoned'], reason: ['header:reason_poisoned'], consumer: ['header:handler_poisoned'] },
    ],
    [
      'a NATS service',
      { 'Original-Subject': 'orders.paid', 'Original-Seq': '4', 'Num-Delivered': '5', 'Max-Attempts': '5' },
      { subject: ['header:Original-Subject'], offset: ['header:Original-Seq'], attempts: ['header:Num-Delivered'] },
    ],
    [
      'a name that only its value explains',
      { quelle: 'orders', tenant: 'acme', error: 'No stock' },
      { origin: ['header:quelle'], reason: ['header:error'] },
    ],
    ['an origin that has been deleted', { 'x-original-topic': 'gone' }, { origin: ['header:x-original-topic'] }],
    ['a `source` that is no topic', { source: 'checkout', reason: 'No stock' }, { reason: ['header:reason'] }],
    ['a topic to reply to', { 'reply-topic': 'orders', error: 'No stock' }, { reason: ['header:error'] }],
    ["the application's own", { service: 'orders', cancel_reason: 'Too late', attempt: '1' }, {}],
  ])('%s', async (_, headers, fields) => {
    expect(await propose(letter(ORDER, headers))).toEqual(fields);
  });
});

describe('proposing envelopes', () => {
  const binary = Buffer.from([0, 255, 1, 2, 200]);

  test.each<[string, string | object, Partial<StoredContent>]>([
    ['an object', `{"topic":"orders","error":"No stock","payload": ${ORDER}}`, { value: Buffer.from(ORDER) }],
    [
      'a string, beside a message that is the error',
      {
        originalTopic: 'orders',
        error: { message: 'No stock', stack: 'at x' },
        message: 'It failed',
        originalValue: ORDER,
      },
      { value: Buffer.from(ORDER) },
    ],
    [
      "Go's bytes",
      {
        original_topic: 'orders',
        reason: 'x',
        key: base64('k-17'),
        data: base64(binary),
        headers: [{ Key: 'a', Value: base64('one!') }],
      },
      { value: binary, key: Buffer.from('k-17'), headers: [['a', Buffer.from('one!')]] },
    ],
    [
      "KafkaJS's record",
      {
        topic: 'orders',
        error: 'x',
        message: { offset: '3', key: Buffer.from('k'), value: binary, headers: { a: binary } },
      },
      { value: binary, key: Buffer.from('k'), headers: [['a', binary]] },
    ],
    [
      "an envelope inside the team's own event",
      `{"type":"dead-letter.v1","data":{"original_subject":"orders.paid","error":"x","original_event":${ORDER}}}`,
      { value: Buffer.from(ORDER) },
    ],
    [
      'a word that happens to be base64, a long number as the key, and repeated headers',
      '{"topic":"orders","error":"x","payload":"ping","key":12345678901234567891,"headers":{"a":["1","2"],"b":null}}',
      {
        value: Buffer.from('ping'),
        key: Buffer.from('12345678901234567891'),
        headers: [
          ['a', Buffer.from('1')],
          ['a', Buffer.from('2')],
          ['b', null],
        ],
      },
    ],
  ])('%s', async (_, value, original) => {
    const record = letter(value);
    const fields = await propose(record);
    expect(unwrap(fields, record)).toEqual(original);
    const { origin, subject, reason } = new FieldReader(fields).read(record, false);
    expect([origin ?? subject, reason]).toEqual([
      expect.stringMatching(/^orders/),
      expect.stringMatching(/^(x|No stock)$/),
    ]);
  });

  test.each([
    { order: 'o-1', reason: 'damaged' },
    { topic: 'orders', data: { id: 1 } },
    { subject: 'Your invoice', body: 'Hello', error: null },
    { data: { topic: 'orders', error: 'x' } },
  ])('%j is an ordinary message', async (value) => {
    expect(await propose(letter(value))).toEqual({});
  });

  test('in a queue with several writers each letter is read in its own way', async () => {
    const records = [
      letter({ error: 'its own', payload: { id: 1 } }, { 'x-original-topic': 'orders', 'x-error': 'No stock' }),
      letter(ORDER, { source_topic: 'refunds', 'error.message': 'Too late' }),
      letter({ topic: 'orders', error: 'Timed out', payload: { id: 3 } }),
      letter('not JSON'),
    ];
    const fields = await propose(...records);
    expect(records.map((record) => new FieldReader(fields).read(record, false))).toMatchObject([
      { origin: 'orders', reason: 'No stock', isEnvelope: false },
      { origin: 'refunds', reason: 'Too late', isEnvelope: false },
      { origin: 'orders', reason: 'Timed out', isEnvelope: true },
      { origin: null, reason: null, isEnvelope: false },
    ]);
  });
});

describe('unwrapping', () => {
  test.each<[string, string, string]>([
    ['base64:value.payload', '{"error":"x","payload":"not base64!"}', 'Its value.payload is not base64.'],
    ['bytes:value.payload', '{"error":"x","payload":[1,256]}', 'Its value.payload is not a list of bytes.'],
    ['value.payload', '{"error":"x","payload":"\\ud800"}', 'Its value.payload is not text.'],
    ['value.payload', '{"error":"x","payload":null}', 'Its envelope has no payload.'],
  ])('%s of %s gives no bytes that the original did not have', (payload, value, problem) => {
    expect(unwrap({ reason: ['value.error'], payload: [payload] }, letter(value))).toEqual({ problem });
  });

  test("the envelope's key and headers replace the letter's, but the mark of a copy stays", () => {
    const fields = { payload: ['json:value.payload'], key: ['value.key'], headers: ['value.headers'] };
    expect(unwrap(fields, letter({ payload: 'a', key: null }, { own: '1', [REPLAY_HEADER]: 'q#0/1' }))).toEqual({
      value: Buffer.from('"a"'),
      key: null,
      headers: [[REPLAY_HEADER, Buffer.from('q#0/1')]],
    });
  });

  test('any JSON is surveyed and read without an error, and an object comes out as it went in', async () => {
    const name = fc.constantFrom('topic', 'error', 'payload', 'key', 'headers', 'message', 'value', '__proto__', '');
    await fc.assert(
      fc.asyncProperty(
        fc.dictionary(name, fc.oneof(fc.jsonValue(), fc.dictionary(name, fc.jsonValue()))),
        async (value) => {
          unwrap(await propose(letter(value)), letter(value));
          const text = JSON.stringify(value, null, 1);
          expect(unwrap({ payload: ['value.p'] }, letter(`{"a":"}", "p": ${text} }`))).toEqual({
            value: Buffer.from(text),
          });
        },
      ),
      { seed: 1 },
    );
  });
});

test('a field has one spelling, and one that a role cannot have is refused', () => {
  const spelt = ['x-error', 'header:value.x', 'base64:value["a.b"][0]["c"]'].map((text) =>
    formatFieldRef(parseFieldRef(text)!),
  );
  expect(spelt).toEqual(['header:x-error', 'header:value.x', 'base64:value["a.b"][0].c']);
  expect(fieldObjection('reason', 'value..x')).toContain('is neither a header');
  expect(fieldObjection('payload', 'payload')).toContain('as in value.payload');
  expect(fieldObjection('origin', 'base64:value.topic')).toContain('Only a payload');
});
