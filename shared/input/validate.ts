import type { z } from 'zod';
import { asSentence, WeirError } from '../model/errors.ts';
import { capitalised } from '../model/vocabulary.ts';

/** One field that a schema refused. */
export interface InvalidField {
  path: string[];
  /** What follows the field's name, as "must be at least 1" does. With a capital first it is a sentence of its own. */
  problem: string;
}

export type Validated<T> = { data: T; invalid?: undefined } | { data?: undefined; invalid: InvalidField[] };

const NO_FORM_FITS = 'has none of the forms that it can take';
const TYPES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  tuple: 'a list',
  object: 'a set of fields',
  record: 'a set of fields',
};
const UNITS: Record<string, string> = { string: 'character', array: 'item', set: 'item' };
const FORMATS: Record<string, string> = { base64: 'base64', url: 'a URL', datetime: 'an ISO 8601 time' };

function list(values: readonly unknown[], type: 'conjunction' | 'disjunction'): string {
  return new Intl.ListFormat('en-GB', { type }).format(values.map((value) => JSON.stringify(value)));
}

function describeLimit(relation: string, limit: number | bigint, origin: string): string {
  const unit = UNITS[origin];
  const amount = `${relation} ${limit.toLocaleString('en')}`;
  return unit ? `must have ${amount} ${unit}${limit === 1 ? '' : 's'}` : `must be ${amount}`;
}

/** Zod asks this only where the schema has no words of its own. It never repeats the value, which may be a secret. */
function describeIssue(issue: z.core.$ZodRawIssue): string {
  switch (issue.code) {
    case 'invalid_type':
      return issue.input === undefined ? 'is missing' : `must be ${TYPES[issue.expected] ?? issue.expected}`;
    case 'too_small':
      if (UNITS[issue.origin] && issue.minimum === 1) return 'must not be empty';
      return describeLimit(issue.inclusive === false ? 'above' : 'at least', issue.minimum, issue.origin);
    case 'too_big':
      return describeLimit(issue.inclusive === false ? 'below' : 'at most', issue.maximum, issue.origin);
    case 'not_multiple_of':
      return `must be a multiple of ${issue.divisor}`;
    case 'invalid_value':
      return `must be ${list(issue.values, 'disjunction')}`;
    case 'invalid_format':
      return FORMATS[issue.format] ? `must be ${FORMATS[issue.format]}` : 'is not written in the form that it needs';
    case 'unrecognized_keys':
      return `has ${issue.keys.length === 1 ? 'a stray field' : 'stray fields'}: ${list(issue.keys, 'conjunction')}`;
    case 'invalid_union':
      return Array.isArray(issue.options) ? `must be ${list(issue.options, 'disjunction')}` : NO_FORM_FITS;
    case 'invalid_key':
    case 'invalid_element':
    case 'custom':
      return 'is not valid';
  }
}

/** Where the input has the outline of just one of a union's forms, what is wrong with that form says more. */
function fieldsOf(issue: z.core.$ZodIssue, parent: string[] = []): InvalidField[] {
  const path = [...parent, ...issue.path.map(String)];
  const forms = issue.code === 'invalid_union' && issue.message === NO_FORM_FITS ? issue.errors : [];
  const meant = forms.filter((issues) => issues.every((inner) => inner.path.length > 0));
  if (meant.length !== 1) return [{ path, problem: issue.message }];
  return meant.flat().flatMap((inner) => fieldsOf(inner, path));
}

/** The one way to hold what a person or a file gave against a schema, so that no library's wording reaches them. */
export function validate<T>(schema: z.ZodType<T>, input: unknown): Validated<T> {
  const { data, error } = schema.safeParse(input, { error: describeIssue });
  return error ? { invalid: error.issues.flatMap((issue) => fieldsOf(issue)) } : { data };
}

/** The field's own name, without the index of a list's item. */
export function nameOf({ path }: InvalidField): string | undefined {
  return path.findLast((step) => !/^\d+$/.test(step));
}

function isSentence({ problem }: InvalidField): boolean {
  return /^\p{Lu}/u.test(problem);
}

/** For a field of a file, which is named by its whole path. It has no full stop. */
export function describeInFile(field: InvalidField): string {
  if (field.path.length === 0) return isSentence(field) ? field.problem : `it ${field.problem}`;
  return `"${field.path.join('.')}"${isSentence(field) ? ':' : ''} ${field.problem}`;
}

/** As a form would label it: `adminUrl` is "Admin URL". */
function labelOf(field: InvalidField): string {
  const words = (nameOf(field) ?? 'the input').replaceAll(/(?<=[a-z])[A-Z]/g, (first) => ` ${first.toLowerCase()}`);
  return capitalised(words.replaceAll(/\b(url|id|ca|tls)\b/g, (initials) => initials.toUpperCase()));
}

function describeFields(fields: InvalidField[], nameFor?: (field: InvalidField) => string | undefined): string {
  const sentences = fields.map((field) =>
    asSentence(isSentence(field) ? field.problem : `${nameFor?.(field) ?? labelOf(field)} ${field.problem}`),
  );
  return [...new Set(sentences)].join(' ');
}

/** An operation's input was refused. A caller that has its own names for the fields can have it said in those. */
export class InvalidInputError extends WeirError {
  readonly #fields: InvalidField[];
  readonly #input: unknown;

  constructor(fields: InvalidField[], input: unknown) {
    super('INVALID_INPUT', describeFields(fields));
    this.#fields = fields;
    this.#input = input;
  }

  /** A field for which `nameFor` gives nothing keeps its label. */
  renamed(nameFor: (field: InvalidField, value: unknown) => string | undefined): WeirError {
    const valueAt = (path: string[]): unknown =>
      path.reduce((value, step) => (value as Record<string, unknown> | undefined)?.[step], this.#input);
    const message = describeFields(this.#fields, (field) => nameFor(field, valueAt(field.path)));
    return new WeirError(this.code, message);
  }
}
