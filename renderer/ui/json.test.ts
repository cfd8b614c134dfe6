import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { layOutJson } from './json.ts';

const pretty = (json: string) =>
  layOutJson(json)
    .map(({ text }) => text)
    .join('');

test('digits, escapes and repeated names are kept as they were stored', () => {
  expect(pretty('{ "id":9007199254740993 ,"n":1.0,"n":-0e+0,"s":"\\u0041\\" ,{","e":[ ]}')).toBe(
    '{\n  "id": 9007199254740993,\n  "n": 1.0,\n  "n": -0e+0,\n  "s": "\\u0041\\" ,{",\n  "e": []\n}',
  );
});

test('any JSON is laid out as the platform would indent it', async () => {
  await fc.assert(
    fc.property(
      fc.jsonValue({ maxDepth: 6 }),
      (value) => pretty(JSON.stringify(value)) === JSON.stringify(value, null, 2),
    ),
    { seed: 1 },
  );
});

test('text that was cut anywhere loses nothing but white space', () => {
  const json = '{"a":[1,true,{"b":"c\\"d"}],"e":{}}';
  for (let cut = 0; cut <= json.length; cut++)
    expect(pretty(json.slice(0, cut)).replace(/\s/g, '')).toBe(json.slice(0, cut));
});

test('JSON nested 10,000 deep does not grow with the square of its depth', () => {
  expect(pretty('['.repeat(10_000) + ']'.repeat(10_000)).length).toBeLessThan(1_100_000);
});
