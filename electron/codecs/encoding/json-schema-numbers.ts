// Ajv compares doubles, in which 2^63 is not above 2^63 - 1, and 19.99 is no multiple of 0.01. So it is given rounded
// copies of schema and data, and the keywords that look at a number's value look up its digits.

import type { Ajv, AnySchemaObject, SchemaValidateFunction } from 'ajv';
import { compareNumber, splitNumber } from 'lossless-json';
import { canonicalJson } from '../decoding/canonical-json.ts';
import { ExactNumber, isRecord, toExactJson } from '../decoding/decoded.ts';
import type { Decoded, DecodedRecord } from '../decoding/decoded.ts';

/** Gives what the value must be, if it is not that. `schema` has the keyword. */
type Rule = (value: Decoded, operand: Decoded, schema: DecodedRecord) => string | false;

/** A number that is this many places away from its divisor is taken not to divide, before the power is worked out. */
const MAX_PLACES = 10_000;

function isMultiple(value: Decoded, of: Decoded): boolean {
  const [dividend, divisor] = [value, of].map((number) => {
    const { digits, exponent } = splitNumber(toExactJson(number));
    return { unscaled: BigInt(digits), power: exponent - digits.length + 1 };
  });
  const places = dividend!.power - divisor!.power;
  if (dividend!.unscaled === 0n) return true;
  return places >= 0 && places < MAX_PLACES && (dividend!.unscaled * 10n ** BigInt(places)) % divisor!.unscaled === 0n;
}

/** In draft 4 the exclusive keywords are flags on the inclusive ones. */
function bound(sign: 1 | -1, exclusive: boolean | string): Rule {
  return (value, limit, schema) => {
    if (typeof limit === 'boolean') return false;
    const isExclusive = typeof exclusive === 'string' ? schema[exclusive] === true : exclusive;
    const order = sign * compareNumber(toExactJson(value), toExactJson(limit));
    const words = isExclusive ? (sign > 0 ? 'over' : 'under') : sign > 0 ? 'at least' : 'at most';
    return (order < 0 || (order === 0 && isExclusive)) && `${words} ${toExactJson(limit)}`;
  };
}

const NUMBER_RULES: Record<string, Rule> = {
  minimum: bound(1, 'exclusiveMinimum'),
  maximum: bound(-1, 'exclusiveMaximum'),
  exclusiveMinimum: bound(1, true),
  exclusiveMaximum: bound(-1, true),
  multipleOf: (value, of) => !isMultiple(value, of) && `a multiple of ${toExactJson(of)}`,
};

const RULES: Record<string, Rule> = {
  ...NUMBER_RULES,
  const: (value, wanted) => canonicalJson(value) !== canonicalJson(wanted) && toExactJson(wanted),
  enum: (value, allowed) =>
    !(allowed as Decoded[]).map(canonicalJson).includes(canonicalJson(value)) &&
    `one of ${(allowed as Decoded[]).map(toExactJson).join(', ')}`,
  uniqueItems: (value, isWanted) =>
    isWanted === true &&
    Array.isArray(value) &&
    new Set(value.map(canonicalJson)).size < value.length &&
    'a list without repeats',
};

/** Makes rounded copies, and remembers what each stands for. */
export class ExactValues {
  readonly #originals = new WeakMap<object, Decoded>();
  #root: Decoded = null;

  rounded(value: Decoded): unknown {
    if (typeof value === 'bigint' || value instanceof ExactNumber) {
      // `type` asks only whether it is whole. As a schema's `maxLength` or the like, it is beyond any size.
      return isMultiple(value, 1) ? Number.MAX_SAFE_INTEGER : 0.5;
    }
    if (!Array.isArray(value) && !isRecord(value)) return value;
    const copy = Array.isArray(value)
      ? value.map((item) => this.rounded(item))
      : Object.fromEntries(Object.entries(value).map(([name, field]) => [name, this.rounded(field)]));
    this.#originals.set(copy, value);
    return copy;
  }

  /** For the data that is validated next. */
  roundedRoot(value: Decoded): unknown {
    this.#root = value;
    return this.rounded(value);
  }

  replaceKeywords(ajv: Ajv): void {
    for (const [keyword, rule] of Object.entries(RULES)) {
      const validate: SchemaValidateFunction = (_, data: unknown, parent?: AnySchemaObject, place?) => {
        const schema = this.#originals.get(parent!) as DecodedRecord;
        const holder = place?.parentData && (this.#originals.get(place.parentData) as DecodedRecord);
        const number = holder ? holder[place.parentDataProperty]! : this.#root;
        const value = typeof data === 'number' ? number : (this.#originals.get(data as object) ?? (data as Decoded));
        const expected = rule(value, schema[keyword]!, schema);
        validate.errors = expected ? [{ keyword, params: {}, message: `must be ${expected}` }] : [];
        return !expected;
      };
      ajv.removeKeyword(keyword).addKeyword({ keyword, validate, ...(keyword in NUMBER_RULES && { type: 'number' }) });
    }
  }
}
