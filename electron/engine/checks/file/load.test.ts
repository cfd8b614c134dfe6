import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import manifest from '../../../../package.json' with { type: 'json' };
import published from '../../../../schemas/checks.schema.json' with { type: 'json' };
import { checkFileJsonSchema, checkSchema } from '../../../../shared/model/check-file.ts';
import { loadCheckFile, parseCheckFile } from './load.ts';

const SAMPLE = `checks:
  - check: backlog
    topic: orders
    max: 10
  - check: head
    topic: orders
    key: café
    expect: value.id == 9007199254740993
`;

const checksOf = async (text: string) => (await parseCheckFile(text)).checks.map(({ check }) => check);
const mistakesOf = async (text: string) =>
  (await parseCheckFile(text)).mistakes.map(({ line, message }) => `${line}: ${message}`);

test('a file gives its checks with their lines, names and defaults', async () => {
  expect(await parseCheckFile(SAMPLE)).toEqual({
    mistakes: [],
    checks: [
      { name: 'backlog orders', line: 2, check: { check: 'backlog', topic: 'orders', max: 10, timeout: '1m' } },
      {
        name: 'head orders café',
        line: 5,
        check: { check: 'head', topic: 'orders', key: 'café', expect: 'value.id == 9007199254740993', timeout: '1m' },
      },
    ],
  });
});

test.each([
  ['Windows line ends', SAMPLE.replaceAll('\n', '\r\n')],
  ['old Mac line ends', SAMPLE.replaceAll('\n', '\r')],
  ['a byte-order mark', `\ufeff${SAMPLE}`],
  ['every value in quotes', SAMPLE.replaceAll(/: (.+)/g, ": '$1'")],
])('%s change nothing', async (_, text) => {
  expect(await parseCheckFile(text)).toEqual(await parseCheckFile(SAMPLE));
});

test.each(['007', '1.10', '9007199254740993', '0x1F', 'true', 'no', '1e3'])(
  'the key %s is taken as written',
  async (key) => {
    expect(await checksOf(`checks: [{check: head, topic: t, key: ${key}}]`)).toMatchObject([{ key }]);
  },
);

test('anchors, aliases and merges are written out, and a check keeps its own fields', async () => {
  const text = `checks:
  - &first {check: backlog, topic: &topic orders, max: 1}
  - {max: 2, <<: *first}
${'  - {check: segments, topic: *topic, min: 1}\n'.repeat(500)}`;
  const checks = await checksOf(text);
  expect(checks).toHaveLength(502);
  expect(checks.slice(1, 3)).toMatchObject([{ check: 'backlog', topic: 'orders', max: 2 }, { topic: 'orders' }]);
});

test('every mistake is told at once, with its line and the nearest valid word', async () => {
  const { checks, mistakes } = await parseCheckFile(`version: 2
checks:
  - check: bakclog
    topic: orders
    subscripton: billing
    max: 1,000
  - check: arrival
    topic: orders
    within: 30
    where: value.status ==
  - chek: findings
    max: warn
  - check: segments
    topic: orders
  - check: head
    key:
    colour: red
  - {check: segments, topic: fine, min: 1}
`);
  expect(checks).toEqual([]);
  expect(mistakes.map(({ line, suggestion, message }) => [line, suggestion ?? message])).toEqual([
    [1, '"version" must be 1, the only version that this Weir reads, but is "2".'],
    [3, 'backlog'],
    [5, 'subscription'],
    [6, '"max" must be a whole number, in digits alone, but is "1,000".'],
    [9, expect.stringMatching(/^"within" must be a time with its unit/)],
    [10, expect.stringMatching(/^"where" is not valid CEL at character 15/)],
    [11, 'check'],
    [12, 'warning'],
    [13, 'This check needs "min", "max" or both.'],
    [15, 'This check needs "topic".'],
    [16, '"key" has no value.'],
    [17, expect.any(String)],
  ]);
  expect(mistakes[2]).toEqual({
    line: 5,
    column: 5,
    message: '"subscripton" is not a field of the backlog check. Did you mean "subscription"?',
    suggestion: 'subscription',
    excerpt: '    subscripton: billing',
  });
  expect(mistakes.at(-1)?.message).toContain('of: check, name, topic, key, expect, timeout.');
});

