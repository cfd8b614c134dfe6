import { describe, expect, test } from 'vitest';
import type { ReplayStep } from '../../../../shared/model/dead-letter.ts';
import { mendBlock } from '../../scan/filter/mend-block.ts';
import { pack, PACKED_FORMAT, PackedRecord, toPackedBlock, unpackPacked } from '../../scan/filter/packed.ts';
import type { Mended, Mending } from '../../scan/task.ts';
import { checkSteps } from './rewrite.ts';
import { StepReview } from './step-review.ts';

async function mend(values: (string | Buffer | null)[], mending: Mending): Promise<Mended[]> {
  const entries = values.map((value, index) => {
    const headers: [string, Buffer][] = [['tenant', Buffer.from('acme')]];
    const content = { key: Buffer.from('k'), value: typeof value === 'string' ? Buffer.from(value) : value, headers };
    const record = {
      ...content,
      offset: String(index),
      publishedAt: 0,
      eventAt: null,
      state: 'plain',
      details: {},
    } as const;
    const bytes = Buffer.from(pack(record, null, true));
    return { bytes, offset: record.offset, time: 0, reason: 'declined', schemaVersion: null };
  });
  const source = { blockFormat: PACKED_FORMAT, block: toPackedBlock(entries), topic: 't', part: '0' };
  const selection = { criteria: {}, shape: 'mended' as const, mending };
  const task = { ...source, selection, decodings: {}, override: null, thoroughMessages: 0, problemsWanted: 0 };
  return (await mendBlock(task, unpackPacked)).hits.map(({ message }) => message as Mended);
}

async function copyOf(value: string, ...steps: ReplayStep[]): Promise<PackedRecord> {
  const [{ copy, stop }] = (await mend([value], { steps, edits: {}, isReview: false })) as [Mended];
  if (copy === undefined) throw new Error(stop?.failure?.message);
  return new PackedRecord(Buffer.from(copy, 'latin1'), '0');
}

async function reviewOf(values: (string | Buffer | null)[], steps: ReplayStep[], edits = {}): Promise<StepReview> {
  const review = new StepReview(steps, 'letter');
  for (const [index, mended] of (await mend(values, { steps, edits, isReview: true })).entries()) {
    review.add(`0/${index}`, mended);
  }
  return review;
}

const compute = (expression: string, path = 'value.out'): ReplayStep => ({ kind: 'computeField', path, expression });
const ABC_HASH = 'ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad';

describe('an expression', () => {
  const stored =
    '{ "id": 9007199254740993, "text": "9223372036854775807", "price": 19.90, "exact": 0.12345678901234567890';

  test.each([
    ['int(value.text)', '9223372036854775807'],
    ['uint("18446744073709551615")', '18446744073709551615'],
    ['[1u]', '[1]'],
    ['value.id + 2', '9007199254740995'],
    ['string(value.id)', '"9007199254740993"'],
    ['value.price', '19.90'],
    ['value.exact', '0.12345678901234567890'],
    ['{"a": [value.exact, value.id]}', '{"a":[0.12345678901234567890,9007199254740993]}'],
    ['value.exact > 0.1 ? value.exact * 10 : decimal(0)', '1.23456789012345678900'],
    ['string(value.exact)', '"0.12345678901234567890"'],
    ['decimal("12.30")', '12.30'],
    ['decimal("-007.5e-2") - 1', '-1.075'],
    ['int(decimal("19.99") * 100)', '1999'],
    ['decimal(1999) / 100', '19.99'],
    ['decimal("1.50") == 1.5', 'true'],
    ['sha256("abc")', `"${ABC_HASH}"`],
    ['sha256(b"abc")', `"${ABC_HASH}"`],
    ['sha256(value.id) == sha256("9007199254740993")', 'true'],
    ['key + headers.tenant + reason + position', '"kacmedeclined0/0"'],
  ])('%s gives %s, and all else keeps its bytes', async (expression, expected) => {
    expect(String((await copyOf(`${stored} }`, compute(expression))).value)).toBe(`${stored},"out":${expected} }`);
  });

  test.each([
    ['double(value.id)', 'too long for a double'],
    ['value.price / 0.0', 'gave Infinity'],
    ['decimal(1) / 3', 'no exact decimal'],
    ['decimal("1,5")', 'written like 12.30'],
  ])('%s fails, where it would write a wrong number', async (expression, cause) => {
    await expect(copyOf(`${stored} }`, compute(expression))).rejects.toThrow(cause);
  });

  test('sees what the steps before it did, and can set a header', async () => {
    const copy = await copyOf(
      '{"mail": "abc", "n": 1.0}',
      { kind: 'renameField', path: 'value.mail', to: 'value.email' },
      { kind: 'filter', where: `sha256(value.email) == "${ABC_HASH}"` },
      { kind: 'computeHeader', name: 'user', expression: 'sha256(value.email)' },
      { kind: 'removeField', path: 'value.email' },
    );
    expect([String(copy.value), copy.headers.join(' ')]).toEqual(['{"n": 1.0}', `tenant,acme user,${ABC_HASH}`]);
  });
});

