import { WeirError } from '../model/errors.ts';
import { parseDate, startOfDay } from './calendar.ts';
import type { WrittenDate } from './calendar.ts';
import { parseClock } from './clock.ts';
import { parseDuration } from './duration.ts';
import { formatInZone, instantsOf, wallTimeAt } from './zone.ts';

const DAY_MS = 86_400_000;
const MAX_TIME_MS = 8.64e15;
/** A time of day that is this little ahead is today's, as when a range ends on the coming hour. */
const NEAR_FUTURE_MS = 3_600_000;
const DAYS_FROM_TODAY = new Map([
  ['yesterday', -1],
  ['today', 0],
  ['tomorrow', 1],
]);
/** By its count of digits, a number from 2001 to 2099 tells its unit. */
const EPOCH_UNITS: Record<number, string> = {
  10: 'seconds',
  13: 'milliseconds',
  16: 'microseconds',
  19: 'nanoseconds',
};
const EPOCH_END_MS = Date.UTC(2100, 0);
const COMPACT_ISO = /^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)/;

export interface TimeContext {
  /** For a time that names none. The default is UTC. */
  zone?: string | undefined;
  now?: number | undefined;
  /** A time of day is the first from this instant on, as at the end of a range. Without it, it is the latest so far. */
  after?: number | undefined;
  /** `2h` is two hours from now, and not two hours ago. */
  ahead?: boolean | undefined;
}

export interface TimeReading {
  time: number;
  /** `partial` leaves out the day or the year, which Weir chose. `epoch` is a number since 1970. */
  form: 'date' | 'partial' | 'epoch' | 'relative';
  /** What Weir took the text for, where the time alone does not show that. */
  remark?: string | undefined;
  /** Of a relative time: it is counted forwards from now. */
  isAhead?: boolean;
}

function noSuchTime(text: string, hint?: string): WeirError {
  return new WeirError('INVALID_INPUT', `"${text}" is not a time that exists.`, { hint });
}

function readEpoch(text: string): TimeReading | undefined {
  if (/^\d[.,]\d+e\+?(0?9|12|15|18)$/i.test(text)) {
    throw new WeirError('INVALID_INPUT', `"${text}" has lost digits, as long numbers do in a spreadsheet.`, {
      hint: 'Copy the whole number.',
    });
  }
  const [, whole = '', fraction = ''] = /^([1-9]\d*)(?:\.(\d+))?$/.exec(text) ?? [];
  const unit = EPOCH_UNITS[whole.length];
  const time = Number((whole + fraction).padEnd(13, '0').slice(0, 13));
  return unit && time < EPOCH_END_MS ? { time, form: 'epoch', remark: `${unit} since 1970` } : undefined;
}

function readRelative(text: string, { now = Date.now(), ahead }: TimeContext): TimeReading | undefined {
  if (text.toLowerCase() === 'now') return { time: now, form: 'relative', remark: 'now' };
  const [, back, forward, span = '', ago] = /^(?:((?:now ?)?- ?)|((?:now ?)?\+ ?|in ))?(.*?)( ago)?$/.exec(text) ?? [];
  const length = parseDuration(span);
  if (length === undefined || (forward && ago)) return undefined;
  const isAhead = forward !== undefined || (ahead === true && (back ?? ago) === undefined);
  const time = isAhead ? now + length : now - length;
  if (Math.abs(time) > MAX_TIME_MS - 2 * DAY_MS) throw noSuchTime(text);
  return { time, form: 'relative', isAhead, remark: `${span} ${isAhead ? 'from now' : 'ago'}` };
}

function dayAt(time: number, zone: string): number {
  return Math.floor(wallTimeAt(time, zone) / DAY_MS) * DAY_MS;
}

/** The day that is meant where only a time of day is given. */
function chooseDay(sinceMidnight: number, zone: string, { now = Date.now(), after }: TimeContext): number {
  const bound = after ?? now + NEAR_FUTURE_MS;
  const day = dayAt(bound, zone);
  const beyond = day + sinceMidnight - wallTimeAt(bound, zone);
  if (after === undefined) return beyond > 0 ? day - DAY_MS : day;
  return beyond < 0 ? day + DAY_MS : day;
}

/** Without a year, a date is the latest such day so far, or when looking ahead the next. */
function chooseYear({ year, month, day }: WrittenDate, today: number, ahead = false): number | undefined {
  if (year !== undefined) return startOfDay(year, month, day);
  const thisYear = new Date(today).getUTCFullYear();
  return [thisYear, thisYear + (ahead ? 1 : -1)]
    .map((candidate) => startOfDay(candidate, month, day))
    .find((start) => start !== undefined && (ahead ? start >= today : start <= today + DAY_MS));
}

function readWallTime(text: string, context: TimeContext): TimeReading | undefined {
  const clock = parseClock(text.replace(COMPACT_ISO, '$1-$2-$3T$4:$5:$6'));
  const { sinceMidnight, rest } = clock ?? { sinceMidnight: 0, rest: text };
  const zone = clock?.zone ?? context.zone ?? 'UTC';
  // `yesterday` alone could be its midnight or a day ago.
  const daysAway = clock && DAYS_FROM_TODAY.get(rest.toLowerCase());
  const date = parseDate(rest);
  if (!date && (!clock || (rest !== '' && daysAway === undefined))) return undefined;
  if (sinceMidnight === undefined) throw noSuchTime(text);

  const today = dayAt(context.now ?? Date.now(), zone);
  let day: number | undefined;
  if (date) day = chooseYear(date, today, context.ahead);
  else day = daysAway === undefined ? chooseDay(sinceMidnight, zone, context) : today + daysAway * DAY_MS;
  if (day === undefined) throw noSuchTime(text);

  const [time, again] = instantsOf(day + sinceMidnight, zone);
  if (time === undefined) throw noSuchTime(text, `The clocks of ${zone} skip it.`);
  const dayName = date ? undefined : [...DAYS_FROM_TODAY].find(([, days]) => today + days * DAY_MS === day)?.[0];
  const remark = again === undefined ? dayName : 'the first of the two times that clocks show it';
  return { time, form: date?.year === undefined ? 'partial' : 'date', remark };
}

/**
 * A time as logs, spreadsheets and people write it. Undefined for text that is none.
 * It throws for a time that does not exist, and for one that can be read in two ways.
 */
export function readTime(typed: string, context: TimeContext = {}): TimeReading | undefined {
  const text = typed
    .replace(/\s+/g, ' ')
    .trim()
    .replaceAll('\u2212', '-')
    .replace(/^["'[](.*)["'\]]$/, '$1');
  return readEpoch(text) ?? readRelative(text, context) ?? readWallTime(text, context);
}

/** For a field that takes nothing but a time. */
export function requireTime(text: string, context: TimeContext = {}): TimeReading {
  const reading = readTime(text, context);
  if (reading) return reading;
  throw new WeirError('INVALID_INPUT', `"${text}" is not a time.`, {
    hint: `Give one such as 2026-01-31 09:30, 09:30, or 2h for two hours ${context.ahead ? 'from now' : 'ago'}.`,
  });
}

/** Such as `2026-12-25 10:30:00 Europe/Berlin, today`. */
export function describeTime({ time, form, remark }: TimeReading, zone = 'UTC'): string {
  const shown = formatInZone(time, zone).replace(form === 'relative' ? /\.\d+/ : '.000', '');
  return `${shown} ${zone}${remark === undefined ? '' : `, ${remark}`}`;
}
