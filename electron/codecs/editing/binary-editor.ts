import { WeirError } from '../../../shared/model/errors.ts';
import type { DecoderSpec, FrameType } from '../../../shared/model/schema.ts';
import { compileDecoder, isRecord, parseExactJson, toExactJson } from '../decoding/decoder.ts';
import type { Decoded, Decoder } from '../decoding/decoder.ts';
import type { ProtobufSpec } from '../decoding/protobuf-schema.ts';
import { avroReferencesOf, frameSizeOf, isPlainBytes } from '../decoding/registry.ts';
import { parseAvroSchema } from '../encoding/avro-schema.ts';
import { compileEncoder } from '../encoding/encoder.ts';
import type { Encoder } from '../encoding/encoder.ts';
import { explaining } from '../encoding/message-codec.ts';
import { spliceAvro } from './avro-splice.ts';
import { memberOf } from './field-path.ts';
import type { FieldPath, Path } from './field-path.ts';
import { readJson, removeFromJson, spliceJson } from './json-splice.ts';
import { noPlaceFor } from './text-editor.ts';
import type { Editor } from './text-editor.ts';

/** Gives `stored` with one change. `whole` is the JSON of the value after it, and `json` that of the field, if it stays. */
type Splice = (stored: Buffer, change: { path: Path; json: string | undefined; whole: string }) => Buffer;

function avroSplice(schema: string, references: string[], prefixBytes: number): Splice {
  const type = parseAvroSchema(schema, references);
  return (stored, { path, json }) => {
    const value = json === undefined ? undefined : parseExactJson(json);
    const data = spliceAvro(type, stored.subarray(prefixBytes), path, value);
    return Buffer.concat([stored.subarray(0, prefixBytes), data]);
  };
}

/** `frameOf` gives a value's message type, and how many bytes come before the message. */
async function protobufSplice(
  files: Pick<ProtobufSpec, 'descriptorSet' | 'sources'>,
  frameOf: (stored: Buffer) => [messageType: string, prefixBytes: number],
): Promise<Splice> {
  const [{ loadSchema, messageTypesOf }, { encodeProtobuf }, { spliceProtobuf }] = await Promise.all([
    import('../decoding/protobuf-schema.ts'),
    import('../encoding/protobuf.ts'),
    import('./protobuf-splice.ts'),
  ]);
  const types = messageTypesOf(loadSchema(files));
  return (stored, { path, whole }) => {
    const [messageType, prefixBytes] = frameOf(stored);
    const type = types.get(messageType.replace(/^\./, ''))!;
    const data = spliceProtobuf(type, stored.subarray(prefixBytes), encodeProtobuf(type, parseExactJson(whole)), path);
    return Buffer.concat([stored.subarray(0, prefixBytes), data]);
  };
}

async function compileSplice(spec: DecoderSpec): Promise<Splice | undefined> {
  if (spec.format === 'avro') return avroSplice(spec.schema, [], 0);
  if (spec.format === 'protobuf') return protobufSplice(spec, () => [spec.messageType, 0]);
  if (spec.format === 'msgpack' || spec.format === 'cbor') {
    const splice = (await import('./item-splice.ts')).itemSplice(spec.format);
    return (stored, { path, json }) => splice(stored, path, json === undefined ? undefined : parseExactJson(json));
  }
  if (spec.format !== 'registry' || isPlainBytes(spec)) return undefined;
  const frameSize = frameSizeOf(spec);
  if (spec.type === 'avro') return avroSplice(spec.schema, avroReferencesOf(spec), frameSize);
  const { files, naming } = (await import('../decoding/protobuf-registered.ts')).registeredProtobuf(spec);
  return protobufSplice(files, (stored) => {
    const [messageType, size] = naming.read(stored.subarray(frameSize));
    return [messageType, frameSize + size];
  });
}

function stepsOf(value: Decoded): Path | undefined {
  return Array.isArray(value) ? [...value.keys()] : isRecord(value) ? Object.keys(value).sort() : undefined;
}

/** The smallest parts in which two values differ, each with its new JSON. */
function differences(before: Decoded, after: Decoded, path: Path): [Path, string][] {
  const json = toExactJson(after);
  if (toExactJson(before) === json) return [];
  const steps = stepsOf(before);
  if (!steps?.length || JSON.stringify(steps) !== JSON.stringify(stepsOf(after))) return [[path, json]];
  return steps.flatMap((step) => differences(memberOf(before, step)!, memberOf(after, step)!, [...path, step]));
}

export async function binaryEditor(spec: DecoderSpec): Promise<Editor> {
  return editorThrough(await compileDecoder(spec), await compileEncoder(spec), await compileSplice(spec));
}

/** For what follows a frame: the bytes that name a message type, and then that message. */
export async function framedProtobufEditor(frame: FrameType, spec: ProtobufSpec): Promise<Editor> {
  const { framedProtobufDecoder, messageNaming } = await import('../decoding/protobuf-framed.ts');
  const { prefix, read } = messageNaming(frame, spec);
  const encode = await compileEncoder(spec);
  const encoder: Encoder = (value) => Buffer.concat([prefix, encode(value)]);
  return editorThrough(framedProtobufDecoder(frame, spec), encoder, await protobufSplice(spec, read));
}

/** Edits a value through the JSON that it decodes to. */
function editorThrough(decoder: Decoder, encoder: Encoder, splice: Splice | undefined): Editor {
  function encode(json: string): Buffer | null {
    const value = parseExactJson(json);
    return value === null ? null : explaining('value', () => encoder(value));
  }

  function jsonOf(stored: Buffer | null): string {
    if (!stored) throw new WeirError('INVALID_INPUT', 'It has no value to change.');
    return toExactJson(decoder.decode(stored));
  }

  function change(stored: Buffer | null, field: FieldPath, json: string | undefined): Buffer | null {
    const { path } = field;
    const whole = json === undefined ? removeFromJson(jsonOf(stored), path) : spliceJson(jsonOf(stored), path, json);
    if (whole === undefined) throw noPlaceFor(field);
    return splice && whole !== 'null'
      ? explaining('value', () => splice(stored!, { path, json, whole }))
      : encode(whole);
  }

  return {
    read: (stored, { path }) => readJson(jsonOf(stored), path),
    set: change,
    remove: (stored, field) => change(stored, field, undefined),
    replace(stored, text) {
      const after = parseExactJson(text);
      let before: Decoded;
      try {
        before = parseExactJson(jsonOf(stored));
      } catch {
        // A value that does not decode is what an edit is for, and it has no bytes worth keeping.
        return encode(text);
      }
      if (!splice || after === null) return encode(text);
      return differences(before, after, []).reduce(
        (bytes, [path, json]) => explaining('value', () => splice(bytes, { path, json, whole: text })),
        stored!,
      );
    },
  };
}