test.each([
  ['', /^1: A check file starts with "checks:"/],
  ['- check: probe', /^1: A check file starts with "checks:"/],
  ['check:\n  - check: probe', /^1: "check" is not a field of a check file. Did you mean "checks"/],
  ['checks: []', /^1: "checks" is empty/],
  ['checks:\n  check: probe', /^1: "checks" must be a list/],
  ['checks:\n  - probe', /^2: A check is a set of fields/],
  ['checks:\n  - backlog: {topic: t}', /^2: Say what to check/],
  ['version:\u00a01\nchecks:\n  - check: probe', /^1: A field needs a colon and an ordinary space/],
  ['checks:\n\t- check: probe', /^2: YAML is indented with spaces/],
  ['checks:\n  - check: probe\n    name: a: b', /^3: .*needs quotes/],
  ['checks:\n  - check: probe\n    check: probe', /^3: "check" is given twice/],
  ['checks:\n  - check: probe\n---\nchecks: []', /^3: A check file is one YAML document/],
  ['checks:\n  - check: probe\n    name: *missing', /^3: No anchor &missing/],
  ['checks:\n  - check: probe\n    messages: 1.000', /^3: "messages" must be a whole number from 1 to 1000/],
  ['checks:\n  - check: probe\n    name: [a]', /^3: "name" takes one value, not a list/],
  ['checks:\n  - check: probe\n    __proto__: x', /^3: "__proto__" is not a field/],
  ['checks:\n  - check: segments\n    topic: t\n    min: 3\n    max: 2', /^4: "min" is greater than "max"/],
  [
    'checks:\n  - check: head\n    topic: t\n    key: k\n    expect: ! has(value.a)',
    /^5: .*starts with "!" needs quotes/,
  ],
  [`checks:\n${'  - check: probe\n'.repeat(1001)}`, /^1: A file has at most 1,000 checks/],
])('mistake %# is explained', async (text, expected) => {
  expect(await mistakesOf(text)).toEqual([expect.stringMatching(expected)]);
});

test('alias bombs, merge bombs, cycles and deep nesting are refused', async () => {
  const levels = (wrap: (aliases: string) => string) =>
    Array.from({ length: 30 }, (_, level) => `a${level + 1}: &a${level + 1} ${wrap(`*a${level},`.repeat(40))}\n`).join(
      '',
    );
  for (const text of [
    `a0: &a0 lol\n${levels((aliases) => `[${aliases}]`)}`,
    `a0: &a0 {x: 1}\n${levels((aliases) => `{<<: [${aliases}]}`)}`,
    'checks: &self [*self]',
    `checks: [&long ${'x'.repeat(10_000)}${', *long'.repeat(100)}]`,
    `checks: ${'['.repeat(10_000)}${']'.repeat(10_000)}`,
  ]) {
    expect((await mistakesOf(text)).join()).toMatch(/too deeply/);
  }
});

test('a file that is missing, too large or not UTF-8 is refused by name', async () => {
  const folder = await mkdtemp(join(tmpdir(), 'weir-checks-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const file = join(folder, 'checks.yaml');
  const load = () => loadCheckFile(file, new AbortController().signal);
  await expect(load()).rejects.toThrow(`Cannot read ${file}`);
  for (const [content, cause] of [
    [SAMPLE + '#'.repeat(300_000), 'is larger than 256 KiB'],
    [Buffer.from(SAMPLE, 'latin1'), 'is not UTF-8'],
    [Buffer.from(SAMPLE, 'utf16le'), 'is not UTF-8'],
  ] as const) {
    await writeFile(file, content);
    await expect(load()).rejects.toThrow(`${file} ${cause}`);
  }
});

test('the published JSON Schema is what `weir check --schema` prints, and is in the package', () => {
  expect(published).toEqual(JSON.parse(JSON.stringify(checkFileJsonSchema())));
  expect(manifest.files).toContain('schemas');
});

test('the examples in the docs have no mistake, and show every kind of check with every field', async () => {
  const docs = await readFile(new URL('../../../../docs/reference/check-files.md', import.meta.url), 'utf8');
  const examples = [...docs.matchAll(/```yaml\r?\n(.*?)```/gs)].map(([, text = '']) => text);
  const files = await Promise.all(
    examples.map((text) => parseCheckFile(text.startsWith('- ') ? `checks:\n${text}` : text)),
  );
  expect(files.flatMap(({ mistakes }) => mistakes)).toEqual([]);
  const shown = files.flatMap(({ checks }) => checks.map(({ check }) => check));
  for (const { shape } of checkSchema.options) {
    const fields = shown.filter(({ check }) => check === shape.check.value).flatMap((check) => Object.keys(check));
    expect([...new Set([...fields, 'name'])].sort()).toEqual(Object.keys(shape).sort());
  }
});
