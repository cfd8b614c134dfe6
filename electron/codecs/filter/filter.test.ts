import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { WeirError } from '../../../shared/model/errors.ts';
import { parseExactJson, type Decoded } from '../decoding/decoder.ts';
import { checkFilter, compileColumn, compileFilter, type RecordView } from './filter.ts';

const ORDER = `{"id":9007199254740993,"max":18446744073709551615,"amount":5,"n":4,"price":1.75,"total":"-12.30",
  "status":"paid","note":null,"tags":["gift",7],"items":[{"sku":"a","quantity":2}],"at":1700000000}`;

function viewOf(fields: Partial<RecordView> = {}): RecordView {
  return {
    topic: 'orders',
    part: '4',
    position: '4/15:2:0',
    publishedAt: new Date('2026-01-02T03:04:05.678Z'),
    eventAt: null,
    key: 'k1',
    value: parseExactJson(ORDER),
    headers: { trace: 't43', empty: null, raw: Buffer.from([0xff]) },
    state: 'plain',
    producer: 'checkout',
    orderingKey: null,
    schemaVersion: null,
    transactionId: null,
    subject: null,
    reason: null,
    ...fields,
  };
}

const matches = async (source: string, fields?: Partial<RecordView>) =>
  (await compileFilter(source)).test(viewOf(fields));

describe('a filter', () => {
  test.each([
    'value.amount == 5 && value.amount == 5.0 && value.amount > 4 && value.amount in [5, 6]',
    'value.price > 1.5 && value.price * 2 == 3.5 && value.amount / 2 == 2.5 && 1 + value.amount == 6',
    'value.n % 2 == 0 && value.amount % value.n == 1',
    'value.id == 9007199254740993 && value.id != 9007199254740992 && value.id > 9007199254740992',
    'value.id % 2 == 1 && value.id - value.n == 9007199254740989 && value.max == 18446744073709551615',
    'value.amount * 9007199254740991 == 45035996273704955',
    'value.total == "-12.30" && double(value.total) < -12',
    'value.note == null && value.status != 5 && !has(value.absent) && value.?absent.orValue(1) == 1',
    '"gift" in value.tags && 7 in value.tags && value.items.exists(item, item.quantity >= 2)',
    'headers.trace == "t43" && headers.empty == null && headers.raw == b"\\xff" && !("other" in headers)',
    'publishedAt > timestamp("2026-01-01T00:00:00Z") + duration("24h") && eventAt == null',
    'timestamp(value.at) == timestamp("2023-11-14T22:13:20Z")',
    'key.matches("^k\\\\d$") && topic == "orders" && part == "4" && producer.startsWith("check") && reason == null',
    'value.absent == 1 || value.n == 4',
  ])('matches: %s', async (source) => {
    expect(await matches(source)).toBe(true);
  });

  test.each(['value.id == 9007199254740992', 'value.id == 9007199254740992.0', 'value.amount == "5"'])(
    'does not match: %s',
    async (source) => {
      expect(await matches(source)).toBe(false);
    },
  );

  test.each([
    ['value.absent == 1', 'No such key: absent'],
    ['value.toString == 1', 'No such key: toString'],
    ['value.status > 1', 'no such overload'],
    ['value.n % 0 == 0', 'division by zero'],
    ['value.status', 'neither true nor false'],
  ])('throws where it cannot decide: %s', async (source, reason) => {
    await expect(matches(source)).rejects.toMatchObject({
      code: 'INVALID_INPUT',
      message: expect.stringContaining(reason),
    });
  });

  test('reads records whose fields are named constructor or __proto__, or hold very long numbers', async () => {
    const value = parseExactJson('{"constructor":"x","__proto__":{"a":1},"pi":3.14159265358979323846,"s":"ok"}');
    const source = 'value.s == "ok" && value.constructor == "x" && value["__proto__"].a == 1 && value.pi > 3.14';
    expect(await matches(source, { value })).toBe(true);
    expect(await matches('headers.a == "1"', { headers: { constructor: 'x', a: '1' } })).toBe(true);
  });

  test('reads only the variables that it names, and lets their errors through', async () => {
    const failure = new WeirError('CORRUPT_DATA', 'undecodable');
    const view = Object.defineProperty(viewOf(), 'value', {
      get: () => {
        throw failure;
      },
    });
    expect((await compileFilter('key == "k1"')).test(view)).toBe(true);
    const filter = await compileFilter('value.n == 4');
    expect(() => filter.test(view)).toThrow(failure);
    expect([...filter.variables]).toEqual(['value']);
  });
});

describe('checking a filter', () => {
  test.each([
    ['value.a == ', 'ends too early', ' '],
    ['vaule.a == 1', 'Unknown variable: vaule. The variables are topic,', 'vaule'],
    ['size(topic)', 'true or false', 'size(topic)'],
    ['true && topic > 1', 'no such overload', 'topic > 1'],
    ['key.matches("(")', 'Invalid regular expression', '"("'],
    ['publishedAt > timestamp("yesterday")', 'ISO 8601', '"yesterday"'],
  ])('marks the fault in: %s', async (source, message, marked) => {
    const problems = await checkFilter(source);
    expect(problems).toMatchObject([{ message: expect.stringContaining(message) }]);
    expect(source.slice(problems[0]?.from, problems[0]?.to)).toBe(marked);
    await expect(compileFilter(source)).rejects.toMatchObject({
      code: 'INVALID_INPUT',
      message: expect.stringContaining(`at character ${(problems[0]?.from ?? 0) + 1}`),
    });
  });

  test('finds nothing in a good or a blank one, and survives absurd nesting', async () => {
    expect([await checkFilter('value.a == 1'), await checkFilter(' ')]).toEqual([[], []]);
    expect(await checkFilter(`${'('.repeat(8000)}true${')'.repeat(8000)}`)).toHaveLength(1);
  });
});

