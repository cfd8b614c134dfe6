import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import type { DecoderSpec, Decoding } from '../../../shared/model/schema.ts';
import { compileDecoder, parseExactJson, splitKeyValue, toExactJson } from '../decoding/decoder.ts';
import type { Decoded } from '../decoding/decoder.ts';
import { registryFrame } from '../decoding/registry.ts';
import { parseAvroSchema } from './avro-schema.ts';
import type { AvroType } from './avro-schema.ts';
import { compileEncoder } from './encoder.ts';
import { checkJsonShape } from './json-shape.ts';
import type { JsonValidator } from './json-schema.ts';
import { Misfit, signedBytes } from './scalars.ts';

/** Both directions of one schema version. What is encoded is given as JSON text. */
export interface MessageCodec {
  /** Why nothing can be encoded or checked. */
  unsupported: string | undefined;
  /** Why `check` does not hold a message against all of its schema. */
  unchecked: string | undefined;
  keyIsInline: boolean;
  encodeKey(json: string): { key: Buffer | null; binaryKey: boolean };
  /** `keyJson` is used only where the key is stored inside the value. */
  encodeValue(json: string, keyJson: string | undefined): Buffer | null;
  /** Throws if the bytes do not fit. Gives the value as JSON, where the schema says how to read it. */
  check(key: Buffer | null, value: Buffer | null): string | undefined;
  /** One side as a read would show it. Undefined where it has no schema, or does not decode. */
  show(side: 'key' | 'value', message: Record<'key' | 'value', Buffer | null>): string | undefined;
}

interface Side {
  encode(json: string): Buffer | null;
  decode(bytes: Buffer | null): Decoded | undefined;
  /** Also holds JSON against its schema. */
  check(bytes: Buffer | null): Decoded | undefined;
  unchecked: string | undefined;
}

const JSON_SPACE = /("[^"\\]*(?:\\.[^"\\]*)*")|\s+/g;

export function explaining<T>(side: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof Misfit)) throw error;
    const path = error.path.map((step) => (/^\d+$/.test(String(step)) ? `[${step}]` : `.${step}`)).join('');
    throw new WeirError('SCHEMA_MISMATCH', `${side}${path} ${error.message}.`, { cause: error });
  }
}

/** JSON Schema and free-form definitions are not Avro. */
function shapeOf(definition: string): AvroType | undefined {
  try {
    const type = parseAvroSchema(definition);
    return type.fields ? type : undefined;
  } catch {
    // The parser's refusal is the answer: this definition is not Avro.
    return undefined;
  }
}

/**
 * For JSON, whose schema plays no part in reading it: that of a registry, or a `definition` in Avro's terms or JSON
 * Schema's. Under any other, JSON only has to parse. Throws for a JSON Schema that cannot be used.
 */
export async function compileValidator(
  spec: DecoderSpec | undefined,
  definition = '',
): Promise<JsonValidator | undefined> {
  const shape = spec?.format === 'json' ? shapeOf(definition) : undefined;
  if (shape) return (value) => checkJsonShape(shape, value);
  const isRegistered = spec?.format === 'registry' && spec.type === 'json' && spec.schema !== '';
  if (!isRegistered && !(spec?.format === 'json' && /"\$schema"|"properties"/.test(definition))) return undefined;
  const { compileJsonSchema } = await import('./json-schema.ts');
  return isRegistered ? compileJsonSchema(spec.schema, spec.references) : compileJsonSchema(definition, []);
}

/** For JSON that is stored as its own text: what frames or compresses that text. */
async function wrapperOfJson(spec: DecoderSpec | undefined): Promise<((text: Buffer) => Buffer) | undefined> {
  if (spec?.format === 'json') return (text) => text;
  if (spec?.format === 'chain' && spec.data.format === 'json') {
    const { wrap } = await import('./chain.ts');
    return (text) => wrap(spec, text);
  }
  if (spec?.format !== 'registry' || spec.type !== 'json') return undefined;
  const frame = registryFrame(spec);
  return (text) => Buffer.concat([frame, text]);
}

