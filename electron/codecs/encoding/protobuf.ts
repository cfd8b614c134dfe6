// The library's own conversion coerces whatever it is given, so each value is checked here first.
import protobuf from 'protobufjs';
import { isRecord } from '../decoding/decoded.ts';
import type { Decoded, DecodedRecord } from '../decoding/decoded.ts';
import { loadSchema, messageTypesOf } from '../decoding/protobuf-schema.ts';
import type { ProtobufSpec } from '../decoding/protobuf-schema.ts';
import { ANY_TYPE, anyContentOf, CONFLUENT_DECIMAL, isSpelledAsValue } from '../decoding/protobuf-special.ts';
import {
  divide,
  Misfit,
  misfit,
  signedBytes,
  toBinary,
  toBoolean,
  toDecimal,
  toFloat,
  UnknownField,
} from './scalars.ts';
import { toInteger, toTemporal, toText, within } from './scalars.ts';

const NANOS_PER_SECOND = 1_000_000_000n;
const UNKNOWN_FIELDS = '@unknown';

function scalar(type: string, value: Decoded): unknown {
  if (type === 'string') return toText(value);
  if (type === 'bool') return toBoolean(value);
  if (type === 'bytes') return toBinary(value);
  if (type === 'float' || type === 'double') return toFloat(value);
  const signed = !/^(uint|fixed)/.test(type);
  if (type.endsWith('32')) return Number(toInteger(value, 32, signed));
  const integer = toInteger(value, 64, signed);
  return {
    low: Number(BigInt.asIntN(32, integer)),
    high: Number(BigInt.asIntN(32, integer >> 32n)),
    unsigned: !signed,
  };
}

function packedAny(any: protobuf.Type, { [ANY_TYPE]: named = null, ...fields }: DecodedRecord): DecodedRecord {
  const url = within(ANY_TYPE, () => toText(named));
  const type = anyContentOf(any, url);
  if (!type) throw new Misfit(`holds a ${url}, which the schema lacks, so give its type_url and its value in base64`);
  const value = isSpelledAsValue(type)
    ? within('value', () => encodeProtobuf(type, fields.value ?? null))
    : encodeProtobuf(type, fields);
  return { type_url: url, value };
}

function confluentDecimal(value: Decoded): DecodedRecord {
  const { unscaled, scale } = toDecimal(value);
  return { value: signedBytes(unscaled), precision: String(unscaled).replace('-', '').length, scale };
}

/** Undoes what decoding does to the well-known types. */
function spelledOut(type: protobuf.Type, value: Decoded): Decoded {
  const name = /^\.google\.protobuf\.(\w+)$/.exec(type.fullName)?.[1] ?? '';
  const only = (index: number, held = value): DecodedRecord => ({ [type.fieldsArray[index]!.name]: held });
  if (name === 'Any' && isRecord(value) && Object.hasOwn(value, ANY_TYPE)) return packedAny(type, value);
  if (type.fullName === CONFLUENT_DECIMAL && !isRecord(value)) return confluentDecimal(value);
  if (name === 'Timestamp') {
    const [seconds, nanos] = divide(toTemporal(value, 'instant', 9), NANOS_PER_SECOND);
    return { seconds, nanos };
  }
  if (name === 'Duration') {
    const { unscaled } = toDecimal(toText(value).replace(/s$/, ''), 9);
    return { seconds: unscaled / NANOS_PER_SECOND, nanos: unscaled % NANOS_PER_SECOND };
  }
  if (name !== 'Value') return /^Struct$|Value$/.test(name) ? only(0) : value;
  if (value === null) return only(0, 0);
  if (typeof value === 'string' || typeof value === 'boolean') return only(typeof value === 'string' ? 2 : 3);
  return only(Array.isArray(value) ? 5 : isRecord(value) ? 4 : 1);
}

function single({ resolvedType, type }: protobuf.Field, value: Decoded): unknown {
  if (resolvedType instanceof protobuf.Type) return toMessage(resolvedType, value);
  if (!resolvedType) return scalar(type, value);
  if (typeof value === 'number') return scalar('int32', value);
  if (typeof value === 'string' && Object.hasOwn(resolvedType.values, value)) return resolvedType.values[value];
  throw misfit(`one of ${Object.keys(resolvedType.values).join(', ')}`, value);
}

function fieldValue(field: protobuf.Field, value: Decoded): unknown {
  if (field instanceof protobuf.MapField) {
    if (!isRecord(value)) throw misfit('an object', value);
    const entries = Object.entries(value).map(([key, item]) =>
      within(key, () => {
        const numeric = /^-?\d+$/.test(key) ? BigInt(key) : key;
        if (field.keyType === 'string' || (field.keyType === 'bool' && /^(true|false)$/.test(key)))
          return [key, single(field, item)];
        const typed = scalar(field.keyType, numeric);
        return [
          field.keyType.endsWith('64') ? protobuf.util.longToHash(typed as protobuf.Long) : key,
          single(field, item),
        ];
      }),
    );
    return Object.fromEntries(entries as [string, unknown][]);
  }
  if (!field.repeated) return single(field, value);
  if (!Array.isArray(value)) throw misfit('a list', value);
  return value.map((item, index) => within(index, () => single(field, item)));
}

function toMessage(type: protobuf.Type, given: Decoded): Record<string, unknown> {
  const record = spelledOut(type, given);
  if (!isRecord(record)) throw misfit('an object', record);
  const message: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(record)) {
    within(name, () => {
      if (name === UNKNOWN_FIELDS) return void (message.$unknowns = [toBinary(value)]);
      const field = Object.hasOwn(type.fields, name) ? type.fields[name] : undefined;
      if (!field) throw new UnknownField(`is not a field of ${type.name}`);
      if (value === null && field.resolvedType?.fullName !== '.google.protobuf.Value') return;
      const rival = field.partOf?.oneof.find((other) => Object.hasOwn(message, other));
      if (rival !== undefined) throw new Misfit(`cannot be set together with ${rival}`);
      message[name] = fieldValue(field, value);
    });
  }
  const missing = type.fieldsArray.find((field) => field.required && !Object.hasOwn(message, field.name));
  if (missing) throw new Misfit(`lacks the required field ${missing.name}`);
  return message;
}

export function encodeProtobuf(type: protobuf.Type, value: Decoded): Buffer {
  return Buffer.from(type.encode(toMessage(type, value)).finish());
}

/** For a schema that decoding has accepted. */
export function protobufEncoder(spec: ProtobufSpec): (value: Decoded) => Buffer {
  const type = messageTypesOf(loadSchema(spec)).get(spec.messageType.replace(/^\./, ''))!;
  return (value) => encodeProtobuf(type, value);
}
