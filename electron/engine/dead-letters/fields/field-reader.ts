import { REPLAY_HEADER } from '../../../../shared/model/dead-letter.ts';
import { FIELD_ROLES, formatFieldRef, parseFieldRef } from '../../../../shared/model/queue-fields.ts';
import type { FieldMap, FieldRef, FieldRole } from '../../../../shared/model/queue-fields.ts';
import { shortenReason } from '../cause.ts';
import { isJsonObject, LetterContent } from './content.ts';
import type { StoredContent } from './content.ts';

/** What a letter's fields say, before any name is looked up. */
export interface FieldValues {
  origin: string | null;
  subject: string | null;
  partition: string | null;
  offset: string | null;
  reason: string | null;
  attempts: number | null;
  consumer: string | null;
  isEnvelope: boolean;
  content: LetterContent;
}

type PathRef = Extract<FieldRef, { path: unknown }>;
type JsonPath = PathRef['path'];

const NOT_HELD = { plain: 'text', json: 'JSON', base64: 'base64', bytes: 'a list of bytes' };

/** The paths of the values in `{name: value}`, `{name: [values]}`, `[{key, value}]` or `[[name, value]]`. */
export function headerEntries(headers: unknown): [name: string, path: JsonPath][] | undefined {
  if (isJsonObject(headers)) {
    return Object.entries(headers).flatMap(([name, value]): [string, JsonPath][] =>
      Array.isArray(value) && value.every((item) => typeof item !== 'number')
        ? value.map((_, index) => [name, [name, index]])
        : [[name, [name]]],
    );
  }
  if (!Array.isArray(headers)) return undefined;
  const entries = headers.map((entry: unknown, index): [unknown, JsonPath] => {
    if (Array.isArray(entry)) return [entry[0], [index, 1]];
    const members = isJsonObject(entry) ? Object.entries(entry) : [];
    const valueName = members.find(([name]) => /^value$/i.test(name))?.[0] ?? 'value';
    return [members.find(([name]) => /^(key|name)$/i.test(name))?.[1], [index, valueName]];
  });
  return entries.every((entry): entry is [string, JsonPath] => typeof entry[0] === 'string') ? entries : undefined;
}

function headersIn(content: LetterContent, { path, encoding }: PathRef): StoredContent['headers'] | undefined {
  const headers = headerEntries(content.at(path))?.map(([name, inner]): [string, Buffer | null | undefined] => {
    const whole = [...path, ...inner];
    return [name, content.at(whole) === undefined ? null : content.bytesAt(whole, encoding)];
  });
  return headers?.every((header): header is [string, Buffer | null] => header[1] !== undefined) ? headers : undefined;
}

/** Reads letters by a map of fields. It is pure, and never throws. */
export class FieldReader {
  readonly #refs: Record<FieldRole, FieldRef[]>;
  readonly #headerNames: Set<string>;

  constructor(fields: FieldMap) {
    const refsOf = (role: FieldRole): FieldRef[] => fields[role]?.flatMap((text) => parseFieldRef(text) ?? []) ?? [];
    this.#refs = Object.fromEntries(FIELD_ROLES.map((role) => [role, refsOf(role)])) as Record<FieldRole, FieldRef[]>;
    this.#headerNames = new Set(FIELD_ROLES.flatMap(refsOf).flatMap((ref) => ('header' in ref ? [ref.header] : [])));
  }

  owns(header: string): boolean {
    return this.#headerNames.has(header);
  }

  /** `followsConvention`: a convention of the broker has read its headers too. */
  read(record: StoredContent, followsConvention: boolean): FieldValues {
    const content = new LetterContent(record);
    const isEnvelope = this.#isEnvelope(content, followsConvention);
    // The value of a letter that is not an envelope is the original, whose own fields can have any name.
    const skipsValue = this.#refs.payload.length > 0 && !isEnvelope;
    const first = (role: FieldRole, textOf: (ref: FieldRef) => string | null): string | null => {
      for (const ref of this.#refs[role]) {
        const text = skipsValue && 'path' in ref ? null : textOf(ref);
        if (text !== null) return text;
      }
      return null;
    };
    // A header that each retry adds again has the origin first, and the latest failure last.
    const reason = first('reason', (ref) => content.text(ref));
    const attempts = first('attempts', (ref) => content.numberOrText(ref));
    return {
      origin: first('origin', (ref) => content.text(ref, 'first')),
      subject: first('subject', (ref) => content.text(ref, 'first')),
      partition: first('partition', (ref) => content.numberOrText(ref, 'first')),
      offset: first('offset', (ref) => content.numberOrText(ref, 'first')),
      reason: reason && shortenReason(reason),
      attempts: attempts !== null && /^\d{1,15}$/.test(attempts) ? Number(attempts) : null,
      consumer: first('consumer', (ref) => content.text(ref)),
      isEnvelope,
      content,
    };
  }

  /** The parts of the original that differ from the letter's own, or why they cannot be had exactly. */
  unwrap({ content, isEnvelope }: FieldValues): Partial<StoredContent> | { problem: string } {
    const present = (role: FieldRole): FieldRef | undefined =>
      this.#refs[role].find((ref) => (isEnvelope || 'header' in ref) && content.get(ref) !== undefined);
    const notHeld = (ref: FieldRef, what = NOT_HELD[ref.encoding]): { problem: string } => ({
      problem: `Its ${formatFieldRef({ ...ref, encoding: 'plain' })} is not ${what}.`,
    });
    const [payload, key, headers] = [present('payload'), present('key'), present('headers')];
    const original: { -readonly [Part in keyof StoredContent]?: StoredContent[Part] } = {};
    if (key) {
      const bytes = content.bytes(key);
      if (!bytes) return notHeld(key);
      original.key = bytes;
    } else if (isEnvelope && this.#refs.key.length > 0) original.key = null;
    if (!isEnvelope) return original;

    // A null payload is not sent as a tombstone: writers also leave it null when they could not parse the original.
    if (!payload) return { problem: 'Its envelope has no payload.' };
    const value = content.bytes(payload);
    if (!value) return notHeld(payload);
    original.value = value;
    if (this.#refs.headers.length === 0) return original;
    const inner = headers ? headersIn(content, headers as PathRef) : [];
    if (!inner) return notHeld(headers!, `a set of headers in ${NOT_HELD[headers!.encoding]}`);
    return { ...original, headers: [...inner, ...content.record.headers.filter(([name]) => name === REPLAY_HEADER)] };
  }

  /** In a queue with several writers, a letter that its headers describe can have a `payload` field of its own. */
  #isEnvelope(content: LetterContent, followsConvention: boolean): boolean {
    const { origin, subject, reason, payload } = this.#refs;
    if (payload.length === 0) return false;
    const isPresent = (ref: FieldRef): boolean => content.get(ref) !== undefined;
    const isInValue = (ref: FieldRef): boolean => 'path' in ref;
    const describing = [...origin, ...subject, ...reason];
    const valueOrigin = [...origin, ...subject].filter(isInValue);
    const telling = valueOrigin.length > 0 ? valueOrigin : reason.filter(isInValue);
    if (telling.some(isPresent)) return true;
    const hasHeaders = followsConvention || describing.some((ref) => !isInValue(ref) && isPresent(ref));
    if (hasHeaders && telling.length > 0) return false;
    return payload.some(isPresent) || reason.filter(isInValue).some(isPresent);
  }
}
