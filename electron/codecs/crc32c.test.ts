import { expect, test } from 'vitest';
import { crc32c } from './crc32c.ts';

test('the standard check value is met, also after a much larger input', () => {
  crc32c(Buffer.alloc(8 << 20));
  expect(crc32c(Buffer.from('123456789'))).toBe(0xe3069283);
});
