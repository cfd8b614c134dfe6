import { z } from 'zod';
import { validate as validateInput } from '../../../../shared/input/validate.ts';
import { checkFileSchema, checkSchema, MAX_CHECKS } from '../../../../shared/model/check-file.ts';
import type { Check } from '../../../../shared/model/check-file.ts';
import { asSentence } from '../../../../shared/model/errors.ts';
import { checkFilter } from '../../../codecs/filter/filter.ts';
import { nearest } from '../../text/nearest.ts';
import type { YamlField, Report, Value } from './yaml-tree.ts';

type YamlFields = Map<string, YamlField>;
type CheckShape = Record<string, z.ZodType>;

const KINDS = new Map(checkSchema.options.map((option) => [option.shape.check.value as string, option]));
const EXPRESSIONS = ['where', 'expect'];
const QUOTED_LENGTH = 60;
const START = 'A check file starts with "checks:", followed by a list.';

function quoted(text: string): string {
  return `"${text.length > QUOTED_LENGTH ? `${text.slice(0, QUOTED_LENGTH).toWellFormed()}…` : text}"`;
}

/** Reports a word that is not valid, and gives the valid one that was probably meant. */
function unknownWord(at: number, typed: string, role: string, valid: string[], report: Report): string | undefined {
  const { word, isLikely } = nearest(typed, valid);
  const advice = isLikely ? `Did you mean "${word}"?` : `The nearest is "${word}", of: ${valid.join(', ')}.`;
  report(at, `${quoted(typed)} is not ${role}. ${advice}`, word);
  return isLikely ? word : undefined;
}

/** The known fields. A mistyped one stands in for what was meant, so that it is not also reported as missing. */
function knownFields(fields: YamlFields, shape: CheckShape, owner: string, report: Report): YamlFields {
  const known = new Map([...fields].filter(([name]) => Object.hasOwn(shape, name)));
  for (const [name, field] of fields) {
    if (Object.hasOwn(shape, name)) continue;
    const meant = unknownWord(field.at, name, `a field of ${owner}`, Object.keys(shape), report);
    if (meant && !known.has(meant)) known.set(meant, field);
  }
  return known;
}

/** A field's parsed value, or undefined once its mistake has been reported. */
function scalarOf(name: string, { at, value }: YamlField, schema: z.ZodType, report: Report): unknown {
  if (value.type !== 'scalar') return report(at, `"${name}" takes one value, not a ${value.type}.`);
  const { text } = value;
  if (text === null) return report(at, `"${name}" has no value.`);
  const asText = validateInput(schema, text);
  const parsed = asText.invalid && /^\d+$/.test(text) ? validateInput(schema, Number(text)) : asText;
  if (!parsed.invalid) return parsed.data;
  if (schema instanceof z.ZodEnum) {
    unknownWord(value.at, text, `a value of "${name}"`, schema.options.map(String), report);
    return undefined;
  }
  return report(value.at, `"${name}" ${parsed.invalid[0]?.problem}${text.trim() && `, but is ${quoted(text)}`}.`);
}

function kindOf({ at, fields }: Value & { type: 'map' }, report: Report): string | undefined {
  const names = [...KINDS.keys()];
  const field = fields.get('check') ?? [...fields].find(([name]) => nearest(name, ['check']).isLikely)?.[1];
  const value = field?.value;
  if (value?.type !== 'scalar' || value.text === null) {
    return report(field?.at ?? at, `Say what to check, with "check:" and one of: ${names.join(', ')}.`);
  }
  return KINDS.has(value.text) ? value.text : unknownWord(value.at, value.text, 'a kind of check', names, report);
}

async function checkOf(item: Value, report: Report): Promise<Check | undefined> {
  if (item.type !== 'map') return report(item.at, 'A check is a set of fields, such as "check: backlog".');
  const kind = kindOf(item, report);
  const schema = KINDS.get(kind ?? '');
  if (!schema) return undefined;
  const shape: CheckShape = schema.shape;
  const fields = knownFields(item.fields, shape, `the ${kind} check`, report);
  const values: Record<string, unknown> = { check: kind };
  for (const [name, fieldSchema] of Object.entries(shape)) {
    const field = fields.get(name);
    if (name === 'check' || (!field && fieldSchema.safeParse(undefined).success)) continue;
    const value = field ? scalarOf(name, field, fieldSchema, report) : report(item.at, `This check needs "${name}".`);
    values[name] = value;
    if (!field || typeof value !== 'string' || !EXPRESSIONS.includes(name)) continue;
    for (const { message, from } of await checkFilter(value)) {
      report(field.value.at, asSentence(`"${name}" is not valid CEL at character ${from + 1}: ${message}`));
    }
  }
  if (Object.values(values).includes(undefined)) return undefined;
  const { data, error } = schema.safeParse(values);
  for (const { path, message } of error?.issues ?? [])
    report(fields.get(String(path[0]))?.at ?? item.at, `${message}.`);
  return data;
}

/** Reports every mistake that it can see, and gives the checks that have none. */
export async function validate(root: Value, report: Report): Promise<{ at: number; check: Check }[]> {
  const none = (at: number, message: string): [] => {
    report(at, message);
    return [];
  };
  if (root.type !== 'map') return none(root.at, START);
  const { shape } = checkFileSchema;
  const fields = knownFields(root.fields, shape, 'a check file', report);
  const version = fields.get('version');
  if (version) scalarOf('version', version, shape.version, report);
  const list = fields.get('checks');
  if (!list) return none(root.at, START);
  if (list.value.type !== 'list') return none(list.at, '"checks" must be a list, with "- " before each check.');
  const { items } = list.value;
  if (items.length === 0) return none(list.at, '"checks" is empty.');
  if (items.length > MAX_CHECKS) return none(list.at, `A file has at most ${MAX_CHECKS.toLocaleString('en')} checks.`);
  const checks = await Promise.all(items.map(async (item) => ({ at: item.at, check: await checkOf(item, report) })));
  return checks.flatMap(({ at, check }) => (check ? [{ at, check }] : []));
}