describe('a plan', () => {
  const values = ['{"user":{"email":"a@b"},"n":"1"}', '{"user":{"email":"c@d"},"n":"secret"}', '{"user":{},"n":"3"}'];

  test.each<[ReplayStep, string]>([
    [
      { kind: 'setField', path: 'value.user.emial', value: '"x"' },
      'Step 1: no letter has value.user.emial, so it is added and nothing is replaced. The nearest name is value.user.email.',
    ],
    [
      { kind: 'setField', path: 'value.user.email', value: '"x"' },
      'Step 1: value.user.email is missing from 1 of 3 letters, so it is added there.',
    ],
    [
      { kind: 'removeField', path: 'value.usr.email' },
      'Step 1: no letter has value.usr.email, so the step changes nothing. The nearest name is value.user.',
    ],
    [
      { kind: 'renameField', path: 'value.user', to: 'value.n' },
      'Step 1 replaces what value.n holds in all 3 letters.',
    ],
    [
      { kind: 'removeHeader', name: 'tennant' },
      'Step 1: no letter has the header tennant, so the step changes nothing. The nearest name is tenant.',
    ],
    [
      { kind: 'setHeader', name: 'Tenant', value: 'x' },
      'Step 1: no letter has the header Tenant, so it is added and nothing is replaced. The nearest name is tenant.',
    ],
    [{ kind: 'setHeader', name: 'tenant', value: '' }, 'Step 1 sets the header tenant to an empty value.'],
    [{ kind: 'filter', where: 'value.n == "9"' }, 'Step 1 (the filter) leaves out all 3 letters.'],
    [
      { kind: 'filter', where: 'value.user.emial != ""' },
      'Step 1 (the filter) fails on all 3 letters, which are left out. At 0/0: No such key: emial. The nearest name is value.user.email.',
    ],
    [
      compute('int(value.n)', 'value.n'),
      'Step 1 (value.n) fails on 1 of 3 letters. At 0/1: int() type error: cannot convert to int.',
    ],
  ])('warns of %j', async (step, warning) => {
    expect((await reviewOf(values, [step])).warnings()).toEqual([warning]);
  });

  test.each([
    ['bool(value.n)', 'bool() conversion error: invalid string value.'],
    ['duration(value.n).getSeconds()', 'Invalid duration string.'],
    ['"a".matches(value.n + "(")', 'Invalid regular expression.'],
    ['publishedAt.getHours(value.n)', 'Invalid time zone specified.'],
    ['int(value.big) * int(value.big)', 'integer overflow.'],
    ['[1][int(value.big)]', 'No such key: index out of bounds.'],
    ['{"BR": "PT"}[value.n]', 'A map lacks the key that was looked up.'],
    ['value.items.map(item, item.price)', 'No such key: price.'],
  ])('quotes no value where %s fails', async (expression, cause) => {
    const review = await reviewOf(['{"n":"secret","big":4111111111111111,"items":[{}]}'], [compute(expression)]);
    expect(review.warnings()).toEqual([`Step 1 (value.out) fails on the letter. At 0/0: ${cause}`]);
  });

  test.each([
    [null, 'value.a.b', 'Its value is null, as in a tombstone, so there is no value.a.'],
    ['secret', 'value.a + 1', 'Its value is plain text and not a JSON object, so there is no value.a.'],
    ['42', 'value["a"]', 'Its value is a bare number, so there is no value.a.'],
    [Buffer.from([0xff]), 'value.a', 'Its value is binary and has no schema, so there is no value.a.'],
    ['{}', 'key.id', 'Its key is plain text and not a JSON object, so there is no key.id.'],
  ])('says why %j has no field for %s', async (value, expression, cause) => {
    const review = await reviewOf([value], [{ kind: 'computeHeader', name: 'h', expression }]);
    expect(review.warnings()).toEqual([`Step 1 (the header h) fails on the letter. At 0/0: ${cause}`]);
  });

  test('tells of a binary value that a guarded filter could not look into', async () => {
    const review = await reviewOf(
      ['{"a":1}', '{}', Buffer.of(0x1f, 0x8b)],
      [{ kind: 'filter', where: 'has(value.a)' }],
    );
    expect(review.warnings()).toEqual([expect.stringMatching(/fails on 1 of 3 .*At 0\/2: Its value is binary/)]);
  });

  test('has no warning for steps that fit', async () => {
    const steps: ReplayStep[] = [
      { kind: 'filter', where: 'has(value.user.email)' },
      compute('sha256(value.user.email)', 'value.user.email'),
      { kind: 'setHeader', name: 'mended-by', value: 'ops' },
    ];
    expect((await reviewOf(values, steps)).warnings()).toEqual([]);
  });

  test('is refused when a step fails on every letter', async () => {
    const review = await reviewOf(values, [{ kind: 'setField', path: 'value.usr.email', value: '1' }]);
    expect(() => review.checkSomeRemain()).toThrow(/fails on all 3 letters.*no place.*nearest name is value.user\./);
  });

  test.each([
    ['{"n": 0}', '{"n": 0, "cur": USD', "The edit of 0/0 breaks the format. Not valid JSON: Unexpected token 'U'."],
    ['{"n": 0}', 'secret', "The edit of 0/0 breaks the format. Not valid JSON: Unexpected token 's'."],
    ['{"n": 0}', '\n', 'The edit of 0/0 is empty.'],
    ['[WARN] late', '[WARN] on time', undefined],
    ['{"n": 0', '{"n": 0}', undefined],
  ])('judges the edit of %s into %s, and quotes none of it', async (value, edit, warning) => {
    expect((await reviewOf([value], [], { 0: edit })).warnings()[0]).toBe(warning);
  });

  test.each<[ReplayStep, string]>([
    [{ kind: 'setField', path: 'value.a', value: '' }, 'is empty'],
    [{ kind: 'setField', path: 'value.a', value: 'paid' }, 'is not JSON'],
    [{ kind: 'setHeader', name: ' ', value: 'x' }, 'needs a name'],
    [{ kind: 'removeField', path: 'value' }, 'not the whole value'],
    [{ kind: 'renameField', path: 'value.a', to: 'value.a.b' }, 'holds the other'],
    [compute(' '), 'is empty'],
    [compute('int(valu.n)'), 'Step 1: The expression is not valid at character 5: Unknown variable: valu'],
  ])('is refused for %j', async (step, cause) => {
    await expect(checkSteps([step])).rejects.toThrow(cause);
  });
});
