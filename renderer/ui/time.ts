import { WeirError } from '../../shared/model/errors.ts';

const WALL_TIME = /^\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:[.,]\d{1,9})?)?)?$/;
const OFFSET_TIME = /^(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d[\d:.]*) ?(Z|[+-]\d\d:\d\d)$/;

/**
 * Such as `2026-12-25 10:42:07.118`, which `toPlace` turns back into the same instant.
 * In the hour that repeats when clocks go back, the second pass also shows its offset.
 */
export function formatTime(time: number | string, zone: string): string {
  const instant = Temporal.Instant.fromEpochMilliseconds(new Date(time).getTime());
  const zoned = instant.toZonedDateTimeISO(zone);
  const wall = zoned.toPlainDateTime();
  const text = wall.toString({ smallestUnit: 'millisecond' }).replace('T', ' ');
  return wall.toZonedDateTime(zone).equals(zoned) ? text : text + zoned.offset;
}

export function formatSecond(time: number, zone: string): string {
  return formatTime(time, zone).slice(0, 19);
}

/** The time of day alone for today, and otherwise with its date. */
export function formatBriefly(time: number, zone: string): string {
  const text = formatSecond(time, zone);
  return text.startsWith(Temporal.Now.plainDateISO(zone).toString()) ? text.slice(11) : text.slice(0, 16);
}

/** Gives a typed time the chosen zone's offset. Any other place is left for the engine to read. */
export function toPlace(typed: string, zone: string): string {
  const text = typed.trim();
  if (!WALL_TIME.test(text)) return text.replace(OFFSET_TIME, '$1T$2$3');
  try {
    return Temporal.PlainDateTime.from(text).toZonedDateTime(zone).toString({ timeZoneName: 'never' });
  } catch (cause) {
    throw new WeirError('INVALID_INPUT', `There is no such time as ${text}`, {
      hint: 'Write it as year-month-day hour:minute:second.',
      cause,
    });
  }
}

/** The reverse of `toPlace`. */
export function fromPlace(place: string, zone: string): string {
  return OFFSET_TIME.test(place) && !Number.isNaN(Date.parse(place)) ? formatTime(place, zone) : place;
}
