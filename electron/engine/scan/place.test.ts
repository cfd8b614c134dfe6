import { expect, test } from 'vitest';
import { compareOffsets, offsetAfter } from '../../../shared/model/offset.ts';
import { parsePlace } from './place.ts';

const noIds = { parseId: () => undefined };

test('a date is a time even where it has the form of an id', () => {
  const anyId = { parseId: () => ({ part: '0', offset: '15' }) };
  expect(parsePlace('2026-01-15', anyId)).toEqual({ kind: 'time', time: Date.parse('2026-01-15T00:00Z') });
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
