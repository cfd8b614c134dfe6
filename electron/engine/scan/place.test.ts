import { expect, test } from 'vitest';
import { compareOffsets, offsetAfter } from '../../../shared/model/offset.ts';
import { parsePlace, parseTime } from './place.ts';

const noIds = { parseId: () => undefined };

test.each([
  ['2026-03-01T10:00:00.123Z', '2026-03-01T10:00:00.123Z'],
  ['2026-03-01 15:30:00.123+05:30', '2026-03-01T10:00:00.123Z'],
  ['2026-03-01T15:30+0530', '2026-03-01T10:00:00.000Z'],
  ['2026-03-01T05:00-05', '2026-03-01T10:00:00.000Z'],
  ['2026-03-01T10:00:00', '2026-03-01T10:00:00.000Z'],
  ['2026-03-01', '2026-03-01T00:00:00.000Z'],
  ['2h', '2026-03-01T10:00:00.000Z'],
  ['1h30m', '2026-03-01T10:30:00.000Z'],
  ['500ms', '2026-03-01T11:59:59.500Z'],
])('%s is the time %s', (text, expected) => {
  expect(new Date(parseTime(text, Date.parse('2026-03-01T12:00Z'))!).toISOString()).toBe(expected);
});

test.each(['2026-02-30', '2026-03-01T25:00', 'yesterday', '2 h', '4/x'])('%s is refused by name', (text) => {
  expect(() => parsePlace(text, noIds)).toThrow(`"${text}"`);
});

test('a position keeps ids above 2^53 exact and in order', () => {
  expect(parsePlace('0/09007199254740993', noIds)).toMatchObject({ part: '0', offset: '9007199254740993' });
  expect(offsetAfter('9007199254740992')).toBe('9007199254740993');
  const ordered = ['0', '0:5:0', '9:10:0', '10:2:0', '10:2:11', '9007199254740992', '9007199254740993'];
  expect(ordered.toReversed().sort(compareOffsets)).toEqual(ordered);
});
