import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { TextIndex } from './text-index.ts';

test('the index finds the first row of each text, and no row for any other', async () => {
  const text = fc.string({ maxLength: 2 });
  await fc.assert(
    fc.property(fc.array(fc.option(text), { size: 'medium' }), text, (texts, other) => {
      const index = new TextIndex(texts.length, (row) => texts[row]);
      for (const sought of [...texts.filter((each) => each !== null), other]) {
        expect(index.rowOf(sought) ?? -1).toBe(texts.indexOf(sought));
      }
    }),
    { seed: 16 },
  );
});
