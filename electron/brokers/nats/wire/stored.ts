import { WeirError } from '../../../../shared/model/errors.ts';
import type { Delivery } from './parser.ts';

/** A message of a stream, whichever get fetched it. */
export interface Stored {
  sequence: number;
  /** Milliseconds since 1970, and the nanoseconds beyond them. */
  time: number;
  nanos: number;
  subject: string;
  /** As the publisher sent them, though the empty line at the end may be missing. */
  headers: Buffer;
  body: Buffer;
}

export interface GetReply {
  message: { subject: string; seq: number; time: string; hdrs?: string; data?: string };
}

const ADDED_FROM = Buffer.from('Nats-Stream: ');
const ADDED = /^[^\r]*\r\nNats-Subject: ([^\r]*)\r\nNats-Sequence: (\d+)\r\nNats-Time-Stamp: ([^\r]+)\r\n/;
const WHOLE_SECONDS = '2026-01-31T09:30:00'.length;

let lastSecond = { text: '', time: NaN };

/** The server writes UTC, and drops the zeros at the end of the fraction. */
function parseTime(text: string): { time: number; nanos: number } {
  const second = text.slice(0, WHOLE_SECONDS);
  if (second !== lastSecond.text) lastSecond = { text: second, time: Date.parse(`${second}Z`) };
  const digits = text.slice(WHOLE_SECONDS + 1, -1);
  const fraction = Number(digits) * 10 ** (9 - digits.length);
  if (Number.isNaN(lastSecond.time) || !(fraction >= 0 && fraction < 1e9)) {
    throw new WeirError('CORRUPT_DATA', `The server dates a message ${JSON.stringify(text.slice(0, 40))}.`);
  }
  return { time: lastSecond.time + Math.floor(fraction / 1e6), nanos: fraction % 1e6 };
}

export function fromGetReply({ message: { subject, seq, time, hdrs = '', data = '' } }: GetReply): Stored {
  const [headers, body] = [Buffer.from(hdrs, 'base64'), Buffer.from(data, 'base64')];
  return { sequence: seq, ...parseTime(time), subject, headers, body };
}

/** A direct get appends its own headers. A copy may have been stored with the same names, so only the last set goes. */
export function fromDirectReply({ headers, body }: Delivery): Stored {
  const added = headers.lastIndexOf(ADDED_FROM);
  const [, subject, sequence, stamp] = ADDED.exec(headers.toString('utf8', Math.max(0, added))) ?? [];
  if (added < 0 || subject === undefined || stamp === undefined) {
    throw new WeirError('CORRUPT_DATA', 'The reply to a direct get does not say which message it is.');
  }
  const { time, nanos } = parseTime(stamp);
  return { sequence: Number(sequence), time, nanos, subject, headers: headers.subarray(0, added), body };
}
