import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import type { DecoderSpec } from '../../../shared/model/schema.ts';
import { decodeJson, parseExactJson, splitKeyValue } from '../decoding/decoder.ts';
import { compileMessageCodec } from '../encoding/message-codec.ts';
import { spliceJson } from './json-splice.ts';
import type { Path } from './json-splice.ts';

const STEP = /\.([A-Za-z_]\w*)|\[(\d{1,9}|"(?:[^"\\]|\\.)*")\]/g;

export interface FieldAssignment {
  /** As the operator wrote it. */
  name: string;
  path: Path;
  json: string;
}

/** Changes stored values. Both throw where the result would not fit the schema. */
export interface Editor {
  set(value: Buffer | null, assignment: FieldAssignment): Buffer | null;
  /** `text` is the value itself, or under a binary schema its decoded JSON. */
  replace(value: Buffer | null, text: string): Buffer | null;
}

export function parseAssignment(name: string, json: string): FieldAssignment {
  let path: Path;
  try {
    if (name.replace(STEP, '') !== 'value' || !name.startsWith('value')) throw new Error('it is not a plain path');
    path = Array.from(name.matchAll(STEP), ([, field, index]) => field ?? (JSON.parse(index!) as string | number));
  } catch (cause) {
    const hint = 'Write it as in value.address.zip, value.items[0] or value["odd name"].';
    throw new WeirError('INVALID_INPUT', `${name} is not a field of the value.`, { hint, cause });
  }
  try {
    parseExactJson(json);
  } catch (cause) {
    const hint = 'Text needs its quotes, as in "paid".';
    throw new WeirError('INVALID_INPUT', `The new value of ${name} is not JSON. ${messageOf(cause)}`, { hint, cause });
  }
  return { name, path, json: json.trim() };
}

function assign(json: string | undefined, { name, path, json: value }: FieldAssignment): string {
  const changed = json === undefined ? undefined : spliceJson(json, path, value);
  if (changed === undefined) throw new WeirError('INVALID_INPUT', `Its value has no place for ${name}.`);
  return changed;
}

function textEditor(mustBeJson: boolean): Editor {
  return {
    set(value, assignment) {
      if (value) decodeJson(value);
      return Buffer.from(assign(value?.toString(), assignment));
    },
    replace(_, text) {
      if (mustBeJson) parseExactJson(text);
      return Buffer.from(text);
    },
  };
}

async function binaryEditor(spec: DecoderSpec): Promise<Editor> {
  const codec = await compileMessageCodec({ value: spec });
  return {
    set: (value, assignment) => codec.encodeValue(assign(codec.check(null, value), assignment), undefined),
    replace: (_, text) => codec.encodeValue(text, undefined),
  };
}

/** The key's bytes stay as they are. */
function besideKey(stored: Buffer | null, change: (value: Buffer | null) => Buffer | null): Buffer {
  if (!stored) throw new WeirError('INVALID_INPUT', 'It has no value to change.');
  const { value } = splitKeyValue(stored);
  const changed = change(value);
  const length = Buffer.alloc(4);
  length.writeInt32BE(changed?.length ?? -1);
  return Buffer.concat([stored.subarray(0, -(4 + (value?.length ?? 0))), length, changed ?? Buffer.alloc(0)]);
}

/** JSON keeps its spacing and its digits. Any other format is decoded, changed and encoded again. */
export async function compileEditor(spec: DecoderSpec | undefined, inlineKey: boolean): Promise<Editor> {
  const isText = !spec || spec.format === 'json' || (spec.format === 'primitive' && spec.type === 'string');
  const editor = isText ? textEditor(spec?.format === 'json') : await binaryEditor(spec);
  if (!inlineKey) return editor;
  return {
    set: (stored, assignment) => besideKey(stored, (value) => editor.set(value, assignment)),
    replace: (stored, text) => besideKey(stored, (value) => editor.replace(value, text)),
  };
}
