import { expect, test } from 'vitest';
import { WireWriter } from './bytes.ts';
import { int16, int32, string } from './types.ts';

const dialect = { version: 0, flexible: false };

test.each<[string, (output: WireWriter) => void]>([
  ['the number 2,147,483,648', (output) => int32.write(output, 2 ** 31, dialect)],
  ['the number 32,768', (output) => int16.write(output, 2 ** 15, dialect)],
  ['a length of 40,000', (output) => string.write(output, 'x'.repeat(40_000), dialect)],
])('%s is refused where its field is too small', (what, write) => {
  expect(() => write(new WireWriter())).toThrow(`cannot carry ${what} here`);
});
