import type { DecoderSpec, Decoding, DecodingOverride } from '../../../shared/model/schema.ts';

function specOf(chosen: NonNullable<DecodingOverride['value']>): DecoderSpec | undefined {
  return chosen.format === 'bytes' ? undefined : chosen;
}

/** The decoding that every view and every write goes by: the schema's, with each side that the operator chose replaced. */
export function withOverride(declared: Decoding, override: DecodingOverride | null): Decoding {
  const { key, value } = override ?? {};
  return {
    ...declared,
    ...(key && { key: specOf(key), keyUnsupported: undefined, keyGuess: undefined }),
    ...(value && { value: specOf(value), unsupported: undefined }),
  };
}
