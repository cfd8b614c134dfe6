import { WeirError } from '../../../shared/model/errors.ts';
import type { DecoderSpec, Decoding } from '../../../shared/model/schema.ts';
import { compileDecoder, parseExactJson, splitKeyValue, toExactJson } from '../decoding/decoder.ts';
import type { Decoded } from '../decoding/decoder.ts';
import { parseAvroSchema } from './avro-schema.ts';
import type { AvroType } from './avro-schema.ts';
import { compileEncoder } from './encoder.ts';
import { checkJsonShape } from './json-shape.ts';
import { Misfit, signedBytes } from './scalars.ts';

/** Both directions of one schema version. What is encoded is given as JSON text. */
export interface MessageCodec {
  /** Why nothing can be encoded or checked. */
  unsupported: string | undefined;
  keyIsInline: boolean;
  encodeKey(json: string): { key: Buffer | null; binaryKey: boolean };
  /** `keyJson` is used only where the key is stored inside the value. */
  encodeValue(json: string, keyJson: string | undefined): Buffer | null;
  /** Throws if the bytes do not fit. Gives the value as JSON, where the schema says how to read it. */
  check(key: Buffer | null, value: Buffer | null): string | undefined;
}

interface Side {
  encode(json: string): Buffer | null;
  decode(bytes: Buffer | null): Decoded | undefined;
}

export function explaining<T>(side: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof Misfit)) throw error;
    const path = error.path.map((step) => (/^\d+$/.test(String(step)) ? `[${step}]` : `.${step}`)).join('');
    throw new WeirError('SCHEMA_MISMATCH', `${side}${path} ${error.message}.`, { cause: error });
  }
}

/** JSON Schema and free-form definitions are not Avro, and JSON under them only has to parse. */
function shapeOf(definition: string | undefined): AvroType | undefined {
  try {
    const type = parseAvroSchema(definition ?? '');
    return type.fields ? type : undefined;
  } catch {
    // The parser's refusal is the answer: this definition is not Avro.
    return undefined;
  }
}

async function compileSide(name: string, spec: DecoderSpec | undefined, definition?: string): Promise<Side> {
  const decoder = spec && (await compileDecoder(spec));
  const encoder = await compileEncoder(spec ?? { format: 'json' });
  const shape = spec?.format === 'json' ? shapeOf(definition) : undefined;
  return {
    encode(json) {
      const value = parseExactJson(json);
      if (value === null) return null;
      return !spec && typeof value === 'string' ? Buffer.from(value) : explaining(name, () => encoder(value));
    },
    decode(bytes) {
      const value = bytes ? decoder?.decode(bytes) : undefined;
      if (shape && value !== undefined) explaining(name, () => checkJsonShape(shape, value));
      return value;
    },
  };
}

function withLength(bytes: Buffer | null): Buffer[] {
  return [signedBytes(BigInt(bytes?.length ?? -1), 4), bytes ?? Buffer.alloc(0)];
}

/** `definition` describes the value where the decoding only says that it is JSON. */
export async function compileMessageCodec(decoding: Decoding, definition?: string): Promise<MessageCodec> {
  const key = await compileSide('key', decoding.key);
  const value = await compileSide('value', decoding.value, definition);
  const { unsupported, inlineKey = false } = decoding;
  return {
    unsupported,
    keyIsInline: inlineKey,
    encodeKey: (json) => ({ key: key.encode(json), binaryKey: decoding.key !== undefined }),
    encodeValue(json, keyJson = 'null') {
      if (unsupported !== undefined) throw new WeirError('UNSUPPORTED', `${unsupported} Give the value as bytes.`);
      if (!inlineKey) return value.encode(json);
      return Buffer.concat([...withLength(key.encode(keyJson)), ...withLength(value.encode(json))]);
    },
    check(keyBytes, valueBytes) {
      // An empty value deletes its key, under any schema.
      if (valueBytes?.length === 0) return undefined;
      const sides =
        inlineKey && valueBytes ? splitKeyValue(valueBytes) : { key: inlineKey ? null : keyBytes, value: valueBytes };
      key.decode(sides.key);
      const decoded = value.decode(sides.value);
      return decoded === undefined ? undefined : toExactJson(decoded);
    },
  };
}
