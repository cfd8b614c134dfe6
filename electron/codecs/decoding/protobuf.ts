import protobuf from 'protobufjs';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import { decimalText } from './avro-logical.ts';
import { narrowInteger, setField, shortestFloat, undecodable } from './decoded.ts';
import type { Decoded, DecodedRecord, Decoder } from './decoded.ts';
import { perProjection, type Projection } from './projection.ts';
import { prunerFor } from './protobuf-pruner.ts';
import { loadSchema, messageTypesOf, type ProtobufSpec } from './protobuf-schema.ts';
import { ANY_TYPE, anyContentOf, CONFLUENT_DECIMAL, isSpelledAsValue } from './protobuf-special.ts';
import { instantText } from './time.ts';

type Convert = (value: unknown) => Decoded;
type ProtobufMessage = Record<string, unknown> & { $unknowns?: Uint8Array[] };

/** Holds the bytes of fields that the schema lacks. No field can have this name. */
const UNKNOWN_FIELDS = '@unknown';

const MAX_ANY_NESTING = 8;
const MAX_DECIMAL_SCALE = 1000;

const WRAPPER = /^\.google\.protobuf\.(Double|Float|U?Int(32|64)|Bool|String|Bytes)Value$/;

function nanosOf({ seconds = 0, nanos = 0 }: DecodedRecord): bigint {
  return BigInt(seconds as number | bigint) * 1_000_000_000n + BigInt(nanos as number);
}

function durationText(record: DecodedRecord): string {
  const nanos = nanosOf(record);
  const digits = String(nanos < 0n ? -nanos : nanos).padStart(10, '0');
  return `${nanos < 0n ? '-' : ''}${digits.slice(0, -9)}${`.${digits.slice(-9)}`.replace(/\.?0*$/, '')}s`;
}

function onlyField(record: DecodedRecord): Decoded {
  return Object.values(record)[0] ?? null;
}

/** As Avro's decimals show. One with a scale that no plain decimal has keeps its fields. */
function confluentDecimal(record: DecodedRecord): Decoded {
  const { value, scale } = record as { value: Uint8Array; scale: number };
  if (scale < 0 || scale > MAX_DECIMAL_SCALE) return record;
  return decimalText(Buffer.from(value), scale);
}

let anyDepth = 0;

/** An `Any` whose type the schema lacks, or whose bytes do not fit it, keeps its two fields. */
function unpackedAny(record: DecodedRecord, any: protobuf.Type, known: Map<protobuf.Type, Convert>): Decoded {
  const { type_url: url, value } = record as { type_url: string; value: Uint8Array };
  const type = anyContentOf(any, url);
  // Each `Any` is read apart from the message around it, so the library's own limit on nesting does not add up.
  if (!type || anyDepth >= MAX_ANY_NESTING) return record;
  anyDepth++;
  try {
    const content = messageConverter(type, known)(type.decode(new StrictReader(Buffer.from(value))));
    return isSpelledAsValue(type) ? { [ANY_TYPE]: url, value: content } : { [ANY_TYPE]: url, ...(content as object) };
  } catch {
    // The bytes are shown instead, and the rest of the message is still of use.
    return record;
  } finally {
    anyDepth--;
  }
}

/** Well-known types show as what they stand for, as they do in Protobuf's own JSON. */
function simplifierOf(
  type: protobuf.Type,
  known: Map<protobuf.Type, Convert>,
): ((record: DecodedRecord) => Decoded) | undefined {
  const { fullName } = type;
  if (fullName === '.google.protobuf.Any') return (record) => unpackedAny(record, type, known);
  if (fullName === CONFLUENT_DECIMAL) return confluentDecimal;
  if (fullName === '.google.protobuf.Timestamp') return (record) => instantText(nanosOf(record), 9);
  if (fullName === '.google.protobuf.Duration') return durationText;
  return WRAPPER.test(fullName) || /^\.google\.protobuf\.(Struct|ListValue|Value)$/.test(fullName)
    ? onlyField
    : undefined;
}

function integer64(value: unknown, type: string): number | bigint {
  if (typeof value === 'number') return value;
  const { low, high } = value as protobuf.Long;
  const bits = (BigInt(high) << 32n) | BigInt(low >>> 0);
  return narrowInteger(type === 'uint64' || type === 'fixed64' ? BigInt.asUintN(64, bits) : BigInt.asIntN(64, bits));
}

