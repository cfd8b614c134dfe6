import { narrowInteger } from './decoded.ts';

/** The digits of a second's fraction that a unit has: milliseconds, microseconds or nanoseconds. */
export type Precision = 3 | 6 | 9;

/** ISO 8601 text, or the stored number where no calendar date or time of day corresponds to it. */
export type Temporal = string | number | bigint;

const SECONDS_PER_DAY = 86_400;

function isoOf(count: bigint, precision: Precision): string | undefined {
  const perSecond = 10n ** BigInt(precision);
  const fraction = ((count % perSecond) + perSecond) % perSecond;
  const date = new Date(Number((count - fraction) / perSecond) * 1000);
  if (Number.isNaN(date.getTime())) return undefined;
  // A fixed width keeps the order of the texts the order of the times.
  return date.toISOString().slice(0, -'000Z'.length) + String(fraction).padStart(precision, '0');
}

/** `count` is in units since 1970. */
export function instantText(count: bigint, precision: Precision): Temporal {
  return isoOf(count, precision)?.concat('Z') ?? narrowInteger(count);
}

export function localDateTimeText(count: bigint, precision: Precision): Temporal {
  return isoOf(count, precision) ?? narrowInteger(count);
}

export function dateText(days: bigint): Temporal {
  return isoOf(days * BigInt(SECONDS_PER_DAY * 1000), 3)?.split('T')[0] ?? narrowInteger(days);
}

/** `count` is in units since midnight. */
export function timeOfDayText(count: bigint, precision: Precision): Temporal {
  const withinDay = count >= 0n && count < BigInt(SECONDS_PER_DAY * 10 ** precision);
  return (withinDay ? isoOf(count, precision)?.split('T')[1] : undefined) ?? narrowInteger(count);
}
