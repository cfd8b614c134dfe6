import { messageOf } from '../../../../shared/model/errors.ts';
import type { DecoderSpec, Decoding } from '../../../../shared/model/schema.ts';
import type { Batch } from '../../../brokers/block.ts';
import { compileDecoder } from '../../../codecs/decoding/decoder.ts';
import type { Decoder } from '../../../codecs/decoding/decoder.ts';
import { withOverride } from '../../../codecs/decoding/override.ts';
import type { FilterTask, Run } from '../task.ts';
import { cached } from './cached.ts';

/** A `Decoding`, with the operator's override applied and its decoders compiled. */
export interface RecordCodec {
  key: Decoder | undefined;
  value: Decoder | undefined;
  inlineKey: boolean;
  /** Why no value can be decoded, and why no key. */
  fault: string | undefined;
  keyFault: string | undefined;
  /** A key that does not decode only looked as if it had a schema. */
  keyIsGuessed: boolean;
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
export function isRaw({ key, value, fault, keyFault }: RecordCodec): boolean {
  return !key && !value && fault === undefined && keyFault === undefined;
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

/** A number of 64 bits between 2^24 and 2^32 begins like the frame of one of a registry's first schemas. */
function exceptForLongs(decoder: Decoder): Decoder {
  return {
    ...decoder,
    decode(bytes) {
      if (bytes.length === 8) throw new Error('It may be a number.');
      return decoder.decode(bytes);
    },
  };
}

async function compileSide(
  spec: DecoderSpec | undefined,
  unsupported: string | undefined,
): Promise<[Decoder | undefined, fault: string | undefined]> {
  try {
    return [spec && (await compileDecoder(spec)), unsupported];
  } catch (error) {
    return [undefined, messageOf(error)];
  }
}

export const codecFor = cached(async (decoding: Decoding): Promise<RecordCodec> => {
  const { key: keySpec, value: valueSpec, keyGuess } = decoding;
  const [key, keyFault] = await compileSide(keySpec, decoding.keyUnsupported);
  const [value, fault] = await compileSide(valueSpec, decoding.unsupported);
  return {
    key: key && keyGuess === 'doubtful' ? exceptForLongs(key) : key,
    value,
    inlineKey: decoding.inlineKey === true && (keySpec !== undefined || valueSpec !== undefined),
    fault,
    keyFault: keyGuess === 'doubtful' ? undefined : keyFault,
    keyIsGuessed: keyGuess !== undefined,
    textual: fault === undefined && [keySpec, valueSpec].every((spec) => !spec || isJson(spec) || isText(spec)),
    skipsFields: skipsFields(dataOf(valueSpec)),
    isText: { key: isText(dataOf(keySpec)), value: isText(dataOf(valueSpec)) },
  };
});

/** The codecs of one block, by schema version. Every hit shape gets its codecs here. */
export class BlockCodecs {
  readonly #task: FilterTask;
  readonly #codecs: Map<string | undefined, RecordCodec>;
  readonly #met = new Set<string>();
  #isIncomplete = false;

  private constructor(task: FilterTask, codecs: Map<string | undefined, RecordCodec>) {
    this.#task = task;
    this.#codecs = codecs;
  }

  static async of(task: FilterTask): Promise<BlockCodecs> {
    const codecs = new Map<string | undefined, RecordCodec>();
    for (const version of [undefined, ...Object.keys(task.decodings)]) {
      codecs.set(version, await codecFor(decodingIn(task, version)));
    }
    return new BlockCodecs(task, codecs);
  }

  /** Undefined once the block has shown a version that the task lacks. It is then filtered again, so work on it is wasted. */
  for({ schemaVersion }: Pick<Batch, 'schemaVersion'>): RecordCodec | undefined {
    const codec = this.#codecs.get(schemaVersion);
    if (this.#task.block.hidesSchemas && schemaVersion !== undefined) {
      this.#met.add(schemaVersion);
      this.#isIncomplete ||= !codec;
    }
    return this.#isIncomplete ? undefined : (codec ?? this.#codecs.get(undefined));
  }

  /** For the block's run. */
  get found(): Pick<Run, 'schemaVersions'> {
    return this.#met.size > 0 ? { schemaVersions: [...this.#met] } : {};
  }
}

export function decodingIn({ decodings, override }: FilterTask, version: string | undefined): Decoding {
  return withOverride((version === undefined ? undefined : decodings[version]) ?? {}, override);
}
