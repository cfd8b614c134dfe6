// A key begins with the number of its record's type, and a value with the version of that type's layout.

import type { WeirError } from '../../../shared/model/errors.ts';
import { internalTopicOf } from '../../../shared/model/schema.ts';
import type { DecoderSpec, InternalLog } from '../../../shared/model/schema.ts';
import { narrowInteger, undecodable } from './decoded.ts';
import type { Decoded, DecodedRecord, Decoder } from './decoded.ts';
import { INTERNAL_RECORDS } from './kafka-internal-records.ts';
import type { InternalField, InternalFields, InternalRecord, InternalType } from './kafka-internal-records.ts';
import { strictUtf8 } from './text.ts';

export type InternalSpec = Extract<DecoderSpec, { format: 'kafka-internal' }>;

const INTEGER_BYTES = { int8: 1, int16: 2, int32: 4 };

class RecordReader {
  version = 0;
  /** Flexible versions write lengths as varints, and end each structure with tagged fields. */
  flexible = false;
  readonly #log: InternalLog;
  readonly #buffer: Buffer;
  #at = 0;

  constructor(log: InternalLog, buffer: Buffer) {
    this.#log = log;
    this.#buffer = buffer;
  }

  invalid(reason: string): WeirError {
    return undecodable(`for ${internalTopicOf(this.#log)}`, reason);
  }

  integer(size: number): number {
    return this.#buffer.readIntBE(this.#skip(size), size);
  }

  recordType(): InternalRecord {
    const number = this.integer(2);
    const record = INTERNAL_RECORDS[this.#log][number];
    if (!record) throw this.invalid(`Weir knows no record of type ${number}`);
    return record;
  }

  whole(fields: InternalFields): DecodedRecord {
    const record = this.#structure(fields);
    if (this.#at < this.#buffer.length) throw this.invalid('bytes are left over');
    return record;
  }

  #skip(size: number): number {
    if (size > this.#buffer.length - this.#at) throw this.invalid('the data ends too early');
    return (this.#at += size) - size;
  }

  #take(size: number): Buffer {
    return this.#buffer.subarray(this.#skip(size), this.#at);
  }

  #varint(): number {
    for (let value = 0, weight = 1; weight < 2 ** 32; weight *= 128) {
      const byte = this.#buffer[this.#skip(1)]!;
      value += (byte & 0x7f) * weight;
      if (byte < 0x80) return value;
    }
    throw this.invalid('a length has more than five bytes');
  }

  /** Negative for null. */
  #length(size: number): number {
    return this.flexible ? this.#varint() - 1 : this.integer(size);
  }

  #structure(fields: InternalFields): DecodedRecord {
    const record: DecodedRecord = {};
    const byTag = new Map<number, [string, InternalType]>();
    for (const [name, field] of Object.entries(fields)) {
      const spelled: InternalField = typeof field === 'string' ? { type: field } : field;
      const { type, tag, since = 0, until = Infinity } = spelled;
      if (tag !== undefined) byTag.set(tag, [name, type]);
      else if (this.version >= since && this.version <= until) record[name] = this.#read(type);
    }
    for (let left = this.flexible ? this.#varint() : 0; left > 0; left--) {
      const [tag, size] = [this.#varint(), this.#varint()];
      const end = this.#at + size;
      const [name, type] = byTag.get(tag) ?? [`@tag${tag}`];
      record[name] = type ? this.#read(type) : this.#take(size);
      if (this.#at !== end) throw this.invalid(`${name} does not have the size that it declares`);
    }
    return record;
  }

  #read(type: InternalType): Decoded {
    if (type === 'int64') return narrowInteger(this.#take(8).readBigInt64BE());
    if (type === 'uint16') return this.integer(2) & 0xffff;
    // As Kafka prints a topic's id.
    if (type === 'uuid') return this.#take(16).toString('base64url');
    if (type === 'string' || type === 'bytes') {
      const size = this.#length(type === 'string' ? 2 : 4);
      const bytes = size < 0 ? null : this.#take(size);
      return bytes && type === 'string' ? (strictUtf8(bytes) ?? bytes) : bytes;
    }
    if (typeof type === 'string') return this.integer(INTEGER_BYTES[type]);
    // A null structure is -1, or 0 in a tagged field.
    if ('fields' in type) return type.nullable && this.integer(1) <= 0 ? null : this.#structure(type.fields);
    if ('names' in type) {
      const number = this.integer(1);
      return type.names[number] ?? number;
    }
    const count = this.#length(4);
    const items: Decoded[] = [];
    while (items.length < count) items.push(this.#read(type.list));
    return count < 0 ? null : items;
  }
}

function decodeKey(log: InternalLog, bytes: Buffer): Decoded {
  const reader = new RecordReader(log, bytes);
  const { name, key } = reader.recordType();
  return { type: name, ...reader.whole(key) };
}

function decodeValue(log: InternalLog, bytes: Buffer, key: Buffer | null | undefined): Decoded {
  const reader = new RecordReader(log, bytes);
  if (!key) throw reader.invalid("it has no key, which would tell its record's type");
  const { name, value, newestVersion, flexibleFrom } = new RecordReader(log, key).recordType();
  const version = reader.integer(2);
  if (version < 0 || version > newestVersion) throw reader.invalid(`Weir knows no version ${version} of ${name}`);
  reader.version = version;
  reader.flexible = version >= flexibleFrom;
  return { '@version': version, ...reader.whole(value) };
}

export function internalDecoder({ log, side }: InternalSpec): Decoder {
  return { decode: (bytes, key) => (side === 'key' ? decodeKey(log, bytes) : decodeValue(log, bytes, key)) };
}