async function compileSide(name: string, spec: DecoderSpec | undefined, definition?: string): Promise<Side> {
  const decoder = spec && (await compileDecoder(spec));
  const encoder = await compileEncoder(spec ?? { format: 'json' });
  const wrapJson = await wrapperOfJson(spec);
  let unchecked: string | undefined;
  const validate = await compileValidator(spec, definition).catch((error: unknown) => {
    unchecked = `The JSON Schema of its ${name} cannot be used: ${messageOf(error)}`;
    return undefined;
  });
  const decode: Side['decode'] = (bytes) => (bytes ? decoder?.decode(bytes) : undefined);
  return {
    unchecked,
    decode,
    encode(json) {
      const value = parseExactJson(json);
      if (value === null) return null;
      // JSON that is stored as JSON keeps its spelling, such as 12.30.
      if (wrapJson) return wrapJson(Buffer.from(json.replace(JSON_SPACE, '$1')));
      return !spec && typeof value === 'string' ? Buffer.from(value) : explaining(name, () => encoder(value));
    },
    check(bytes) {
      const value = decode(bytes);
      if (validate && value !== undefined) explaining(name, () => validate(value));
      return value;
    },
  };
}

function withLength(bytes: Buffer | null): Buffer[] {
  return [signedBytes(BigInt(bytes?.length ?? -1), 4), bytes ?? Buffer.alloc(0)];
}

/** Says which message of a registry's .proto file each side is, unless a header does. */
export function withMessageTypes(
  decoding: Decoding,
  types: Partial<Record<'key' | 'value', string | undefined>>,
): Decoding {
  const typed = (side: 'key' | 'value', spec = decoding[side]): DecoderSpec | undefined =>
    spec?.format === 'registry' && spec.type === 'protobuf' ? { ...spec, message: spec.message ?? types[side] } : spec;
  return { ...decoding, key: typed('key'), value: typed('value') };
}

/** `definition` describes the value where the decoding only says that it is JSON. */
export async function compileMessageCodec(decoding: Decoding, definition?: string): Promise<MessageCodec> {
  const sides = {
    key: await compileSide('key', decoding.key),
    value: await compileSide('value', decoding.value, definition),
  };
  const { key, value } = sides;
  const { unsupported, keyUnsupported, keyGuess, inlineKey = false } = decoding;
  const split = (message: Record<'key' | 'value', Buffer | null>): typeof message => {
    if (!inlineKey) return message;
    return message.value ? splitKeyValue(message.value) : { key: null, value: null };
  };
  return {
    unsupported,
    unchecked: unsupported ?? keyUnsupported ?? value.unchecked ?? key.unchecked,
    keyIsInline: inlineKey,
    encodeKey(json) {
      if (keyUnsupported !== undefined) throw new WeirError('UNSUPPORTED', `${keyUnsupported} Give the key as bytes.`);
      const bytes = key.encode(json);
      key.check(bytes);
      return { key: bytes, binaryKey: decoding.key !== undefined };
    },
    encodeValue(json, keyJson = 'null') {
      if (unsupported !== undefined) throw new WeirError('UNSUPPORTED', `${unsupported} Give the value as bytes.`);
      if (!inlineKey) return value.encode(json);
      return Buffer.concat([...withLength(key.encode(keyJson)), ...withLength(value.encode(json))]);
    },
    check(keyBytes, valueBytes) {
      // An empty value deletes its key, under any schema.
      if (valueBytes?.length === 0) return undefined;
      const parts = split({ key: keyBytes, value: valueBytes });
      if (!keyGuess) key.check(parts.key);
      const decoded = value.check(parts.value);
      return decoded === undefined ? undefined : toExactJson(decoded);
    },
    show(side, message) {
      try {
        const decoded = sides[side].decode(split(message)[side]);
        return decoded === undefined ? undefined : toExactJson(decoded);
      } catch {
        // It would be shown as bytes.
        return undefined;
      }
    },
  };
}
