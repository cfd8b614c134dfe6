import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { byLargestBacklog, figureOf, toBacklog, totalBacklog } from './backlog.ts';
import { describeFigure, distance, estimated, reported, sum, unknown } from './figure.ts';

const figures = fc.oneof(
  fc.nat().map((value) => reported(value)),
  fc.tuple(fc.nat(), fc.constantFrom('about', 'at least', 'at most')).map(([value, bound]) => {
    return estimated(reported(value), bound, 'Guessed.');
  }),
  fc.constant(unknown('Offline.')),
);

test.each([undefined, null, -1, NaN, Infinity, '3'])('%s from a broker is unknown', (value) => {
  expect(reported(value, 'Untold.')).toEqual(unknown('Untold.'));
});

test('a distance refuses sentinels and ends that are the wrong way round, and is exact past 2^53', () => {
  expect([distance(-1, 5, 'No.'), distance(5, -1, 'No.'), distance(6, 5, 'No.')]).toEqual(
    Array(3).fill(unknown('No.')),
  );
  expect([distance(5, 5, 'No.'), distance(2n ** 60n, 2n ** 60n + 1n, 'No.')]).toEqual([reported(0), reported(1)]);
});

test('a sum is no surer than its least sure term, and survives JSON', async () => {
  const sureness = ['unknown', 'estimated', 'known'];
  const property = fc.asyncProperty(fc.array(figures), async (terms) => {
    const total = sum(terms);
    expect(total.kind).toBe(sureness[Math.min(2, ...terms.map(({ kind }) => sureness.indexOf(kind)))]);
    expect(figureOf(JSON.parse(JSON.stringify(toBacklog(total))))).toEqual(total);
  });
  await fc.assert(property, { seed: 1 });
});

test('bounds that point both ways add up to no bound', () => {
  const [least, most] = [estimated(reported(1), 'at least', 'A.'), estimated(reported(2), 'at most', 'B.')];
  expect([sum([least, reported(4)]), sum([least, most])].map((total) => describeFigure(total, String))).toEqual([
    'at least 5',
    'about 3',
  ]);
});

test('a part that a subscription is missing from makes its total a lower bound, which is never zero', () => {
  const known = (backlog: number) => ({ backlog, waitingFor: [] });
  const offline = { backlog: null, backlogUnknown: 'Not there.', waitingFor: [] };
  const missing = { ...offline, missing: true as const };
  expect(totalBacklog([known(5), missing])).toMatchObject({ backlog: 5, backlogEstimate: { bound: 'at least' } });
  expect(totalBacklog([known(0), missing])).toEqual({ backlog: null, backlogUnknown: 'Not there.' });
  expect(totalBacklog([known(5), offline])).toEqual({ backlog: null, backlogUnknown: 'Not there.' });
  expect([known(1), offline, known(9)].sort(byLargestBacklog).map(({ backlog }) => backlog)).toEqual([null, 9, 1]);
});
