import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { NumberColumn, RepeatingColumn, rowMaker, TextColumn } from './columns.ts';

const values = fc.record({
  shared: fc.constantFrom('a', 'b', undefined, null),
  number: fc.option(fc.double({ noNaN: true })),
  bytes: fc.option(fc.uint8Array({ maxLength: 40 }).map((bytes) => Buffer.from(bytes).toString('latin1'))),
  text: fc.option(fc.oneof(fc.string({ unit: 'grapheme' }), fc.constant('long'.repeat(3000)))),
});
const fields = ['shared', 'number', 'bytes', 'text'] as const;

test('rows in columns read and change as plain objects do, across pages', async () => {
  const runs = fc.array(fc.tuple(values, fc.constantFrom(1, 1, 2, 4095)), { minLength: 1, maxLength: 4 });
  const changes = fc.array(fc.tuple(fc.oneof(fc.nat(3), fc.nat()), values), { maxLength: 20 });
  await fc.assert(
    fc.property(runs, changes, (someRuns, someChanges) => {
      const makeRow = rowMaker({
        shared: new RepeatingColumn(),
        number: new NumberColumn(),
        bytes: new TextColumn('latin1'),
        text: new TextColumn('utf8'),
      });
      const plain = someRuns.flatMap(([row, count]) => {
        const text = count > 2 ? row.text && 'short' : row.text;
        return Array.from({ length: count }, () => ({ ...row, text }));
      });
      const stored = plain.map((row) => makeRow(row));
      for (const [at, row] of someChanges)
        for (const rows of [plain, stored]) Object.assign(rows[at % rows.length], row);
      const differs = (row, index) => fields.some((field) => !Object.is(row[field], stored[index][field]));
      expect(plain.filter(differs)).toEqual([]);
    }),
    { seed: 16, numRuns: 60 },
  );
});
