// Writes what `toJsonLine` would, made safe for a terminal, straight from a record's bytes. A long read spends its
// time here, so no key or value becomes a string, and what neighbours have in common is encoded once.

import type { Offset } from '../../../../shared/model/offset.ts';
import { NULL_FIELD } from '../../../brokers/block.ts';
import type { RecordCursor } from '../../../brokers/block.ts';
import { inertJson } from '../../../codecs/inert-json.ts';
import { JsonWriter } from '../../../codecs/json-writer.ts';
import { toJsonLine } from '../export/formats.ts';
import { packLines } from '../lines.ts';
import type { PackedLines } from '../task.ts';
import type { Candidate, CandidateSource } from './candidate.ts';
import { hasSameAnnotations, toAnnotations, toIsoTime, toPublishedAt } from './present.ts';

const MAX_LINE_ENDS = 4;
const MINUTE_MS = 60_000;
const YEAR_10000 = Date.UTC(10_000, 0);

const encode = (json: string): Buffer => Buffer.from(inertJson(json));
const quoted = (time: string | null): string => (time === null ? 'null' : `"${time}"`);

const PUBLISHED_START = encode('","publishedAt":');
const EVENT_START = encode(',"eventAt":');
const SECONDS_AT = PUBLISHED_START.length + '"2000-01-01T00:00:'.length;

function bytesOf(source: DataView, start: number, end: number): Buffer {
  return Buffer.from(source.buffer, source.byteOffset + start, end - start);
}

/** The lines of one block. */
export class JsonLines {
  readonly #out = new JsonWriter();
  readonly #lineStart: Buffer;
  readonly #offsets: (Offset | number)[] = [];
  readonly #times: number[] = [];
  readonly #ends: number[] = [];
  /**
   * Where the output last had the times written in full. A line in the same minute copies those bytes and overwrites
   * the seconds.
   */
  readonly #lastTimes = { minute: NaN, eventAt: null as number | null, start: 0, end: 0 };
  /** The ends of recent lines, the latest first. */
  readonly #lineEnds: { of: Candidate; bytes: Buffer }[] = [];
  /** Reused while fields come from the same buffer, since making a DataView costs more than writing a short field. */
  #source: DataView | undefined;

  constructor({ topic, part }: CandidateSource) {
    this.#lineStart = encode(JSON.stringify({ topic, part, position: `${part}/` }).slice(0, -'"}'.length));
  }

  add(candidate: Candidate, cells: (string | null)[] | undefined): void {
    const { offset, publishedAt, eventAt, key, value, headers } = candidate.record;
    const out = this.#out;
    this.#begin(offset, publishedAt, eventAt);
    this.#buffer(key);
    out.ascii(',"value":');
    this.#buffer(value);
    for (const [index, [name, bytes]] of headers.entries()) {
      out.text(`${index === 0 ? ',"headers":[' : ','}[${inertJson(JSON.stringify(name))},`);
      this.#buffer(bytes);
      out.ascii(']');
    }
    this.#end(this.#endOf(candidate, cells), headers.length > 0);
  }

  /** Adds a whole batch whose messages need no decoding. `common` is the candidate for `cursor.common`. */
  addAll(cursor: RecordCursor, common: Candidate): void {
    const { source, fields } = cursor;
    const out = this.#out;
    const lineEnd = this.#endOf(common, undefined);
    // `fields` has a start and an end for the key, for the value, and then for each header's name and value.
    for (let length = cursor.next(); length > 0; length = cursor.next()) {
      this.#begin(cursor.offset, cursor.publishedAt, null);
      this.#field(source, fields[0]!, fields[1]!);
      out.ascii(',"value":');
      this.#field(source, fields[2]!, fields[3]!);
      for (let at = 4; at < length; at += 4) {
        out.ascii(at === 4 ? ',"headers":[[' : ',[');
        this.#name(source, fields[at]!, fields[at + 1]!);
        this.#field(source, fields[at + 2]!, fields[at + 3]!);
        out.ascii(']');
      }
      this.#end(lineEnd, length > 4);
    }
  }

  finish(): PackedLines {
    return packLines(this.#out.finish(), this.#offsets, this.#times, this.#ends);
  }

  /** Writes a line up to its key. */
  #begin(offset: Offset | number, publishedAt: number, eventAt: number | null): void {
    const out = this.#out;
    const last = this.#lastTimes;
    this.#offsets.push(offset);
    this.#times.push(publishedAt);
    out.bytes(this.#lineStart);
    if (typeof offset === 'number') out.wholeNumber(offset);
    else out.ascii(offset);
    const sinceMinute = publishedAt - last.minute;
    if (sinceMinute >= 0 && sinceMinute < MINUTE_MS && last.eventAt === eventAt) {
      const secondsAt = out.size + SECONDS_AT;
      out.repeat(last.start, last.end);
      out.putDigits(secondsAt, 2, sinceMinute / 1000);
      return out.putDigits(secondsAt + '00.'.length, 3, sinceMinute);
    }
    last.start = out.size;
    out.bytes(PUBLISHED_START);
    out.ascii(quoted(toPublishedAt(publishedAt)));
    out.bytes(EVENT_START);
    out.ascii(quoted(eventAt === null ? null : toIsoTime(eventAt)));
    out.ascii(',"key":');
    last.end = out.size;
    last.minute = publishedAt >= 0 && publishedAt < YEAR_10000 ? publishedAt - (publishedAt % MINUTE_MS) : NaN;
    last.eventAt = eventAt;
  }

  #end(lineEnd: Buffer, hasHeaders: boolean): void {
    if (!hasHeaders) this.#out.ascii(',"headers":[');
    this.#out.bytes(lineEnd);
    this.#ends.push(this.#out.size);
  }

  #endOf(candidate: Candidate, cells: (string | null)[] | undefined): Buffer {
    for (const { of, bytes } of this.#lineEnds) if (hasSameAnnotations(candidate, of)) return bytes;
    const bytes = encode(`],${toJsonLine({ ...toAnnotations(candidate), ...(cells && { cells }) }).slice(1)}`);
    if (!cells) this.#lineEnds.unshift({ of: candidate, bytes });
    if (this.#lineEnds.length > MAX_LINE_ENDS) this.#lineEnds.pop();
    return bytes;
  }

  #buffer(field: Buffer | null): void {
    if (field === null) return this.#out.ascii('null');
    const { buffer, byteOffset, length } = field;
    if (this.#source?.buffer !== buffer) this.#source = new DataView(buffer);
    this.#field(this.#source, byteOffset, byteOffset + length);
  }

  #field(source: DataView, start: number, end: number): void {
    const out = this.#out;
    if (start === NULL_FIELD) return out.ascii('null');
    const before = out.size;
    out.ascii('{"text":"');
    if (!out.escaped(source, start, end)) {
      out.size = before;
      out.text(`{"base64":"${bytesOf(source, start, end).toString('base64')}`);
    }
    out.ascii('"}');
  }

  /** A header's name is text whatever its bytes are. */
  #name(source: DataView, start: number, end: number): void {
    const out = this.#out;
    out.ascii('"');
    const before = out.size;
    if (start !== NULL_FIELD && !out.escaped(source, start, end)) {
      out.size = before;
      out.text(inertJson(JSON.stringify(String(bytesOf(source, start, end)))).slice(1, -1));
    }
    out.ascii('",');
  }
}
