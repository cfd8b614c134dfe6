import { WeirError } from '../model/errors.ts';
import { isTimeZone } from '../model/settings.ts';
import { parseUtcOffset } from './zone.ts';

/** A time of day as it was written, and the text around it. */
export interface WrittenClock {
  /** Undefined for a time that no clock shows, such as 25:00. */
  sinceMidnight: number | undefined;
  /** An IANA name, or an offset from UTC such as `+05:30`. */
  zone: string | undefined;
  rest: string;
}

const DIGITS = String.raw`(?<hour>\d\d?)(?::(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d{1,9}))?)?|(?= ?[ap]\.?m))`;
const HALF = String.raw`(?: ?(?<half>[ap])\.?m\b\.?)?`;
const OFFSET = String.raw`(?: ?(?:UTC|GMT)?(?<offset>[+-]\d\d?(?::?\d\d)?))?`;
const ZONE_NAME = String.raw`(?: ?\[?(?<name>[a-z]+(?:/[\w+-]+)+|[a-z]{1,5}\b)\]?| \([a-z ]+\))?`;
/** A date ends before it with a space, ISO's `T`, or the colon of a web server's log. */
const CLOCK = new RegExp(
  String.raw`(?:^|,? (?:at |@ )?|(?<=\d)[T_]|(?<=/\d{4}):)${DIGITS}${HALF}${OFFSET}${ZONE_NAME}(?= |$)`,
  'i',
);

/** Others, such as CST, IST and BST, stand for several zones. */
const ABBREVIATIONS: Record<string, string> = {
  Z: 'UTC',
  UTC: 'UTC',
  GMT: 'UTC',
  CET: '+01:00',
  CEST: '+02:00',
  EET: '+02:00',
  EEST: '+03:00',
  JST: '+09:00',
  EST: '-05:00',
  EDT: '-04:00',
  MDT: '-06:00',
  PST: '-08:00',
  PDT: '-07:00',
};

function zoneOf(offset: string | undefined, name: string | undefined, text: string): string | undefined {
  let zone = name?.includes('/') ? name : ABBREVIATIONS[name?.toUpperCase() ?? ''];
  if (offset !== undefined) {
    const length = Math.abs(parseUtcOffset(offset));
    const isValid = length < 86_400_000 && !/\d:?[6-9]\d$/.test(offset);
    zone = isValid ? offset.charAt(0) + new Date(length).toISOString().slice(11, 16) : undefined;
  }
  if ((offset ?? name) === undefined || (zone !== undefined && isTimeZone(zone))) return zone;
  throw new WeirError('INVALID_INPUT', `"${text}" has "${offset ?? name}" as its zone, which names no single zone.`, {
    hint: 'Write UTC, an offset such as +05:30, or a name such as Asia/Kolkata.',
  });
}

function sinceMidnightOf({
  hour,
  minute,
  second,
  fraction = '',
  half,
}: Record<string, string | undefined>): number | undefined {
  const [written, minutes, seconds] = [Number(hour), Number(minute ?? 0), Number(second ?? 0)];
  if (minutes > 59 || seconds > 59 || (half !== undefined && (written < 1 || written > 12))) return undefined;
  const hours = half === undefined ? written : (written % 12) + (half.toLowerCase() === 'p' ? 12 : 0);
  const total = ((hours * 60 + minutes) * 60 + seconds) * 1000 + Number(fraction.padEnd(3, '0').slice(0, 3));
  // ISO 8601 writes the end of a day as 24:00.
  return total <= 86_400_000 ? total : undefined;
}

/** Finds the time of day in a text. */
export function parseClock(text: string): WrittenClock | undefined {
  const found = CLOCK.exec(text);
  if (!found?.groups) return undefined;
  const { offset, name } = found.groups;
  const rest = (text.slice(0, found.index) + text.slice(found.index + found[0].length)).trim();
  // `10:30-11:00` is more often a range than a time eleven hours behind UTC.
  if (rest === '' && /\d ?-\d\d?:\d\d$/.test(text)) return undefined;
  return { sinceMidnight: sinceMidnightOf(found.groups), zone: zoneOf(offset, name, text), rest };
}
