// For tests that walk the table of operations, so that a new operation needs no example to be tested.

import { z } from 'zod';

type JsonSchema = z.core.JSONSchema.JSONSchema;

/** Starts each text that is made up. The rest is the path to its field, as in `sample.source.copyOf.topic`. */
export const SAMPLE = 'sample';

/** For fields that refuse made-up text. */
const TEXT_BY_FIELD: Record<string, string> = {
  region: 'eu-west-1',
  roleArn: 'arn:aws:iam::123456789012:role/reader',
  zone: 'UTC',
  timeZone: 'UTC',
  base64: 'AA==',
  fingerprint: `SHA256:${'A'.repeat(43)}`,
  where: 'true',
};

/** As many values as it takes for each alternative of each union to occur in one of them. */
function samplesOf(schema: JsonSchema, path: string[]): unknown[] {
  const types = Array.isArray(schema.type) ? schema.type.map((type): JsonSchema => ({ type })) : undefined;
  const alternatives = schema.anyOf ?? schema.oneOf ?? types;
  if (schema.const !== undefined) return [schema.const];
  if (schema.enum) return schema.enum;
  if (schema.examples) return schema.examples.slice(0, 1);
  if (schema.properties) {
    const fields = Object.entries(schema.properties).map(
      ([name, field]) => [name, samplesOf(field as JsonSchema, [...path, name])] as const,
    );
    const count = Math.max(1, ...fields.map(([, values]) => values.length));
    return Array.from({ length: count }, (_, index) =>
      Object.fromEntries(fields.map(([name, values]) => [name, values[index % values.length]])),
    );
  }
  if (alternatives) {
    // The schema of a check file offers editors a number in place of a text, which the operation does not take.
    const isText = alternatives.some(({ type }) => type === 'string');
    return alternatives.filter(({ type }) => !isText || type !== 'number').flatMap((one) => samplesOf(one, path));
  }
  if (schema.prefixItems) return [schema.prefixItems.map((item) => samplesOf(item as JsonSchema, path)[0])];
  switch (schema.type) {
    case 'array':
      return samplesOf(schema.items as JsonSchema, path).map((item) => [item]);
    case 'string':
      return [TEXT_BY_FIELD[path.at(-1) ?? ''] ?? [SAMPLE, ...path].join('.').slice(0, schema.maxLength)];
    case 'integer':
    case 'number':
      return [Math.max(1, schema.minimum ?? 1)];
    case 'boolean':
      return [false];
    case 'null':
      return [null];
    default:
      return [{}];
  }
}

/** Each field of the value in turn is left out, since some are only valid apart. */
function withoutOneField(value: unknown): unknown[] {
  const fields = Object.entries(value as object);
  return fields.map((omitted) => Object.fromEntries(fields.filter((field) => field !== omitted)));
}

/** Valid inputs that between them have every field, at every depth, and lack each optional one at the top. */
export function sampleInputs(input: z.ZodType): unknown[] {
  const full = samplesOf(z.toJSONSchema(input, { io: 'input', unrepresentable: 'any' }), []);
  for (const sample of full) {
    const { error } = input.safeParse(sample);
    if (error) throw new Error(`A sample is not valid. Add its field to TEXT_BY_FIELD.\n${z.prettifyError(error)}`);
  }
  return [...full, ...withoutOneField(full[0]).filter((sample) => input.safeParse(sample).success)];
}

/** Every text that `sampleInputs` made up for this value. */
export function sampleTexts(value: unknown): string[] {
  if (typeof value === 'string') return value.startsWith(`${SAMPLE}.`) ? [value] : [];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(sampleTexts) : [];
}