describe('a column', () => {
  test.each([
    ['value.id', '9007199254740993'],
    ['value.status', 'paid'],
    ['value.note', 'null'],
    ['value.items[0]', '{"sku":"a","quantity":2}'],
    ['value.items.map(item, item.quantity * 2)', '[4]'],
    ['headers["raw"]', '/w=='],
    ['publishedAt', '2026-01-02T03:04:05.678Z'],
    ['publishedAt - timestamp("2026-01-02T03:04:00Z")', '5.678s'],
    ['value.absent.deeper', null],
    ['value.tags.length', null],
    ['value.absent + 1', null],
  ])('shows %s as %s', async (source, text) => {
    expect((await compileColumn(source)).cell(viewOf())).toBe(text);
  });

  test('keeps every digit of a long fraction', async () => {
    const value = parseExactJson('{"pi":3.14159265358979323846}');
    expect((await compileColumn('value.pi')).cell(viewOf({ value }))).toBe('3.14159265358979323846');
  });
});

describe('the text that a filter requires', () => {
  test.each([
    ['value.status == "needle" && value.n > 1', [['needle']]],
    ['"a" == key && value.b[0].contains("b")', [['a'], ['b']]],
    ['value.s in ["a", "b"] || headers.h.endsWith("c")', [['a', 'b', 'c']]],
    ['value.tags.exists(tag, tag.startsWith("x")) && "y" in value.tags', [['x'], ['y']]],
    ['value.s == "a" || value.n > 1', []],
    ['!(value.s == "a") && value.s != "b"', []],
    ['value.s.lowerAscii() == "a" && string(value.n) == "1" && topic == "t"', []],
    ['value.tags.all(tag, tag == "x") && ["x"].exists(value, value == "x")', []],
    ['value.s in ["a", null] && value.s.contains("") && "name" in headers', []],
  ])('of %s is %j', async (source, expected) => {
    expect((await compileFilter(source)).requiredText).toEqual(expected);
  });

  test('is in the named field of every record that matches', async () => {
    const word = fc.constantFrom('a', 'b', 'ab', 'A', '1', '', 'true', '"');
    const literal = word.map((text) => JSON.stringify(text));
    const path = fc.constantFrom(
      'key',
      'value',
      'value.a',
      'value["b"]',
      'value.a[0]',
      'headers',
      'headers.a',
      'x',
      'state',
    );
    const format = (parts: fc.Arbitrary<string>[], ...templates: string[]) =>
      fc
        .tuple(fc.constantFrom(...templates), ...parts)
        .map(([template, ...values]) => template.replace(/\$(\d)/g, (_, index: string) => values[Number(index)] ?? ''));
    const operand = fc.oneof(path, path, format([path], 'string($0)', '$0.lowerAscii()', '($0 + "b")'));
    const atom = format(
      [operand, literal, literal],
      '$0 == $1',
      '$1 == $0',
      '$0 != $1',
      '$0 in [$1, $2]',
      '$0 in [$1, 1]',
      '$1 in $0',
      '$0 >= $1',
      '$0.contains($1)',
      '$0.startsWith($1)',
      '$0.endsWith($1)',
      '$1.contains($0)',
    );
    const { condition } = fc.letrec<{ condition: string }>((tie) => ({
      condition: fc.oneof(
        { maxDepth: 3 },
        atom,
        format([tie('condition'), tie('condition')], '($0) && ($1)', '($0) || ($1)', '!($0)', '($0) ? true : ($1)'),
        format([path, tie('condition')], '$0.exists(x, $1)', '$0.exists_one(key, $1)', '$0.all(x, $1)'),
        format([literal, tie('condition')], '[$0].exists(value, $1)', 'cel.bind(key, $0, $1)'),
      ),
    }));
    const scalar = fc.oneof(word, word, fc.constantFrom(1, true, null));
    const nested = fc.oneof(scalar, fc.array(scalar, { maxLength: 2 }));
    const data = fc.oneof(nested, fc.dictionary(fc.constantFrom('a', 'b'), nested, { noNullPrototype: true }));
    const record = fc.record({ key: data, value: data, state: word, headers: fc.dictionary(fc.constant('a'), word) });
    const stringsOf = (value: Decoded): string[] => {
      if (typeof value !== 'object' || value === null) return typeof value === 'string' ? [value] : [];
      return (Array.isArray(value) ? value : Object.entries(value).flat()).flatMap(stringsOf);
    };

    let proofs = 0;
    const views = (await fc.sample(record, { seed: 7, numRuns: 60 })).map(viewOf);
    for (const source of await fc.sample(format([condition], '$0', 'key.exists(x, $0)'), { seed: 7, numRuns: 3000 })) {
      const filter = await compileFilter(source).catch(() => undefined);
      if (!filter || filter.requirements.length === 0) continue;
      for (const view of views) {
        if (!(await Promise.try(() => filter.test(view)).catch(() => false))) continue;
        const strings = {
          key: stringsOf(view.key),
          value: stringsOf(view.value),
          headers: Object.values(view.headers).flatMap(stringsOf),
        };
        const absent = filter.requirements.filter(
          (clause) => !clause.some(({ text, field }) => strings[field].some((string) => string.includes(text))),
        );
        expect(absent, `${source} on ${JSON.stringify(view)}`).toEqual([]);
        proofs++;
      }
    }
    expect(proofs).toBeGreaterThan(300);
  });
});
