import { WeirError } from '../model/errors.ts';
import { readTime } from './time.ts';

/** A year, a date without separators, and seconds since 1970. As milliseconds, all three are in January 1970. */
const NOT_MILLISECONDS = /^((19|20)\d\d((0[1-9]|1[0-2])[0-3]\d)?|[1-3]\d{9})$/;

/** The `eventAt` of a message to send, as milliseconds since 1970. They are text, since a stored stamp can pass 2^53. */
export function parseEventTime(text: string): string {
  const refuse = (cause: string): WeirError => new WeirError('INVALID_INPUT', `"eventAt" ${cause}`);
  if (NOT_MILLISECONDS.test(text)) {
    const asMilliseconds = new Date(Number(text)).toISOString();
    throw refuse(`is ${text}, which as milliseconds is ${asMilliseconds}. Write the time that you mean in that form.`);
  }
  if (/^-?\d{1,19}$/.test(text)) return text;
  // An export writes years beyond 9999 with a sign.
  if (/^[+-]\d{6}-.*Z$/.test(text) && !Number.isNaN(Date.parse(text))) return String(Date.parse(text));
  try {
    const reading = readTime(text);
    if (reading?.form === 'date' || reading?.form === 'epoch') return String(reading.time);
  } catch (error) {
    throw error instanceof WeirError ? refuse(`cannot be used: ${error.message} ${error.hint ?? ''}`.trim()) : error;
  }
  throw refuse(`is not a time with its date, such as 2026-01-31T09:30:00Z: ${text}.`);
}
