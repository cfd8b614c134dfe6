import { readFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { exampleFilter } from '../../shared/model/filter-example.ts';
import { parseExactJson } from '../codecs/decoding/decoder.ts';
import { compileFilter } from '../codecs/filter/filter.ts';
import type { RecordView } from '../codecs/filter/filter.ts';
import { shopEvents } from './shop-events.ts';

const events = shopEvents().take(500).toArray();

async function countMatches(where: string, values: (string | null | undefined)[]): Promise<number> {
  const filter = await compileFilter(where);
  return values.filter((value) => value && filter.test({ value: parseExactJson(value) } as RecordView)).length;
}

test.each(['README.md', 'docs/reference/commands.md'])("the filters in %s match the demo's orders", async (page) => {
  const text = await readFile(new URL(`../../${page}`, import.meta.url), 'utf8');
  const filters = [...text.matchAll(/(?<=--where ')[^']+|(?<=this is true, as in: )[^|]+/g)].map(([where]) => where);
  expect(filters).not.toEqual([]);
  const orders = events.map(({ order }) => order.value);
  for (const where of filters) expect(await countMatches(where, orders), where).toBeGreaterThan(0);
});

test.each(['order', 'shipment', 'stock'] as const)("the filter's placeholder matches a demo's %s", async (kind) => {
  const values = events.map((event) => event[kind]?.value);
  const sample = JSON.parse(values.find(Boolean)!) as object;
  const fields = Object.entries(sample).map(([name, value]) => ({ path: `value.${name}`, type: typeof value }));
  expect(exampleFilter(fields)).toMatch(/^value\.\w+ > 0 && value\.\w+ != ""$/);
  expect(await countMatches(exampleFilter(fields), values)).toBeGreaterThan(0);
});
