import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Subscription } from '../../../shared/model/consumers.ts';
import { reported, unknown } from '../../../shared/model/figure.ts';
import { FINDING_CODES } from '../../../shared/model/finding.ts';
import { evaluate, RULES } from './evaluate.ts';
import type { Facts, Observation } from './observation.ts';
import { isGrowing } from './rules/growth.ts';
import { PULSAR_VOCABULARY } from '../../brokers/pulsar/vocabulary.ts';

const TOPIC = { name: 'orders', namespace: '' };
const TRAITS = {
  partNoun: 'partition',
  vocabulary: PULSAR_VOCABULARY,
  role: null,
  reshapes: false,
  canSkip: true,
  canReset: true,
  canAbort: true,
  canCover: false,
  canUnsubscribe: false,
};
const MEMBER = { name: 'pod', address: null, client: null, parts: ['0'], unacknowledged: null };

function billing(
  backlog: number,
  mark: number,
  changes: Partial<Pick<Subscription, 'members'>> = {},
  progress = {},
): Partial<Facts> {
  const figures = { backlog, caughtUp: backlog === 0, unacknowledged: null, messagesOutPerSecond: null };
  const parts = [{ id: '0', backlog, waitingFor: [] }];
  return {
    subscriptions: [
      {
        topic: 'orders',
        name: 'billing',
        type: null,
        unit: 'messages',
        ...figures,
        members: [MEMBER],
        parts,
        ...changes,
      },
    ],
    progress: [{ subscription: 'billing', part: '0', mark: String(mark), ...progress }],
  };
}

/** One look a second, and a patience of three. */
function evaluated(
  looks: Partial<Facts>[],
  failures: Observation['failures'] = {},
  earlier: Parameters<typeof evaluate>[3] = [],
) {
  const history = looks.map((facts, second) => ({ at: second * 1000, ...facts }));
  const { at } = history.at(-1)!;
  return evaluate(
    TOPIC,
    { at, facts: looks.at(-1)!, failures },
    { ...TRAITS, now: at, history, patienceMs: 3000 },
    earlier,
  );
}

const codesOf = (looks: Partial<Facts>[]) => evaluated(looks).findings.map(({ code }) => code);
const fiveOf = (look: (second: number) => Partial<Facts>) => [0, 1, 2, 3, 4].map(look);

test('every code has one rule', () => {
  expect(RULES.map(({ code }) => code)).toEqual(FINDING_CODES);
});

test('a level backlog is a stall only when its position stands still, and only after the patience', () => {
  expect(codesOf(fiveOf((second) => billing(50, second)))).toEqual([]);
  expect(codesOf(fiveOf(() => billing(50, 7)))).toEqual(['consumer-stalled']);
  expect(evaluated([billing(50, 7), billing(50, 7)])).toMatchObject({ findings: [], suspected: ['consumer-stalled'] });
});

test('a consumer is not blamed for what it cannot get', () => {
  const hold = { id: 't', topic: 'orders', part: '0', heldBack: 5, unit: 'messages' as const, startPosition: null };
  const transactions = [{ ...hold, openedAt: 0, seenSince: 0, timeoutMs: null, topics: ['orders'] }];
  expect(codesOf(fiveOf(() => ({ ...billing(5, 7), transactions })))).toEqual(['held-by-transaction']);
  expect(codesOf(fiveOf(() => billing(5, 7, {}, { starved: true })))).toEqual([]);
});

test('a consumer that is restarting, or moves its position without joining, is not missing', () => {
  expect(codesOf([billing(5, 7, { members: [] })])).toEqual(['no-consumers']);
  expect(codesOf([billing(5, 7), billing(5, 7, { members: [] })])).toEqual([]);
  expect(codesOf(fiveOf((second) => billing(5, second, { members: [] })))).toEqual([]);
});

test('a subscription that works at its limit of unacknowledged messages is not blocked', () => {
  const blocked = [{ subscription: 'billing', member: null, part: '0', unacknowledged: 1, setting: 'limit' }];
  expect(codesOf(fiveOf((second) => ({ ...billing(50, second), blocked })))).toEqual([]);
  expect(codesOf(fiveOf(() => ({ ...billing(50, 7), blocked })))).toEqual(['consumer-blocked']);
});

test('a rule whose fact failed says why and keeps its finding, and one that does not apply is silent', () => {
  const { findings } = evaluated([billing(5, 7, { members: [] })]);
  expect(evaluated([{}], {}, findings)).toMatchObject({ findings: [], unchecked: [] });
  expect(evaluated([{}], { subscriptions: 'Not allowed.' }, findings)).toMatchObject({
    findings,
    unchecked: [{ reason: 'Not allowed.', codes: expect.arrayContaining(['no-consumers', 'backlog-growing']) }],
  });
});

test('a rule runs on what could be seen, says what could not, and keeps what it had found there', () => {
  const { findings } = evaluated([billing(5, 7, { members: [] })]);
  const partly = (facts: Partial<Facts>) =>
    evaluate(
      TOPIC,
      { at: 0, facts, failures: {}, gaps: { subscriptions: 'Offline.' } },
      { ...TRAITS, now: 0, history: [], patienceMs: 3000 },
      findings,
    );
  const unchecked = [{ reason: 'Offline.', codes: expect.arrayContaining(['no-consumers']) }];
  expect(partly({ subscriptions: [] })).toMatchObject({ findings, unchecked });
  expect(partly(billing(0, 12, { members: [] }))).toMatchObject({ findings: [], unchecked });
});

test('a limit whose use is unknown is not checked, and the others are', () => {
  const fill = { part: '0', subscription: null, limit: 10, unit: 'bytes', setting: 'limit' } as const;
  const quotas = [unknown('Unmeasured.'), reported(10)].map((used) => ({ ...fill, used }));
  expect(evaluated([{ quotas }])).toMatchObject({
    findings: [{ code: 'producer-blocked' }],
    unchecked: [{ reason: 'Unmeasured.', codes: ['producer-blocked'] }],
  });
});

test('the saw-tooth of a consumer that commits in steps is never growth, unless it takes less than arrives', async () => {
  const sawTooth = (samples: number, period: number, phase: number, kept: number) =>
    Array.from({ length: samples }, (_, at) => 100 * (((at + phase) % period) + kept * at));
  const shapes = [fc.integer({ min: 17, max: 40 }), fc.integer({ min: 2, max: 14 }), fc.nat(14)] as const;
  await fc.assert(
    fc.asyncProperty(...shapes, async (samples, period, phase) => {
      expect(isGrowing(sawTooth(samples, period, phase, 0))).toBe(false);
    }),
    { seed: 1, numRuns: 2000 },
  );
  expect(isGrowing(sawTooth(40, 4, 0, 0.5))).toBe(true);
  expect(isGrowing([0, 0, 0, 0, 0, 500])).toBe(false);
});
