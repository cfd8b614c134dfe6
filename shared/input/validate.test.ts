import { expect, test } from 'vitest';
import { z } from 'zod';
import { operations } from '../contract/operations.ts';
import { profileSchema } from '../model/connection.ts';
import { describeInFile, InvalidInputError, validate } from './validate.ts';

function refusal(schema: z.ZodType, input: unknown): string {
  return new InvalidInputError(validate(schema, input).invalid ?? [], input).message;
}

const profile = { name: 'a', url: 'nats://a' };

test.each([
  [{ adminUrl: '' }, 'Admin URL must not be empty.'],
  [{ label: 'x'.repeat(25) }, 'Label must have at most 24 characters.'],
  [{ maxMessagesPerSecond: 0 }, 'Max messages per second must be above 0.'],
  [{ maxMessagesPerSecond: 1.5 }, 'Max messages per second must be a whole number.'],
  [{ tunnel: { kind: 'ssh', host: 'h', port: 70_000 } }, 'Port must be at most 65,535.'],
  [{ tunnel: { kind: 'vpn' } }, 'Kind must be "socks5" or "ssh".'],
  [{ namespaces: ['a', ''] }, 'Namespaces must not be empty.'],
  [{ readOnly: 'yes', url: undefined }, 'URL is missing. Read only must be true or false.'],
  [{ name: ' ' }, 'A connection needs a name.'],
])('%j is refused in plain words', (change, message) => {
  expect(refusal(profileSchema, { ...profile, ...change })).toBe(message);
});

test('of a union, the form that was meant is the one explained', () => {
  const input = { connection: 'c', topic: 't', source: { message: { subject: 7 } } };
  expect(refusal(operations['messages.produce'].input, input)).toBe('Subject must be text.');
});

test("a file's field is named by its path", () => {
  const schema = z.strictObject({ connections: z.array(profileSchema) });
  const { invalid = [] } = validate(schema, { connections: [{ name: '' }], extra: 1 });
  expect(invalid.map(describeInFile)).toEqual([
    '"connections.0.name": A connection needs a name',
    '"connections.0.url" is missing',
    'it has a stray field: "extra"',
  ]);
});

test("no operation answers in the schema library's words", () => {
  for (const { input: schema } of Object.values(operations)) {
    const fields = Object.keys((schema as Partial<z.ZodObject>).shape ?? {});
    for (const wrong of [undefined, '', -1, 0.5, 1e18, [], [''], {}, 'x'.repeat(70_000)]) {
      const message = refusal(schema, Object.fromEntries(fields.map((field) => [field, wrong])));
      expect(message).not.toMatch(/Too (small|big)|Invalid|expected|Unrecognized|undefined/);
    }
  }
});
