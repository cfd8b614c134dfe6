// The protocol's types, from which each message is declared once for all of its versions.

import { WeirError } from '../../../../shared/model/errors.ts';
import { WireReader } from './bytes.ts';
import type { WireWriter } from './bytes.ts';

/** Flexible versions write lengths as varints, and end each structure with tagged fields. */
export interface Dialect {
  version: number;
  flexible: boolean;
}

export interface Type<T> {
  /** Stands for a field that a version lacks, or that a request leaves out. */
  readonly initial: T;
  readonly tagged?: { tag: number; type: Type<unknown> };
  read(input: WireReader, dialect: Dialect): T;
  write(output: WireWriter, value: T, dialect: Dialect): void;
}

type WireFields = Record<string, Type<unknown>>;
export type ValueOf<T> = T extends Type<infer Value> ? Value : never;
type Values<F extends WireFields> = { [Name in keyof F]: ValueOf<F[Name]> };

/** A value in which any field may be left out. */
export type RequestDraft<T> = T extends Buffer
  ? T
  : T extends object
    ? { [Name in keyof T]?: RequestDraft<T[Name]> }
    : T;

/** Gives the number, unless a signed field of this many bytes cannot hold it. */
function fitting(value: number, width: 1 | 2 | 4, what: string): number {
  const limit = 2 ** (8 * width - 1);
  if (value >= -limit && value < limit) return value;
  const [given, most] = [value, limit - 1].map((number) => number.toLocaleString('en'));
  throw new WeirError('INVALID_INPUT', `Kafka's protocol cannot carry ${what} ${given} here. Its limit is ${most}.`);
}

function integer(width: 1 | 2 | 4): Type<number> {
  return {
    initial: 0,
    read: (input) => input.buffer.readIntBE(input.skip(width), width),
    write: (output, value) => void output.int(fitting(value, width, 'the number'), width),
  };
}

export const int8 = integer(1);
export const int16 = integer(2);
export const int32 = integer(4);

/** Offsets, producer ids and times, none of which comes near 2^53. */
export function readLong(buffer: Buffer, at: number): number {
  return buffer.readInt32BE(at) * 2 ** 32 + buffer.readUInt32BE(at + 4);
}

export const int64: Type<number> = {
  initial: 0,
  read: (input) => readLong(input.buffer, input.skip(8)),
  write: (output, value) => void output.long(value),
};

export const bool: Type<boolean> = {
  initial: false,
  read: (input) => input.buffer[input.skip(1)] !== 0,
  write: (output, value) => void output.int(Number(value), 1),
};

export const uuid: Type<Buffer> = {
  initial: Buffer.alloc(16),
  read: (input) => input.take(16),
  write: (output, value) => void output.bytes(value),
};

function readLength(input: WireReader, width: 2 | 4, { flexible }: Dialect): number {
  return flexible ? input.unsigned() - 1 : input.buffer.readIntBE(input.skip(width), width);
}

function writeLength(output: WireWriter, length: number, width: 2 | 4, { flexible }: Dialect): WireWriter {
  return flexible ? output.unsigned(length + 1) : output.int(fitting(length, width, 'a length of'), width);
}

function sized<T>(width: 2 | 4, decode: (bytes: Buffer) => T, encode: (value: T) => Buffer): Type<T | null> {
  return {
    initial: null,
    read(input, dialect) {
      const length = readLength(input, width, dialect);
      return length < 0 ? null : decode(input.take(length));
    },
    write(output, value, dialect) {
      const encoded = value === null ? null : encode(value);
      writeLength(output, encoded?.length ?? -1, width, dialect);
      if (encoded) output.bytes(encoded);
    },
  };
}

/** Reads null as `initial`. */
function present<T>(type: Type<T | null>, initial: T): Type<T> {
  return { ...type, initial, read: (input, dialect) => type.read(input, dialect) ?? initial };
}

export const nullableString = sized<string>(2, String, (text) => Buffer.from(text));
export const string = present(nullableString, '');
const same = (value: Buffer): Buffer => value;
export const bytes = present<Buffer>(sized(4, same, same), Buffer.alloc(0));

