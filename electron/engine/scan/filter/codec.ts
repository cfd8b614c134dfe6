import { messageOf } from '../../../../shared/model/errors.ts';
import type { DecoderSpec, Decoding, DecodingOverride } from '../../../../shared/model/schema.ts';
import { compileDecoder } from '../../../codecs/decoding/decoder.ts';
import type { Decoder } from '../../../codecs/decoding/decoder.ts';
import { cached } from './cached.ts';

/** A `Decoding`, with the operator's override applied and its decoders compiled. */
export interface RecordCodec {
  key: Decoder | undefined;
  value: Decoder | undefined;
  inlineKey: boolean;
  /** Why no message can be decoded. */
  fault: string | undefined;
  /**
   * Every decoded string appears in the stored bytes, apart from JSON's escapes. So the bytes can be searched without
   * decoding.
   */
  textual: boolean;
  /** The value's decoder can pass over fields that nobody wants. */
  skipsFields: boolean;
  /** Sides that are declared to be text, and so may well hold JSON. */
  isText: { key: boolean; value: boolean };
}

/** Whether the codec decodes nothing and reports no errors. */
export function isRaw({ key, value, fault }: RecordCodec): boolean {
  return !key && !value && fault === undefined;
}

function isText(spec: DecoderSpec | undefined): boolean {
  return spec?.format === 'primitive' && spec.type === 'string';
}

function dataOf(spec: DecoderSpec | undefined): DecoderSpec | undefined {
  return spec?.format === 'chain' ? spec.data : spec;
}

function skipsFields(spec: DecoderSpec | undefined): boolean {
  const format = spec?.format === 'registry' ? spec.type : spec?.format;
  return format === 'avro' || format === 'protobuf';
}

function isJson(spec: DecoderSpec): boolean {
  return spec.format === 'json' || (spec.format === 'registry' && spec.type === 'json');
}

export function decoderSpecOf(
  declared: DecoderSpec | undefined,
  chosen: DecodingOverride['value'],
): DecoderSpec | undefined {
  if (!chosen) return declared;
  return chosen.format === 'bytes' ? undefined : chosen;
}

const compile = cached(async ([decoding, override]: [Decoding, DecodingOverride | null]): Promise<RecordCodec> => {
  const key = decoderSpecOf(decoding.key, override?.key);
  const value = decoderSpecOf(decoding.value, override?.value);
  const codec: RecordCodec = {
    key: undefined,
    value: undefined,
    inlineKey: decoding.inlineKey === true && (key !== undefined || value !== undefined),
    fault: override?.value ? undefined : decoding.unsupported,
    textual: [key, value].every((spec) => !spec || isJson(spec) || isText(spec)),
    skipsFields: skipsFields(dataOf(value)),
    isText: { key: isText(dataOf(key)), value: isText(dataOf(value)) },
  };
  try {
    return { ...codec, key: key && (await compileDecoder(key)), value: value && (await compileDecoder(value)) };
  } catch (error) {
    return { ...codec, fault: messageOf(error) };
  }
});

export function codecFor(decoding: Decoding, override: DecodingOverride | null): Promise<RecordCodec> {
  return compile([decoding, override]);
}
