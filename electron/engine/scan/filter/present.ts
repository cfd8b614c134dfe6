import { isUtf8 } from 'node:buffer';
import { NO_TIME } from '../../../../shared/model/message.ts';
import type { Bytes, Message, MessageRow } from '../../../../shared/model/message.ts';
import { formatPosition } from '../../../../shared/model/offset.ts';
import type { Candidate } from './candidate.ts';
import { isRaw } from './codec.ts';

const ROW_VALUE_BYTES = 1024;
export const ROW_FIELD_BYTES = 256;
const ROW_HEADERS = 16;
const ROW_ATTEMPTS = 8;
const MAX_DATE_MS = 8.64e15;

/** Shortens fields for a list, and remembers whether it had to. */
class Trimmer {
  trimmed = false;

  bytes(bytes: Buffer | null, limit: number): Bytes {
    if (bytes === null || bytes.length <= limit) return toBytes(bytes);
    this.trimmed = true;
    if (!isUtf8(bytes)) return { base64: bytes.toString('base64', 0, limit) };
    let end = limit;
    while (((bytes[end] ?? 0) & 0xc0) === 0x80) end--;
    return { text: bytes.toString('utf8', 0, end) };
  }

  text(text: string, limit: number): string {
    if (text.length <= limit) return text;
    this.trimmed = true;
    return text.slice(0, limit).toWellFormed();
  }

  list<T>(items: T[], limit: number): T[] {
    if (items.length <= limit) return items;
    this.trimmed = true;
    return items.slice(0, limit);
  }
}

export function toBytes(bytes: Buffer | null): Bytes {
  if (bytes === null) return null;
  return isUtf8(bytes) ? { text: bytes.toString() } : { base64: bytes.toString('base64') };
}

let lastTime = { ms: NaN, text: '' };

/** A producer can stamp any number, nanoseconds by mistake included, and one that is no date is shown as it is. */
export function toIsoTime(ms: number): string {
  if (ms !== lastTime.ms)
    lastTime = { ms, text: Math.abs(ms) <= MAX_DATE_MS ? new Date(ms).toISOString() : String(ms) };
  return lastTime.text;
}

export function toPublishedAt(ms: number): string | null {
  return ms === NO_TIME ? null : toIsoTime(ms);
}

/** The fields of a message from `state` on. */
type Annotations = Omit<
  Message,
  'topic' | 'part' | 'position' | 'publishedAt' | 'eventAt' | 'key' | 'value' | 'headers'
>;

function build(candidate: Candidate, trimmer: Trimmer, scale: number): Message {
  const { record, source } = candidate;
  const field = ROW_FIELD_BYTES * scale;
  const message: Message = {
    topic: source.topic,
    part: source.part,
    position: formatPosition(source.part, record.offset),
    publishedAt: toPublishedAt(record.publishedAt),
    eventAt: record.eventAt === null ? null : toIsoTime(record.eventAt),
    key: trimmer.bytes(record.key, field),
    value: trimmer.bytes(record.value, ROW_VALUE_BYTES * scale),
    headers: trimmer
      .list(record.headers, ROW_HEADERS * scale)
      .map(([name, value]) => [trimmer.text(name, field), trimmer.bytes(value, field)]),
    state: record.state,
  };
  annotate(message, candidate, trimmer, scale);
  return message;
}

function annotate(message: Annotations, candidate: Candidate, trimmer: Trimmer, scale: number): void {
  const { record, schemaVersion } = candidate;
  const field = ROW_FIELD_BYTES * scale;
  if (record.orderingKey) message.orderingKey = trimmer.bytes(record.orderingKey, field);
  if (schemaVersion !== null) message.schemaVersion = schemaVersion;
  if (record.producer !== undefined) message.producer = record.producer;
  if (record.transactionId !== undefined) message.transactionId = record.transactionId;
  if (record.subject !== undefined) message.subject = trimmer.text(record.subject, field);
  if (record.rank !== undefined) message.rank = record.rank;
  if (record.attemptLog) {
    const attempts = trimmer.list(record.attemptLog, ROW_ATTEMPTS * scale);
    message.attemptLog = attempts.map((attempt) => ({ ...attempt, error: trimmer.text(attempt.error, field) }));
  }
  const { decodeError } = candidate;
  const decodedKeyJson = candidate.decodedJson('key');
  const decodedValueJson = candidate.decodedJson('value');
  if (decodedKeyJson !== undefined) message.decodedKey = trimmer.text(decodedKeyJson, field);
  if (decodedValueJson !== undefined) message.decodedValue = trimmer.text(decodedValueJson, ROW_VALUE_BYTES * scale);
  const valueType = candidate.typeOf('value');
  if (valueType !== undefined) message.valueType = valueType;
  if (decodeError !== undefined) message.decodeError = decodeError;
  if (record.unreadable !== undefined) message.unreadable = record.unreadable;
}

function withDetails<T extends Annotations>(message: T, { record: { details } }: Candidate): T {
  if (Object.keys(details).length > 0) message.details = details;
  return message;
}

export function toMessage(candidate: Candidate): Message {
  return withDetails(build(candidate, new Trimmer(), Infinity), candidate);
}

export function toAnnotations(candidate: Candidate): Annotations {
  const annotations: Annotations = { state: candidate.record.state };
  annotate(annotations, candidate, new Trimmer(), Infinity);
  return withDetails(annotations, candidate);
}

/** True only if `toAnnotations` gives the same for both. It compares by identity, so it can be false for equal ones. */
export function hasSameAnnotations(one: Candidate, other: Candidate): boolean {
  const { codec, record: left } = one;
  const { record: right } = other;
  return (
    codec === other.codec &&
    isRaw(codec) &&
    one.schemaVersion === other.schemaVersion &&
    left.details === right.details &&
    left.state === right.state &&
    left.orderingKey === right.orderingKey &&
    left.producer === right.producer &&
    left.transactionId === right.transactionId &&
    left.subject === right.subject &&
    left.rank === right.rank &&
    left.attemptLog === right.attemptLog &&
    left.unreadable === right.unreadable
  );
}

export function toRow(candidate: Candidate): MessageRow {
  const trimmer = new Trimmer();
  const message = build(candidate, trimmer, 1);
  return Object.assign(message, { valueSize: candidate.record.value?.length ?? null, truncated: trimmer.trimmed });
}

function sizeOf(bytes: Bytes): number {
  return bytes === null ? 0 : 'text' in bytes ? bytes.text.length : bytes.base64.length;
}

/** About how many bytes of memory a message takes. */
export function weightOf({ key, value, headers, decodedValue }: Message): number {
  const OBJECTS = 600;
  const headerWeight = headers.reduce((sum, [name, bytes]) => sum + name.length + sizeOf(bytes) + 100, 0);
  return OBJECTS + sizeOf(key) + sizeOf(value) + headerWeight + (decodedValue?.length ?? 0);
}
