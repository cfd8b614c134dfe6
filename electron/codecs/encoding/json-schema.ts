import { Ajv } from 'ajv';
import type { AnySchemaObject, ErrorObject, Options } from 'ajv';
import Ajv04 from 'ajv-draft-04';
import addFormats from 'ajv-formats';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { isRecord, toExactJson } from '../decoding/decoded.ts';
import type { Decoded } from '../decoding/decoded.ts';
import { parseExactJson } from '../decoding/json.ts';
import { ExactValues } from './json-schema-numbers.ts';
import { Misfit, misfit, UnknownField } from './scalars.ts';

/** Throws a Misfit that names the field. */
export type JsonValidator = (value: Decoded) => void;

/** Registries take Java's patterns, which may have `\p{L}` and need Unicode mode, or `\-` and be refused by it. */
function regExp(pattern: string): RegExp {
  try {
    return new RegExp(pattern, 'u');
  } catch {
    // A pattern that is wrong in both modes fails here.
    return new RegExp(pattern);
  }
}

/** Draft 7 is what a registry assumes. Until 2019 formats are rules, and whatever stands beside a `$ref` is ignored. */
function validatorFor(draft: string, options: Options): Ajv {
  if (draft.includes('2020-12')) return new Ajv2020({ ...options, validateFormats: false });
  if (draft.includes('2019-09')) return new Ajv2019({ ...options, validateFormats: false });
  const ajv = new (draft.includes('draft-04') ? Ajv04 : Ajv)({ ...options, ignoreKeywordsWithRef: true });
  // Later drafts dropped `id`. Ajv refuses it, and generators still write it.
  if (!draft.includes('draft-04')) ajv.removeKeyword('id');
  return addFormats.default(ajv, { keywords: false });
}

function toMisfit(errors: ErrorObject[], root: Decoded): Misfit {
  // A choice of schemas fails in each branch, and the deepest failure is that of the branch which was meant.
  const depthOf = ({ instancePath, keyword }: ErrorObject): number =>
    instancePath.split('/').length + (/^(type|oneOf|anyOf|if)$/.test(keyword) ? 0 : 0.5);
  const {
    instancePath,
    params,
    message = 'is not valid',
  } = errors.toSorted((one, other) => depthOf(other) - depthOf(one))[0]!;
  const path = instancePath
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  const { missingProperty, additionalProperty, unevaluatedProperty } = params as Record<string, string | undefined>;
  const stray = additionalProperty ?? unevaluatedProperty;
  const value = path.reduce((parent, step) => (parent as Record<string, Decoded>)[step]!, root);
  let found: Misfit;
  if (missingProperty !== undefined) found = new Misfit('is missing');
  else if (stray !== undefined) found = new UnknownField('is not a field that the schema allows');
  else if (message.startsWith('must be ')) found = misfit(message.slice('must be '.length), value);
  else found = new Misfit(message.replace('NOT', 'not'));
  found.path.push(...path, ...[missingProperty ?? stray].filter((name) => name !== undefined));
  return found;
}

/** `references` are the schemas that it may refer to, by name. Nothing else is ever fetched. Throws for a schema that cannot be used. */
export async function compileJsonSchema(text: string, references: [string, string][]): Promise<JsonValidator> {
  const exact = new ExactValues();
  const load = (source: string): { draft: string; schema: AnySchemaObject } => {
    const parsed = parseExactJson(source);
    if (!isRecord(parsed)) return { draft: '', schema: { allOf: [exact.rounded(parsed)] } };
    const { $schema: draft = '', $async: _, ...schema } = parsed;
    return { draft: toExactJson(draft), schema: exact.rounded(schema) as AnySchemaObject };
  };
  async function loadSchema(uri: string): Promise<AnySchemaObject> {
    const isNamed = ([name]: [string, string]): boolean => `/${uri}`.endsWith(`/${name.replace(/^(\.*\/)+/, '')}`);
    const [, source] = references.find(([name]) => name === uri) ?? references.find(isNamed) ?? [];
    if (source === undefined) throw new Error(`it refers to ${uri}, which the registry did not give`);
    return load(source).schema;
  }
  const { draft, schema } = load(text);
  const code = { regExp: Object.assign(regExp, { code: 'regExp' }) };
  const ajv = validatorFor(draft, {
    strict: false,
    validateSchema: false,
    logger: false,
    ownProperties: true,
    code,
    loadSchema,
  });
  exact.replaceKeywords(ajv);
  const validate = await ajv.compileAsync(schema);
  return (value) => {
    if (!validate(exact.roundedRoot(value))) throw toMisfit(validate.errors!, value);
  };
}
