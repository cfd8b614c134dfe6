// The format of a check file. It is a promise to users: add to it, but change and remove nothing.

import { z } from 'zod';
import { SEVERITIES } from './finding.ts';

export const MAX_CHECKS = 1000;
export const DEFAULT_TIMEOUT = '1m';

/** YAML would read `007` as a number. The reader takes it as written, so an editor must allow one. */
function text(description: string, least = 1) {
  return z
    .string({ error: 'must be text' })
    .min(least, 'is empty')
    .max(4096, 'is longer than 4,096 characters')
    .meta({ description, anyOf: [{ type: 'string' }, { type: 'number' }], type: undefined });
}

function count(description: string, least = 0, most = Number.MAX_SAFE_INTEGER) {
  const range = most < Number.MAX_SAFE_INTEGER ? ` from ${least} to ${most}` : '';
  const error = `must be a whole number${range}, in digits alone`;
  return z.int({ error }).min(least, error).max(most, error).describe(description);
}

function duration(description: string) {
  const error = 'must be a time with its unit (ms, s, m, h, d or w), such as 30s or 1h30m';
  return z
    .string({ error })
    .regex(/^(\d{1,9}(\.\d{1,2})?(ms|[smhdw])){1,6}$/, error)
    .meta({ description, examples: ['30s', '5m', '1h30m'] });
}

function expression(description: string) {
  return z
    .string({ error: 'must be a CEL expression' })
    .regex(/\S/, 'is empty')
    .max(16384, 'is longer than 16,384 characters')
    .meta({ description, examples: ['value.status == "paid"'] });
}

function kind<Name extends string, Fields extends z.ZodRawShape>(name: Name, description: string, fields: Fields) {
  return z
    .strictObject({
      check: z.literal(name).describe(description),
      name: text('What reports call this check.').optional(),
      ...fields,
      timeout: duration('It fails if it takes this much longer than it is told to wait.').default(DEFAULT_TIMEOUT),
    })
    .describe(description);
}

const topic = text('A full name, or a short one that is unambiguous.');
const anyTopic = text('Only this topic. By default, all.').optional();
const subscription = text('A subscription or consumer group. By default, each one of the topic.').optional();
const narrowing = {
  key: text('Only messages with this key.', 0).optional(),
  where: expression('Only messages for which this CEL expression is true.').optional(),
};

export const probeSchema = kind(
  'probe',
  'Messages make the whole trip through a scratch topic. It writes, so it needs --yes.',
  {
    prefix: text("The start of the scratch topic's name, with its namespace if any.").default('weir-probe'),
    messages: count('How many round trips to time.', 1, 1000).default(20),
    maxLatency: duration('How long the slowest round trip may take.').optional(),
  },
);

export const checkSchema = z.discriminatedUnion('check', [
  kind('backlog', 'Consumers are at most so far behind.', {
    topic,
    subscription,
    max: count("The most that may wait, in the broker's unit."),
  }),
  kind('backlog-age', 'No message has waited for its consumers for too long.', {
    topic,
    subscription,
    max: duration('How old the oldest waiting message may be.'),
  }),
  kind('dead-letters', 'At most so many dead letters have been neither replayed nor discarded.', {
    queue: text('Only letters in this dead-letter queue.').optional(),
    topic: text('Only letters that failed on this topic.').optional(),
    max: count('The most that may wait.'),
  }),
  kind('head', 'A key has a current value, and it is as expected.', {
    topic,
    key: text('The whole key.', 0),
    expect: expression("A CEL expression that must be true of the key's head.").optional(),
  }),
  kind('arrival', 'A new message arrives while the check waits.', {
    topic,
    ...narrowing,
    within: duration('How long to wait.'),
  }),
  kind('message-age', 'A message was published recently.', {
    topic,
    ...narrowing,
    max: duration('How old the newest message may be.'),
  }),
  kind('segments', 'The number of active segments, or partitions, is within bounds.', {
    topic,
    min: count('The fewest that there may be.').optional(),
    max: count('The most that there may be.').optional(),
  })
    .refine(({ min, max }) => min !== undefined || max !== undefined, 'This check needs "min", "max" or both')
    .refine(({ min = 0, max = Infinity }) => min <= max, { error: '"min" is greater than "max"', path: ['min'] })
    .meta({ anyOf: [{ required: ['min'] }, { required: ['max'] }] }),
  kind('transaction-age', 'No transaction has been open for too long.', {
    topic: anyTopic,
    max: duration('How old an open transaction may be.'),
  }),
  kind('findings', 'Weir finds nothing above a severity.', {
    topic: anyTopic,
    max: z.enum(['none', ...SEVERITIES]).describe('The gravest severity that is allowed.'),
    for: duration('How long to watch, for the rules that need a trend.').default('10s'),
  }),
  probeSchema,
]);

export const checkFileSchema = z
  .strictObject({
    $schema: z.string().optional().describe('For editors. Weir ignores it.'),
    version: z
      .literal(1, { error: 'must be 1, the only version that this Weir reads' })
      .optional()
      .describe('The version of this format.'),
    checks: z.array(checkSchema).min(1).max(MAX_CHECKS),
  })
  .meta({ title: 'Weir check file', description: 'Expectations of a message broker, for `weir check`.' });

export type Check = z.output<typeof checkSchema>;
export type CheckKind = Check['check'];
export type CheckOf<Kind extends CheckKind> = Extract<Check, { check: Kind }>;

/** Draft 7, which every editor reads. */
export function checkFileJsonSchema(): object {
  return z.toJSONSchema(checkFileSchema, { target: 'draft-7', io: 'input' });
}
