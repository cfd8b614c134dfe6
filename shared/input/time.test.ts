import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseDuration } from './duration.ts';
import { parseEventTime } from './event-time.ts';
import { possibleTime, readPauseEnd } from './place.ts';
import { describeTime, readTime } from './time.ts';
import type { TimeContext } from './time.ts';
import { formatInZone } from './zone.ts';

const now = Date.parse('2026-03-14T12:00Z');

function read(text: string, context: TimeContext = {}): string | undefined {
  const reading = readTime(text, { now, ...context });
  return reading && new Date(reading.time).toISOString();
}

test.each([
  '2026-03-13T22:05:00Z',
  '2026-03-13t22:05z',
  '2026-03-13 22:05:00,000',
  '2026-03-14 03:35:00.000000999+05:30',
  '2026-03-14T03:35+0530',
  '2026-03-13T17:05-05',
  '2026-03-13T23:05+01:00[Europe/Berlin]',
  '2026-03-13 23:05 Europe/Berlin',
  '2026-03-13 23:05:00 +0100 CET',
  '2026-03-13 23:05 UTC+1',
  '[2026-03-13 22:05:00,000]',
  '"2026-03-13T22:05:00Z"',
  '20260313T220500Z',
  '2026/3/13 22:05',
  '13/Mar/2026:23:05:00 +0100',
  '13-Mar-2026 22:05:00.000',
  'Fri, 13 Mar 2026 22:05:00 GMT',
  'Fri Mar 13 23:05:00 CET 2026',
  'Fri Mar 13 2026 23:05:00 GMT+0100 (Central European Standard Time)',
  'Mar 13, 2026 @ 22:05:00.000',
  'March 13th, 2026 at 10:05\u202fPM',
  'Mar 13 22:05:00',
  '13.03.2026 22:05',
  '13/03/2026 22:05',
  '3/13/2026, 10:05:00 PM',
  '22:05 13 March 2026',
  'yesterday 22:05',
  '22:05',
  '10:05pm',
  '23:05 +01:00',
  '1773439500',
  '1773439500.000123',
  '1773439500000',
  '1773439500000123',
  '1773439500000123456',
  '13h55m',
  '835 minutes ago',
  'now-835m',
])('%s is read as it was meant', (text) => {
  expect(read(text)).toBe('2026-03-13T22:05:00.000Z');
});

test.each([
  ['01/02/2026', 'day or the month'],
  ['3/1/26 10:00', 'which number is the year'],
  ['2026-03-13 10:00 IST', 'no single zone'],
  ['2026-03-13 10:00 Mars/Olympus', 'no single zone'],
  ['2026-03-13T10:00+25:00', 'no single zone'],
  ['1.77344E+12', 'lost digits'],
  ['2026-02-30', 'not a time that exists'],
  ['2026-03-01T25:00', 'not a time that exists'],
  ['13:00 pm', 'not a time that exists'],
  ['2026-03-29 02:30 Europe/Berlin', 'not a time that exists'],
  ['99999999999w', 'not a time that exists'],
])('%s is refused with its cause', (text, cause) => {
  expect(() => read(text)).toThrow(cause);
});

test.each(['2026', '20260313', '46094.92', '177343950000', 'yesterday', '10:30-11:00', '1M', '15:2:0', '4/15:20:10'])(
  '%s is not taken for a time',
  (text) => expect(read(text)).toBeUndefined(),
);

test('a time of day is the latest so far, in the given zone, and ends a range after its start', () => {
  expect(read('04:40:06')).toBe('2026-03-14T04:40:06.000Z');
  expect(read('12:30')).toBe('2026-03-14T12:30:00.000Z');
  expect(read('00:30', { zone: 'Pacific/Auckland' })).toBe('2026-03-14T11:30:00.000Z');
  expect(read('00:10', { after: Date.parse('2026-03-01T23:50Z') })).toBe('2026-03-02T00:10:00.000Z');
  expect(read('Dec 31 23:00')).toBe('2025-12-31T23:00:00.000Z');
});

test('a reading names its zone and what Weir chose', () => {
  const zone = 'Europe/Berlin';
  const describe = (text: string): string => describeTime(readTime(text, { now, zone })!, zone);
  expect(describe('22:05')).toBe('2026-03-13 22:05:00 Europe/Berlin, yesterday');
  expect(describe('1773439500123')).toBe('2026-03-13 23:05:00.123 Europe/Berlin, milliseconds since 1970');
  expect(describe('2026-10-25 02:30')).toContain('the first of the two');
});

test('every instant that is shown reads back as itself', async () => {
  const zones = fc.constantFrom('UTC', 'Europe/Berlin', 'Australia/Lord_Howe', 'America/St_Johns', 'Asia/Kathmandu');
  const changes = fc.constantFrom('2026-10-25T01:00Z', '2026-04-04T15:00Z', '2026-11-01T04:30Z', '2026-03-29T01:00Z');
  const away = fc.integer({ min: -7_200_000, max: 7_200_000 });
  const property = fc.property(zones, changes, away, (zone, change, ms) => {
    const time = Date.parse(change) + ms;
    expect(readTime(formatInZone(time, zone), { zone })?.time).toBe(time);
  });
  await fc.assert(property, { seed: 14, numRuns: 500 });
});

test('a pause ends in the future', () => {
  expect(readPauseEnd('2h', 'UTC', now).place).toBe('2026-03-14T14:00:00.000Z');
  expect(readPauseEnd('10:30', 'UTC', now).place).toBe('2026-03-15T10:30:00.000Z');
  expect(() => readPauseEnd('2h ago', 'UTC', now)).toThrow('next hundred years');
});

test('a length of time needs its unit, and is never a date', () => {
  expect(['1h30m', '1.5s', '90 minutes'].map(parseDuration)).toEqual([5_400_000, 1500, 5_400_000]);
  expect(['5', '1960-01-01', '1,5s', '2x'].map(parseDuration)).toEqual([undefined, undefined, undefined, undefined]);
});

test('an event time keeps a stored stamp, and refuses a number that is unlikely to be milliseconds', () => {
  const stamps = ['1000', '1773439500000', '1773439500000123456'];
  expect(stamps.map(parseEventTime)).toEqual(stamps);
  expect(parseEventTime('13 Mar 2026 22:05')).toBe('1773439500000');
  for (const text of ['2026', '20260313', '1773439500', '10:30', '2h', '01/02/2026']) {
    expect(() => parseEventTime(text)).toThrow('"eventAt"');
  }
});

test('any jumble of the pieces of times is a real instant, no time, or refused in words', async () => {
  const pieces = [
    '2026',
    '0001',
    '13',
    '3',
    '00',
    '24',
    '99',
    ':',
    '-',
    '+',
    '/',
    '.',
    ' ',
    'T',
    'Z',
    'Mar',
    'pm',
    'w',
  ];
  const texts = fc.array(fc.constantFrom(...pieces, '10:30', '2026-03-13', 'constructor', 'Asia/Tokyo'), {
    maxLength: 7,
  });
  const property = fc.property(texts, (parts) => {
    const reading = possibleTime(parts.join(''), { now, zone: 'Europe/Berlin' });
    if (reading) expect(describeTime(reading, 'Europe/Berlin')).toContain('Europe/Berlin');
  });
  await fc.assert(property, { seed: 14, numRuns: 5000 });
});