function singleConverter({ resolvedType, type }: protobuf.Field, known: Map<protobuf.Type, Convert>): Convert {
  if (resolvedType instanceof protobuf.Type) return messageConverter(resolvedType, known);
  if (resolvedType?.fullName === '.google.protobuf.NullValue') return () => null;
  if (resolvedType) return (value) => resolvedType.valuesById[value as number] ?? (value as number);
  if (type.endsWith('64')) return (value) => integer64(value, type);
  if (type === 'float') return (value) => shortestFloat(value as number);
  // The library's default for bytes is an empty array.
  if (type === 'bytes') return (value) => (value instanceof Uint8Array ? value : Buffer.alloc(0));
  return (value) => value as Decoded;
}

function fieldConverter(field: protobuf.Field, known: Map<protobuf.Type, Convert>): Convert {
  const single = singleConverter(field, known);
  if (!(field instanceof protobuf.MapField)) return field.repeated ? (list) => (list as unknown[]).map(single) : single;
  const { keyType } = field;
  return (entries) => {
    const map: DecodedRecord = {};
    for (const [key, value] of Object.entries(entries as object)) {
      // The library keeps a 64-bit key as eight characters.
      const hashed = keyType.endsWith('64') && key.length === 8;
      setField(map, hashed ? String(integer64(protobuf.util.longFromHash(key), keyType)) : key, single(value));
    }
    return map;
  };
}

/** A field that cannot tell unset from its default shows the default; any other unset field is left out. */
function valueWhenUnset(field: protobuf.Field): unknown {
  if (field.map) return {};
  if (field.repeated) return [];
  return field.hasPresence || field.resolvedType instanceof protobuf.Type ? undefined : field.typeDefault;
}

function messageConverter(type: protobuf.Type, known: Map<protobuf.Type, Convert>, wanted?: Projection): Convert {
  const existing = !wanted && known.get(type);
  if (existing) return existing;
  const fields: { name: string; convert: Convert; unset: unknown }[] = [];
  const simplify = simplifierOf(type, known);
  const convert: Convert = (value) => {
    const message = value as ProtobufMessage;
    const record: DecodedRecord = {};
    for (const field of fields) {
      const stored = Object.hasOwn(message, field.name) ? message[field.name] : field.unset;
      if (stored !== undefined) setField(record, field.name, field.convert(stored));
    }
    if (!message.$unknowns) return simplify ? simplify(record) : record;
    record[UNKNOWN_FIELDS] = Buffer.concat(message.$unknowns);
    return record;
  };
  // Known before its fields are, since they may refer to it.
  if (!wanted) known.set(type, convert);
  for (const field of type.fieldsArray) {
    const within = wanted && !simplify ? wanted.get(field.name) : null;
    if (within === undefined) continue;
    const inner = field.repeated || field.map ? null : field.resolvedType;
    const own =
      within && inner instanceof protobuf.Type ? messageConverter(inner, known, within) : fieldConverter(field, known);
    fields.push({ name: field.name, convert: own, unset: valueWhenUnset(field) });
  }
  return convert;
}

class StrictReader extends protobuf.BufferReader {
  override discardUnknown = false;

  /** Under proto2, the library would replace bad bytes in silence. */
  override string(): string {
    return this.stringVerify();
  }
}

export function protobufDecoder(spec: ProtobufSpec): Decoder {
  const types = messageTypesOf(loadSchema(spec));
  const type = types.get(spec.messageType.replace(/^\./, ''));
  if (!type) {
    throw new WeirError('INVALID_INPUT', `The Protobuf schema has no message "${spec.messageType}".`, {
      hint: `It has: ${[...types.keys()].slice(0, 20).join(', ')}.`,
    });
  }
  const known = new Map<protobuf.Type, Convert>();
  const whole = messageConverter(type, known);
  const partFor = perProjection((wanted) => ({
    prune: prunerFor(type, wanted),
    convert: messageConverter(type, known, wanted),
  }));
  return {
    decode: (bytes, _key, wanted) => {
      try {
        if (!wanted) return whole(type.decode(new StrictReader(bytes)));
        const { prune, convert } = partFor(wanted);
        return convert(type.decode(new StrictReader(prune(bytes))));
      } catch (error) {
        const reason = messageOf(error);
        if (reason !== 'max depth exceeded') {
          throw undecodable(
            `Protobuf for ${spec.messageType}`,
            reason.replace(/^index out of range.*/, 'the data ends too early'),
          );
        }
        const limit = protobuf.Reader.recursionLimit;
        throw new WeirError('LIMIT_EXCEEDED', `The message is nested deeper than the limit of ${limit} levels.`);
      }
    },
  };
}
