import { expect, test } from 'vitest';
import { readTime } from '../../shared/input/time.ts';
import { formatTime, withTimesInZone } from './time.ts';

test('a time is shown in the chosen zone, to the millisecond', () => {
  expect(formatTime('2026-12-25T20:00:00.040Z', 'Asia/Kolkata')).toBe('2026-12-26 01:30:00.040');
});

test("the engine's sentences show their times in the zone, but not names or what was typed", () => {
  const at = '2026-12-25T20:00:00.040Z';
  const shown = '2026-12-26 01:30:00.040 Asia/Kolkata';
  expect(withTimesInZone(`${at}, or until ${at}.`, 'Asia/Kolkata')).toBe(`${shown}, or until ${shown}.`);
  for (const text of [`backup-${at}`, `${at}.jsonl`, `the key "${at}"`, `${at}, read as a time`])
    expect(withTimesInZone(text, 'Asia/Kolkata')).toBe(text);
});

test.each([
  ['Asia/Kolkata', '2026-12-25T20:00:00.040Z'],
  ['Europe/Berlin', '2026-10-25T00:30:00.000Z'],
  ['Europe/Berlin', '2026-10-25T01:30:00.000Z'],
  ['America/St_Johns', '2026-03-08T05:30:00.999Z'],
])('a time shown in %s reads back as %s, also when the clocks change', (zone, instant) => {
  expect(readTime(formatTime(instant, zone), { zone })?.time).toBe(Date.parse(instant));
});

test('a stamp that is no date is shown as its number', () => {
  expect(formatTime('1767000000000000000', 'Europe/Berlin')).toBe('1767000000000000000');
});
