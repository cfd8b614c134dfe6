import { describe, expect, test } from 'vitest';
import type { PrimitiveType } from '../../../shared/model/schema.ts';
import { compileDecoder, splitKeyValue } from './decoder.ts';

const hex = (text: string) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const decode = async (type: PrimitiveType, bytes: string) =>
  (await compileDecoder({ format: 'primitive', type })).decode(hex(bytes));

describe('a primitive', () => {
  test('of the wrong size is refused', async () => {
    await expect(decode('int32', '000001')).rejects.toThrow('is 3, not 4');
    await expect(decode('int32', '0000000100')).rejects.toThrow('is 5, not 4');
    await expect(decode('string', 'fffe')).rejects.toThrow('not UTF-8');
  });

  test('that no calendar holds stays a number', async () => {
    expect(await decode('timestamp', '7fffffffffffffff')).toBe(2n ** 63n - 1n);
    expect(await decode('local-time', 'ffffffffffffffff')).toBe(-1);
  });
});

describe('an inline key and value', () => {
  test('keep null apart from empty', () => {
    expect(splitKeyValue(hex('ffffffff 00000000'))).toEqual({ key: null, value: hex('') });
    expect(splitKeyValue(hex('00000001 6b ffffffff'))).toEqual({ key: hex('6b'), value: null });
  });

  test.each(['', '00000001 6b', '7fffffff 00', 'fffffffe 00000000', '00000000 00000000 00'])('refuse %j', (bytes) => {
    expect(() => splitKeyValue(hex(bytes))).toThrow('Not valid KeyValue');
  });
});
