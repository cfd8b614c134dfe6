// Writes what `toJsonLine` would, made safe for a terminal, straight from a record's bytes. A long read spends its
// time here, so no key or value becomes a string, and what neighbours have in common is encoded once.

import type { Offset } from '../../../shared/model/offset.ts';
import { inertJson } from '../../codecs/inert-json.ts';
import { JsonWriter } from '../../codecs/json-writer.ts';
import { toJsonLine } from '../export/formats.ts';
import type { PackedLines } from '../scan/lines.ts';
import type { Candidate, Source } from './candidate.ts';
import { hasSameAnnotations, toAnnotations, toIsoTime, toPublishedAt } from './present.ts';

const encode = (json: string): Buffer => Buffer.from(inertJson(json));
const TEXT_START = encode('{"text":"');
const VALUE_START = encode(',"value":');
const HEADERS_START = encode(',"headers":[');

/** The lines of one block. */
export class JsonLines {
  readonly #lineStart: Buffer;
  readonly #offsets: Offset[] = [];
  readonly #times: number[] = [];
  readonly #ends: number[] = [];
  readonly #out = new JsonWriter();
  #previous: Candidate | undefined;
  /** Where the previous line has its times. */
  #timesAt = [0, 0] as [start: number, end: number];
  #lineEnd: Buffer = Buffer.alloc(0);

  constructor({ topic, part }: Source) {
    this.#lineStart = encode(JSON.stringify({ topic, part, position: `${part}/` }).slice(0, -'"}'.length));
  }

  add(candidate: Candidate, cells: (string | null)[] | undefined): void {
    const { offset, publishedAt, key, value, headers } = candidate.record;
    this.#out.bytes(this.#lineStart);
    this.#out.ascii(offset);
    this.#timesOf(candidate);
    this.#field(key);
    this.#out.bytes(VALUE_START);
    this.#field(value);
    this.#out.bytes(HEADERS_START);
    for (let index = 0; index < headers.length; index++) {
      const [name, bytes] = headers[index]!;
      this.#out.text(`${index > 0 ? ',' : ''}[${inertJson(JSON.stringify(name))},`);
      this.#field(bytes);
      this.#out.ascii(']');
    }
    if (cells || !this.#previous || !hasSameAnnotations(candidate, this.#previous)) {
      this.#lineEnd = encode(`],${toJsonLine({ ...toAnnotations(candidate), ...(cells && { cells }) }).slice(1)}`);
    }
    this.#out.bytes(this.#lineEnd);
    this.#previous = candidate;
    this.#offsets.push(offset);
    this.#times.push(publishedAt);
    this.#ends.push(this.#out.size);
  }

  finish(): PackedLines {
    const bytes = this.#out.finish();
    const [times, ends] = [Float64Array.from(this.#times), Uint32Array.from(this.#ends)];
    return { bytes, offsets: this.#offsets.join(), times, ends };
  }

  #timesOf({ record: { publishedAt, eventAt } }: Candidate): void {
    const before = this.#previous?.record;
    const timesAt = this.#timesAt;
    if (before?.publishedAt === publishedAt && before.eventAt === eventAt) {
      return this.#out.repeat(timesAt[0], timesAt[1]);
    }
    timesAt[0] = this.#out.size;
    this.#out.ascii('","publishedAt":');
    this.#time(toPublishedAt(publishedAt));
    this.#out.ascii(',"eventAt":');
    this.#time(eventAt === null ? null : toIsoTime(eventAt));
    this.#out.ascii(',"key":');
    timesAt[1] = this.#out.size;
  }

  #time(time: string | null): void {
    this.#out.ascii(time === null ? 'null' : `"${time}"`);
  }

  #field(field: Buffer | null): void {
    if (field === null) return this.#out.ascii('null');
    const start = this.#out.size;
    this.#out.bytes(TEXT_START);
    if (!this.#out.escaped(field)) {
      this.#out.size = start;
      this.#out.text(`{"base64":"${field.toString('base64')}`);
    }
    this.#out.ascii('"}');
  }
}
