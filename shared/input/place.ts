import { hasCode, WeirError } from '../model/errors.ts';
import { describeTime, readTime, requireTime } from './time.ts';
import type { TimeContext, TimeReading } from './time.ts';

const LONGEST_PAUSE_MS = 100 * 365 * 86_400_000;

/** One way to read a typed place. */
export interface PlaceReading {
  kind: 'earliest' | 'latest' | 'time' | 'message';
  /** The same place, written so that it can be read in no other way, in any zone. */
  place: string;
  /** For people, with the zone of a time. */
  description: string;
  /** Set for a time. */
  time?: TimeReading;
}

/** For text that can also be an id: `25:70` is then no time, and no mistake either. */
export function possibleTime(text: string, context?: TimeContext): TimeReading | undefined {
  try {
    return readTime(text, context);
  } catch (error) {
    if (hasCode(error, 'INVALID_INPUT')) return undefined;
    throw error;
  }
}

/** A time with its date, or a relative one, which is a time whatever a broker's ids look like. */
export function certainTime(text: string, context?: TimeContext): TimeReading | undefined {
  const time = possibleTime(text, context);
  return time?.form === 'date' || time?.form === 'relative' ? time : undefined;
}

export function timeAsPlace(time: TimeReading, zone?: string): PlaceReading {
  return { kind: 'time', place: new Date(time.time).toISOString(), description: describeTime(time, zone), time };
}

/** A pause can only end in the future, so here `2h` is two hours from now, and `10:30` is the next such time. */
export function readPauseEnd(text: string, zone?: string, now: number = Date.now()): PlaceReading {
  const end = requireTime(text, { zone, now, after: now, ahead: true });
  if (end.time > now && end.time < now + LONGEST_PAUSE_MS) return timeAsPlace(end, zone);
  throw new WeirError('INVALID_INPUT', `"${text}" is not a time within the next hundred years.`, {
    hint: 'Give a time such as 2036-01-31T09:30:00Z, or how long from now, such as 30m or 2h.',
  });
}

/** The one reading of a text. Where two hold, it throws the question of which is meant. */
export function onlyReading(text: string, readings: PlaceReading[]): PlaceReading {
  const [first, second] = readings;
  if (first && !second) return first;
  throw new WeirError('INVALID_INPUT', `"${text}" is both a time and the id of a message. Which do you mean?`, {
    hint: readings.map(({ description, place }) => `For ${description}, write ${place}.`).join(' '),
  });
}
