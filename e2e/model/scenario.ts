// What happens in one run of the replay's model, as data that fast-check makes and shrinks.

import * as fc from 'fast-check';
import { FAULTS, PROTECTIONS, SCRATCH, SOURCE } from './memory-broker.ts';

const KEYS = ['a', 'b', 'c', 'd'];
/** Most jobs over these few letters end within this many steps. */
const MOST_STEPS = 90;

const newLetters = (maxLength: number) =>
  fc.array(fc.record({ key: fc.option(fc.constantFrom(...KEYS)), failsAfter: fc.nat(5) }), { maxLength, size: 'max' });

const interruption = fc.record({
  kind: fc.constantFrom(
    'kill',
    'kill',
    'suspend',
    'suspend',
    'quit',
    'pause and go on',
    'pause and quit',
    'pause and kill',
  ),
  afterSteps: fc.noBias(fc.nat(MOST_STEPS)),
});

const replay = fc.record({
  kind: fc.constant('replay' as const),
  target: fc.constantFrom(SOURCE, SOURCE, SCRATCH),
  key: fc.option(fc.constantFrom(...KEYS), { freq: 2 }),
  limit: fc.option(fc.integer({ min: 1, max: 12 }), { freq: 2 }),
  /** A rate also makes the batches small. */
  rate: fc.constantFrom(undefined, 20, 50),
  acknowledges: fc.boolean(),
});

const action = fc.oneof(
  { weight: 6, arbitrary: replay },
  { weight: 1, arbitrary: fc.record({ kind: fc.constant('acknowledge' as const) }) },
);

/** One that `resumes` does so in place of its action, if any job can be resumed. */
const command = fc.record({ action, resumes: fc.boolean(), interruption: fc.option(interruption, { freq: 4 }) });

/** Each command has a process of its own. All plan first, and then apply at once or one after the other. */
const round = fc.record({
  letters: newLetters(6),
  commands: fc.array(command, { minLength: 1, maxLength: 2 }),
  isConcurrent: fc.boolean(),
});

const fault = fc.record({ kind: fc.constantFrom(...FAULTS), delay: fc.nat(12) });

export const scenarioArbitrary = fc.record({
  protection: fc.constantFrom(...PROTECTIONS),
  letters: newLetters(24),
  faults: fc.array(fc.oneof({ weight: 3, arbitrary: fc.constant(null) }, fault), { maxLength: 50, size: 'max' }),
  rounds: fc.array(round, { minLength: 2, maxLength: 5, size: 'max' }),
});

export type Scenario = typeof scenarioArbitrary extends fc.Arbitrary<infer Value> ? Value : never;
export type Round = Scenario['rounds'][number];
export type Command = Round['commands'][number];
