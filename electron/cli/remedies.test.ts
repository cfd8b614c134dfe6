import { globSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import type { Failure } from '../../shared/model/errors.ts';
import { stringifyWithHints } from './remedies.ts';

const readOnly: Failure = {
  code: 'READ_ONLY',
  message: 'It is read-only.',
  remedy: { kind: 'allowWrites', connection: 'shop' },
};

test('a failure at any depth is printed with its remedy as the hint that scripts know', () => {
  const hint = 'Allow writes in its settings, or with `weir connection edit "shop" --allow-writes`.';
  const printed = { code: 'READ_ONLY', message: 'It is read-only.', hint };
  const line = { refusal: readOnly, problems: [{ error: { ...readOnly, hint: 'Nothing was sent.' } }] };
  expect(JSON.parse(stringifyWithHints(line))).toEqual({
    refusal: printed,
    problems: [{ error: { ...printed, hint: `${hint} Nothing was sent.` } }],
  });
});

test('a message whose content looks like a failure is printed as it is', () => {
  const message = { decodedValue: { error: readOnly } };
  expect(stringifyWithHints(message)).toBe(JSON.stringify(message));
});

/** Their flags are the same for every caller. */
const OTHER_PROGRAMS = /protoc |kafka-acls /;

test('no sentence that can reach the window names a command or a flag', () => {
  const sources = globSync(
    ['electron/{engine,brokers,net,codecs}/**/*.ts', 'shared/**/*.ts', 'renderer/ui/remedies.ts'],
    {
      // The format of a check file is described for editors, and not for the window.
      exclude: ['**/*.test.ts', 'shared/model/check-file.ts'],
    },
  );
  const commandOrFlag = /`weir [a-z]|['`"].*\w,? \(?--[a-z]{2}/;
  const found = sources.flatMap((file) =>
    readFileSync(file, 'utf8')
      .split('\n')
      .filter((line) => !/^\s*(\/\/|\/?\*)/.test(line) && !OTHER_PROGRAMS.test(line))
      .filter((line) => commandOrFlag.test(line))
      .map((line) => `${file}: ${line.trim()}`),
  );
  expect(sources.length).toBeGreaterThan(100);
  expect(found).toEqual([]);
});
