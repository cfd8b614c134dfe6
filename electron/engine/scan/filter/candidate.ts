import { hasCode, messageOf, WeirError } from '../../../../shared/model/errors.ts';
import { NO_TIME } from '../../../../shared/model/message.ts';
import { formatPosition } from '../../../../shared/model/offset.ts';
import type { RawRecord } from '../../../brokers/block.ts';
import { looksBinary } from '../../../codecs/binary.ts';
import { parseExactJson, splitKeyValue, toExactJson } from '../../../codecs/decoding/decoder.ts';
import type { Decoded } from '../../../codecs/decoding/decoder.ts';
import { setField } from '../../../codecs/decoding/decoded.ts';
import type { Projection } from '../../../codecs/decoding/projection.ts';
import { strictUtf8 } from '../../../codecs/decoding/text.ts';
import type { RecordView } from '../../../codecs/filter/filter.ts';
import type { RecordCodec } from './codec.ts';
import { untimed } from './filter-clock.ts';

type KeyOrValue = 'key' | 'value';
type DecodeResult = ({ decoded: Decoded } | { error: string }) & { unwrapped?: Buffer | undefined };

const OPENING_BRACE = 0x7b;
const JSON_STRUCTURE = /^\s*[[{]/;
const JSON_VALUE = /^\s*(?:[[{"\d-]|true|false)/;

export interface CandidateSource {
  topic: string;
  part: string;
}

function textOrBytes(bytes: Buffer | null): string | Buffer | null {
  return bytes && (strictUtf8(bytes) ?? bytes);
}

function parsedIfJson(text: string, looksLikeJson: RegExp): Decoded {
  if (text.charCodeAt(0) !== OPENING_BRACE && !looksLikeJson.test(text)) return text;
  try {
    return parseExactJson(text);
  } catch (error) {
    if (hasCode(error, 'LIMIT_EXCEEDED')) throw error;
    return text;
  }
}

/** One record under test. Nothing is decoded until something asks, and then only once. */
export class Candidate implements RecordView {
  readonly record: RawRecord;
  readonly source: CandidateSource;
  readonly schemaVersion: string | null;
  readonly codec: RecordCodec;
  #keyOutcome: DecodeResult | null | undefined;
  #valueOutcome: DecodeResult | null | undefined;
  #key: Decoded | undefined;
  #value: Decoded | undefined;
  #wanted: Projection | undefined;

  constructor(record: RawRecord, source: CandidateSource, schemaVersion: string | undefined, codec: RecordCodec) {
    this.record = record;
    this.source = source;
    this.schemaVersion = schemaVersion ?? null;
    this.codec = codec;
  }

  get decodeError(): string | undefined {
    const key = this.#outcome('key');
    const value = this.#outcome('value');
    if (value && 'error' in value) return value.error;
    return key && 'error' in key ? `Its key: ${key.error}` : undefined;
  }

  /** Undefined where no schema applies, or where it does not fit. */
  decoded(side: KeyOrValue): Decoded | undefined {
    const outcome = this.#outcome(side);
    return outcome && 'decoded' in outcome ? outcome.decoded : undefined;
  }

  decodedJson(side: KeyOrValue): string | undefined {
    const decoded = this.decoded(side);
    return decoded === undefined ? undefined : toExactJson(decoded);
  }

  /** The Protobuf message that a side decoded as, where its schema leaves that to each record. */
  typeOf(side: KeyOrValue): string | undefined {
    const { typeOf } = this.codec[side] ?? {};
    return typeOf && this.decoded(side) !== undefined ? typeOf(this.#bytes(side)!) : undefined;
  }

  /** What a chain's frame and compression hold, also where that does not decode. */
  unwrapped(side: KeyOrValue): Buffer | undefined {
    return this.#outcome(side)?.unwrapped;
  }

  get hasBinaryValue(): boolean {
    const { value } = this.record;
    return value !== null && looksBinary(value);
  }

  /** Its value is binary or compressed, and nothing decodes it. Ask only where there is no `decodeError`. */
  get isOpaque(): boolean {
    const bytes = this.codec.value ? null : this.#bytes('value');
    return bytes !== null && looksBinary(bytes);
  }

  /** Its key is binary, and has no decoding or does not fit it. */
  get hasOpaqueKey(): boolean {
    const { key } = this.record;
    return key !== null && looksBinary(key) && this.decoded('key') === undefined;
  }

  /** Whether an expression has asked for the key. */
  get wasKeyRead(): boolean {
    return this.#key !== undefined;
  }

  /** Whether an expression has asked for the value. */
  get wasValueRead(): boolean {
    return this.#value !== undefined;
  }

  /** The same record, for one test of a filter that reads only these fields of the value. */
  narrowedTo(wanted: Projection): RecordView {
    const view = new Candidate(this.record, this.source, this.schemaVersion ?? undefined, this.codec);
    view.#wanted = wanted;
    return view;
  }

  get reason(): string | null {
    return this.record.reason ?? null;
  }

  get topic(): string {
    return this.source.topic;
  }

  get part(): string {
    return this.source.part;
  }

  get position(): string {
    return formatPosition(this.source.part, this.record.offset);
  }

  get publishedAt(): Date {
    if (this.record.publishedAt === NO_TIME) throw new WeirError('INVALID_INPUT', 'The message has no time.');
    return new Date(this.record.publishedAt);
  }

  get eventAt(): Date | null {
    return this.record.eventAt === null ? null : new Date(this.record.eventAt);
  }

  get key(): Decoded {
    return (this.#key ??= untimed(() => this.#forFilter('key')));
  }

  get value(): Decoded {
    return (this.#value ??= untimed(() => this.#forFilter('value')));
  }

  get headers(): RecordView['headers'] {
    const headers: Record<string, string | Buffer | null> = {};
    for (const [name, value] of this.record.headers) setField(headers, name, textOrBytes(value));
    return headers;
  }

  get state(): string {
    return this.record.state;
  }

  get producer(): string | null {
    return this.record.producer ?? null;
  }

  get orderingKey(): string | Buffer | null {
    return textOrBytes(this.record.orderingKey ?? null);
  }

  get subject(): string | null {
    return this.record.subject ?? null;
  }

  get transactionId(): string | null {
    return this.record.transactionId ?? null;
  }

  #forFilter(side: KeyOrValue): Decoded {
    const outcome = this.#outcome(side);
    if (outcome && 'error' in outcome) throw new WeirError('CORRUPT_DATA', outcome.error);
    if (outcome && !this.codec.isText[side]) return outcome.decoded;
    const plain = outcome ? outcome.decoded : textOrBytes(this.#bytes(side));
    if (typeof plain !== 'string') return plain;
    // A key such as 42 stays text, as does a value that its schema declares to be text. Those are parsed only if they
    // are a JSON object or array.
    return parsedIfJson(plain, outcome || side === 'key' ? JSON_STRUCTURE : JSON_VALUE);
  }

  #bytes(side: KeyOrValue): Buffer | null {
    const { value } = this.record;
    return this.codec.inlineKey && value ? splitKeyValue(value)[side] : this.record[side];
  }

  /** Null where there is nothing to decode. */
  #outcome(side: KeyOrValue): DecodeResult | null {
    if (side === 'key') {
      if (this.#keyOutcome === undefined) this.#keyOutcome = this.#decode(side);
      return this.#keyOutcome;
    }
    if (this.#valueOutcome === undefined) this.#valueOutcome = this.#decode(side);
    return this.#valueOutcome;
  }

  #decode(side: KeyOrValue): DecodeResult | null {
    const { record, codec } = this;
    if (record.unreadable !== undefined) return side === 'value' ? { error: record.unreadable } : null;
    const fault = side === 'key' ? codec.keyFault : codec.fault;
    if (fault !== undefined) return record[codec.inlineKey ? 'value' : side] === null ? null : { error: fault };
    const decoder = codec[side];
    if (!decoder) return null;
    let unwrapped: Buffer | undefined;
    try {
      const bytes = this.#bytes(side);
      if (!bytes) return null;
      unwrapped = decoder.chain?.unwrap(bytes);
      return {
        decoded: (decoder.chain?.data ?? decoder).decode(
          unwrapped ?? bytes,
          record.key,
          side === 'value' ? this.#wanted : undefined,
        ),
        unwrapped,
      };
    } catch (error) {
      return side === 'key' && codec.keyIsGuessed ? null : { error: messageOf(error), unwrapped };
    }
  }
}
