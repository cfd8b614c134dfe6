import { WeirError } from '../model/errors.ts';

/** A day as it was written. Syslog leaves out the year. */
export interface WrittenDate {
  year: number | undefined;
  month: number;
  day: number;
}

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const WEEKDAY = /^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b\.?,? ?/i;
const YEAR_FIRST = /^(\d{4})([-/.])(\d\d?)\2(\d\d?)$/;
const YEAR_LAST = /^(\d\d?)([-/.])(\d\d?)\2(\d\d|\d{4})$/;
const DAY_AND_NAME = /^(?<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ](?<name>[a-z]{3,9})\.?(?:,?[-/ ](?<year>\d{4}))?$/i;
const NAME_AND_DAY = /^(?<name>[a-z]{3,9})\.? (?<day>\d\d?)(?:st|nd|rd|th)?(?:,? (?<year>\d{4}))?$/i;

function isoDate(year: string, month: string, day: string): string {
  return `${year}-${month.padStart(2, '0')}-${day.padStart(2, '0')}`;
}

function parseYearLast(text: string): WrittenDate | undefined {
  const [, first = '', separator, second = '', year] = YEAR_LAST.exec(text) ?? [];
  if (year === undefined) return undefined;
  if (year.length === 2) {
    throw new WeirError('INVALID_INPUT', `"${text}" does not say which number is the year.`, {
      hint: 'Write the date as year-month-day, such as 2026-01-31.',
    });
  }
  // Those who write dates with dots put the day first.
  if (separator === '.' || Number(first) > 12) return { year: Number(year), month: Number(second), day: Number(first) };
  if (Number(second) > 12 || Number(first) === Number(second)) {
    return { year: Number(year), month: Number(first), day: Number(second) };
  }
  throw new WeirError('INVALID_INPUT', `"${text}" can have the day or the month first.`, {
    hint: `Write ${isoDate(year, second, first)} or ${isoDate(year, first, second)}.`,
  });
}

/** Undefined for text that is no date. It throws for a date that can be read in two ways. */
export function parseDate(written: string): WrittenDate | undefined {
  const text = written.replace(WEEKDAY, '');
  const [, year, , month, day] = YEAR_FIRST.exec(text) ?? [];
  if (year !== undefined) return { year: Number(year), month: Number(month), day: Number(day) };
  const named = (DAY_AND_NAME.exec(text) ?? NAME_AND_DAY.exec(text))?.groups;
  if (!named) return parseYearLast(text);
  const index = MONTHS.findIndex((name) => name.startsWith(named.name!.toLowerCase()));
  if (index < 0) return undefined;
  return { year: named.year === undefined ? undefined : Number(named.year), month: index + 1, day: Number(named.day) };
}

/** The wall time at which a day starts, or undefined for a day that the calendar lacks. */
export function startOfDay(year: number, month: number, day: number): number | undefined {
  const date = new Date(0);
  date.setUTCFullYear(year, month - 1, day);
  return date.getUTCMonth() === month - 1 && date.getUTCDate() === day ? date.getTime() : undefined;
}
