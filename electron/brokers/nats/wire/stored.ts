import { WeirError } from '../../../../shared/model/errors.ts';
import { findLast, hasAt, wholeNumber } from './bytes.ts';

/** A message as it was delivered. Its buffers are views of what the socket read. */
export interface NatsDelivery {
  /** The whole block, from `NATS/1.0` to the empty line; empty if there is none. */
  headers: Buffer;
  body: Buffer;
}

/** A message of a stream, whichever get fetched it. */
export interface StoredRecord {
  sequence: number;
  /** Milliseconds since 1970, and the nanoseconds beyond them. */
  time: number;
  nanos: number;
  subject: Buffer;
  /** As the publisher sent them, though the empty line at the end may be missing. */
  headers: Buffer;
  body: Buffer;
}

export interface GetReply {
  message: { subject: string; seq: number; time: string; hdrs?: string; data?: string };
}

const STREAM = Buffer.from('Nats-Stream: ');
const SUBJECT = Buffer.from('Nats-Subject: ');
const SEQUENCE = Buffer.from('Nats-Sequence: ');
const STAMP = Buffer.from('Nats-Time-Stamp: ');
const NO_HEADERS = Buffer.alloc(0);
const VERSION_LINE_BYTES = 'NATS/1.0\r\n'.length;
const WHOLE_SECONDS = '2026-01-31T09:30:00'.length;
const NANOS_BY_DIGITS = Array.from({ length: 10 }, (_, digits) => 10 ** (9 - digits));
const LF = 10;

let lastSecond = { bytes: Buffer.from('none'), time: NaN };

/** The server writes UTC, and drops the zeros at the end of the fraction. */
function parseTime(bytes: Buffer, start: number, end: number): { time: number; nanos: number } {
  const dot = start + WHOLE_SECONDS;
  if (dot >= end || !hasAt(bytes, start, lastSecond.bytes) || Number.isNaN(lastSecond.time)) {
    const second = Buffer.from(bytes.subarray(start, dot));
    lastSecond = { bytes: second, time: dot < end ? Date.parse(`${second.toString()}Z`) : NaN };
  }
  const digits = end - dot - 2;
  const fraction = digits < 0 ? 0 : wholeNumber(bytes, dot + 1, end - 1) * (NANOS_BY_DIGITS[digits] ?? NaN);
  const time = lastSecond.time + Math.floor(fraction / 1e6);
  if (!Number.isNaN(time)) return { time, nanos: fraction % 1e6 };
  const text = bytes.toString('utf8', start, Math.min(end, start + 40));
  throw new WeirError('CORRUPT_DATA', `The server dates a message ${JSON.stringify(text)}.`);
}

export function fromGetReply({ message: { subject, seq, time, hdrs = '', data = '' } }: GetReply): StoredRecord {
  const [headers, body] = [Buffer.from(hdrs, 'base64'), Buffer.from(data, 'base64')];
  const { time: milliseconds, nanos } = parseTime(Buffer.from(time), 0, time.length);
  return { sequence: seq, time: milliseconds, nanos, subject: Buffer.from(subject), headers, body };
}

function lineBefore(bytes: Buffer, line: number): number {
  return findLast(bytes, LF, 0, line - 1) + 1;
}

/** The stream that answered a direct get, which may be a mirror of the one that was asked. */
export function answeringStream({ headers }: NatsDelivery): string | undefined {
  const line = headers.lastIndexOf(`\n${STREAM.toString()}`) + 1;
  return line === 0 ? undefined : headers.toString('utf8', line + STREAM.length, headers.indexOf('\r', line));
}

/** A direct get appends its own headers. A copy may have been stored with the same names, so only the last set goes. */
export function fromDirectReply({ headers, body }: NatsDelivery): StoredRecord {
  let afterStamp = headers.length;
  let stamp = lineBefore(headers, afterStamp);
  while (stamp > 0 && !hasAt(headers, stamp, STAMP)) stamp = lineBefore(headers, (afterStamp = stamp));
  const numbered = lineBefore(headers, stamp);
  const named = lineBefore(headers, numbered);
  const added = lineBefore(headers, named);
  const sequence = wholeNumber(headers, numbered + SEQUENCE.length, stamp - 2);
  const isWhole = hasAt(headers, added, STREAM) && hasAt(headers, named, SUBJECT) && hasAt(headers, numbered, SEQUENCE);
  if (!isWhole || !Number.isSafeInteger(sequence)) {
    throw new WeirError('CORRUPT_DATA', 'The reply to a direct get does not say which message it is.');
  }
  const { time, nanos } = parseTime(headers, stamp + STAMP.length, afterStamp - 2);
  const subject = headers.subarray(named + SUBJECT.length, numbered - 2);
  const own = added > VERSION_LINE_BYTES ? headers.subarray(0, added) : NO_HEADERS;
  return { sequence, time, nanos, subject, headers: own, body };
}