export function nullableArray<T>(item: Type<T>): Type<T[] | null> {
  return {
    initial: null,
    read(input, dialect) {
      const length = readLength(input, 4, dialect);
      if (length > input.buffer.length - input.at) throw new WeirError('CORRUPT_DATA', 'A list runs past the end');
      return length < 0 ? null : Array.from({ length }, () => item.read(input, dialect));
    },
    write(output, items, dialect) {
      writeLength(output, items?.length ?? -1, 4, dialect);
      for (const value of items ?? []) item.write(output, value, dialect);
    },
  };
}

export function array<T>(item: Type<T>): Type<T[]> {
  return present(nullableArray(item), []);
}

export function skipTaggedFields(input: WireReader): void {
  for (let count = input.unsigned(); count > 0; count--) {
    input.unsigned();
    input.skip(input.unsigned());
  }
}

/** A tagged field of a response, which is null unless the broker sends it. */
export function tagged<T>(tag: number, type: Type<T>): Type<T | null> {
  return { initial: null, read: () => null, write: () => undefined, tagged: { tag, type } };
}

export function struct<F extends WireFields>(fields: F): Type<Values<F>> {
  const entries = Object.entries(fields);
  return {
    initial: Object.fromEntries(entries.map(([name, { initial }]) => [name, initial])) as Values<F>,
    read(input, dialect) {
      const value: Record<string, unknown> = {};
      for (const [name, type] of entries) value[name] = type.read(input, dialect);
      for (let count = dialect.flexible ? input.unsigned() : 0; count > 0; count--) {
        const [tag, content] = [input.unsigned(), input.take(input.unsigned())];
        for (const [name, { tagged: field }] of entries) {
          if (field?.tag === tag) value[name] = field.type.read(new WireReader(content), dialect);
        }
      }
      return value as Values<F>;
    },
    write(output, value, dialect) {
      for (const [name, type] of entries) type.write(output, value[name] ?? type.initial, dialect);
      if (dialect.flexible) output.unsigned(0);
    },
  };
}

/** A byte before it tells whether it is there. */
export function nullableStruct<F extends WireFields>(fields: F): Type<Values<F> | null> {
  const type = struct(fields);
  return {
    initial: null,
    read: (input, dialect) => (int8.read(input, dialect) < 0 ? null : type.read(input, dialect)),
    write(output, value, dialect) {
      int8.write(output, value === null ? -1 : 1, dialect);
      if (value !== null) type.write(output, value, dialect);
    },
  };
}

export function list<F extends WireFields>(fields: F): Type<Values<F>[]> {
  return array(struct(fields));
}

/** A field of the versions `first` to `last`. */
export function since<T>(first: number, type: Type<T>, last = Infinity): Type<T> {
  const has = ({ version }: Dialect): boolean => version >= first && version <= last;
  return {
    initial: type.initial,
    read: (input, dialect) => (has(dialect) ? type.read(input, dialect) : type.initial),
    write: (output, value, dialect) => (has(dialect) ? type.write(output, value, dialect) : undefined),
  };
}

/** The protocol's way of saying "none" with a number. */
export function orNone(type: Type<number>): Type<number> {
  return { ...type, initial: -1 };
}

export interface KafkaApi<Request = unknown, Response = unknown> {
  name: string;
  key: number;
  /** The versions that Weir speaks. A connection uses the newest of them that its broker offers. */
  versions: [oldest: number, newest: number];
  flexibleFrom: number;
  request: Type<Request>;
  response: Type<Response>;
}

export type ResponseOf<A> = A extends KafkaApi<unknown, infer Response> ? Response : never;

export function api<Request extends WireFields, Response extends WireFields>(
  [name, key, oldest, newest, flexibleFrom]: [string, key: number, oldest: number, newest: number, flexible: number],
  request: Request,
  response: Response,
): KafkaApi<Values<Request>, Values<Response>> {
  return { name, key, versions: [oldest, newest], flexibleFrom, request: struct(request), response: struct(response) };
}
