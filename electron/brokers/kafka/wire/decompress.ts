import { WeirError } from '../../../../shared/model/errors.ts';
import { expand } from '../../../codecs/compression-unsized.ts';

const CODECS = ['gzip', 'snappy', 'lz4', 'zstd'] as const;
export const CODEC_NAMES = ['none', ...CODECS];

/** The result may be overwritten by the next call, so copy what must last. */
export function decompress(codec: number, bytes: Buffer, limit: number): Buffer {
  if (codec === 0) return bytes;
  const name = CODECS[codec - 1];
  if (name) return expand(name, bytes, limit, 'batch');
  throw new WeirError('CORRUPT_DATA', `The codec ${codec} data is damaged: no codec has that number`);
}
