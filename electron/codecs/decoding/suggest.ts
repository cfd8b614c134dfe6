// Guesses a chain from stored bytes: frames and compression by their first bytes, and formats by decoding.

import { chainText } from '../../../shared/model/chain.ts';
import type { FormatName, SideSuggestion, Wrapping } from '../../../shared/model/chain.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import type { FrameType, ValueCompression } from '../../../shared/model/schema.ts';
import { looksBinary } from '../binary.ts';
import { expand, XERIAL_MAGIC } from '../compression-unsized.ts';
import { cborDecoder } from './cbor.ts';
import { isRecord } from './decoded.ts';
import type { Decoded } from './decoded.ts';
import { announcesZlib, frameFault, frameIdOf, FRAMES } from './frame.ts';
import { markerOf } from './items.ts';
import { decodeJson } from './json.ts';
import { msgpackDecoder } from './msgpack.ts';

type Guess = Wrapping & { format?: FormatName | undefined };

/** A sample is expanded on the engine's own thread, so less far than a message that is read. */
const MAX_EXPANDED_BYTES = 1024 * 1024;
const MAX_FIELD_NUMBER = 20_000;

const MAGIC_NUMBERS: [ValueCompression, Buffer][] = [
  ['gzip', Buffer.of(0x1f, 0x8b)],
  ['zstd', Buffer.of(0x28, 0xb5, 0x2f, 0xfd)],
  ['lz4', Buffer.of(0x04, 0x22, 0x4d, 0x18)],
  ['snappy', XERIAL_MAGIC],
];

/** Undefined where the data is refused. */
function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof WeirError) return undefined;
    throw error;
  }
}

function expanded(codec: ValueCompression, bytes: Buffer): Buffer | undefined {
  return attempt(() => Buffer.from(expand(codec, bytes, MAX_EXPANDED_BYTES, 'value')));
}

/** Ids count up from one, so the high bytes of Apicurio's eight are zero, and one of Confluent's four is not. */
function frameOf(bytes: Buffer): FrameType | undefined {
  if (frameFault('glue', bytes) === undefined) return 'glue';
  if (frameFault('confluent', bytes) !== undefined || bytes[1] !== 0) return undefined;
  if (bytes.readUInt32BE(1) > 0) return 'confluent';
  return frameFault('apicurio', bytes) === undefined ? 'apicurio' : undefined;
}

/** Whether the bytes are nothing but whole fields of Protobuf's wire format. */
function isProtobuf(bytes: Buffer): boolean {
  let at = 0;
  const varint = (): number => {
    for (let value = 0, weight = 1; at < bytes.length && weight < 2 ** 70; weight *= 128) {
      value += (bytes[at]! & 0x7f) * weight;
      if (bytes[at++]! < 0x80) return value;
    }
    return NaN;
  };
  while (at < bytes.length) {
    const tag = varint();
    if (!(tag >= 8 && tag < 8 * MAX_FIELD_NUMBER)) return false;
    const wireType = tag % 8;
    const size = wireType === 0 || wireType === 2 ? varint() : ({ 1: 8, 5: 4 }[wireType] ?? NaN);
    if (Number.isNaN(size)) return false;
    if (wireType !== 0) at += size;
  }
  return at === bytes.length && at > 0;
}

/** How many bytes name a Protobuf message behind each frame, going by the first of them. */
const NAMING_BYTES: Record<FrameType, (first: number) => number> = {
  confluent: (count) => 1 + count / 2,
  apicurio: (length) => 1 + length,
  glue: () => 1,
};

/** Short data is valid in both formats by chance, and a map with named fields is the best evidence. */
function structureOf(value: Decoded | undefined): number {
  if (value === undefined) return 0;
  if (isRecord(value)) return markerOf(value) || Object.keys(value).length === 0 ? 1 : 3;
  return Array.isArray(value) && value.length > 0 ? 2 : 0;
}

function formatOf(bytes: Buffer, frame: FrameType | undefined): FormatName | undefined {
  const isText = !looksBinary(bytes);
  if (isText && attempt(() => decodeJson(bytes)) !== undefined && bytes.length > 1) return 'json';
  const [msgpack = 0, cbor = 0] = [msgpackDecoder, cborDecoder].map((decoder) =>
    structureOf(attempt(() => decoder.decode(bytes))),
  );
  if (!isText && (msgpack > 0 || cbor > 0)) return msgpack >= cbor ? 'msgpack' : 'cbor';
  if (frame) return isProtobuf(bytes.subarray(NAMING_BYTES[frame](bytes[0] ?? 0))) ? 'protobuf' : 'avro';
  if (isText) return 'string';
  return isProtobuf(bytes) ? 'protobuf' : undefined;
}

function guessOne(stored: Buffer): Guess {
  const type = frameOf(stored);
  const frame = type && { type, id: frameIdOf(type, stored) };
  const rest = type ? stored.subarray(FRAMES[type].size) : stored;
  const bytes = type && announcesZlib(type, stored) ? expanded('zlib', rest) : rest;
  if (!bytes) return { frame };
  const marked = MAGIC_NUMBERS.find(([, magic]) => bytes.subarray(0, magic.length).equals(magic))?.[0];
  // Zlib and a bare Snappy block have no magic number, so only expanding them tells.
  for (const compression of marked ? [marked] : (['zlib', 'snappy'] as const)) {
    const data = expanded(compression, bytes);
    if (marked || data?.length) return { frame, compression, format: data && formatOf(data, type) };
  }
  return { frame, format: formatOf(bytes, type) };
}

/** Numbers show only in that all have one size. An ordinary double begins with an exponent that no count reaches. */
function numberFormatOf(samples: Buffer[], guesses: Guess[]): FormatName | undefined {
  const size = samples[0]?.length;
  const isStructured = guesses.every(({ format }) => format === 'msgpack' || format === 'cbor');
  if ((size !== 4 && size !== 8) || isStructured || samples.some(({ length }) => length !== size)) return undefined;
  if (size === 4) return 'int32';
  return samples.every(([first = 0]) => (first & 0x7f) >= 0x3f && (first & 0x7f) <= 0x42) ? 'double' : 'int64';
}

/** The commonest chain among the samples that are not plain text. The newest sample comes first. */
export function suggestChain(samples: Buffer[]): SideSuggestion {
  const sampled = samples.length;
  if (sampled === 0) return { verdict: 'empty', sampled };
  const guesses = samples
    .map(guessOne)
    .filter(({ frame, compression, format }) => frame ?? compression ?? (format !== 'json' && format !== 'string'));
  if (guesses.length === 0) return { verdict: 'readable', sampled };
  const number = numberFormatOf(samples, guesses);
  if (number) return { verdict: 'chain', sampled, fits: sampled, steps: { format: number } };

  const kindOf = ({ frame, compression, format }: Guess): string =>
    chainText({ frame: frame && { type: frame.type }, compression }, format ?? '');
  const [alike = []] = [...Map.groupBy(guesses, kindOf).values()].sort((one, other) => other.length - one.length);
  const { frame, compression, format } = alike[0]!;
  const wrapping = { ...(frame && { frame }), ...(compression && { compression }) };
  // One Avro file reads only the messages of its own id.
  const fits = format === 'avro' ? alike.filter((guess) => guess.frame?.id === frame?.id).length : alike.length;
  if (!format) return { verdict: 'unknown', sampled, fits, steps: wrapping };
  return { verdict: 'chain', sampled, fits, steps: { ...wrapping, format } };
}
