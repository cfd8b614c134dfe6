import 'temporal-polyfill/global';
import { expect, test } from 'vitest';
import { formatTime, toPlace } from './time.ts';

test('a time is shown in the chosen zone, to the millisecond', () => {
  expect(formatTime('2026-12-25T20:00:00.040Z', 'Asia/Kolkata')).toBe('2026-12-26 01:30:00.040');
});

test.each([
  ['Asia/Kolkata', '2026-12-25T20:00:00.040Z'],
  ['Europe/Berlin', '2026-10-25T00:30:00.000Z'],
  ['Europe/Berlin', '2026-10-25T01:30:00.000Z'],
  ['America/St_Johns', '2026-03-08T05:30:00.999Z'],
])('a time shown in %s reads back as %s, also when the clocks change', (zone, instant) => {
  expect(new Date(toPlace(formatTime(instant, zone), zone)).toISOString()).toBe(instant);
});

test('positions, ids and relative times are left for the engine', () => {
  for (const place of ['4/15:2:0', '15:20:10', '2h', 'earliest']) expect(toPlace(` ${place} `, 'UTC')).toBe(place);
});

test('a date that does not exist is refused', () => {
  expect(() => toPlace('2026-02-30 10:00', 'UTC')).toThrow('no such time');
});
