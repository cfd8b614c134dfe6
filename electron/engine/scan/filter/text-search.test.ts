import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Needle } from './text-search.ts';

const unit = fc.constantFrom(
  'a',
  'A',
  'k',
  '\u212a',
  'é',
  'É',
  'ſ',
  'S',
  '"',
  '\\',
  '/',
  '\n',
  'u',
  '0',
  '😀',
  '\ufffd',
  '.',
);
const text = (maxLength: number) => fc.array(unit, { minLength: 1, maxLength }).map((units) => units.join(''));
const escaped = (character: string) =>
  character.replace(/[^]/g, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, '0')}`);

test('text is found in JSON however it was escaped, and the block around it is never ruled out', async () => {
  const noise = fc.uint8Array({ maxLength: 4 });
  const property = fc.property(
    text(8),
    text(2),
    fc.boolean(),
    fc.nat(255),
    noise,
    (content, wanted, ignoreCase, mask, bytes) => {
      const spelt = Array.from(content, (one, index) =>
        (mask >> index) & 1 ? escaped(one) : JSON.stringify(one).slice(1, -1),
      );
      const json = `"${spelt.join('')}"`;
      const pattern = new RegExp(RegExp.escape(wanted), ignoreCase ? 'i' : '');
      const needle = new Needle(wanted, ignoreCase);
      const expected = pattern.test(json) || pattern.test(`"${content}"`);
      expect(needle.isIn(Buffer.from(json))).toBe(expected);
      if (expected) expect(needle.mayBeIn(Buffer.concat([bytes, Buffer.from(json), bytes]))).toBe(true);
    },
  );
  await fc.assert(property, { seed: 6, numRuns: 5000 });
});

test('plain bytes without the text are ruled out', () => {
  expect(new Needle('needle', true).mayBeIn(Buffer.from('{"status":"say \\"hay\\""}'))).toBe(false);
});
