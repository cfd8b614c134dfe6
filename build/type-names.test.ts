import { globSync, readFileSync } from 'node:fs';
import { sep } from 'node:path';
import { expect, test } from 'vitest';
import { inProject } from './project.ts';

const EXPORTED_TYPE = /^export (?:declare )?(?:abstract )?(?:interface|type|class|enum) (\w+)/gm;

/** `weir/pulsar` has released this name, and the window and the command line know `Message` as the shared model's. */
const RELEASED = new Set(['Message in electron/pulsar-client/consumer/message.ts']);

function exportedTypes(): { name: string; file: string }[] {
  const files = globSync('{electron,renderer,shared}/**/*.{ts,tsx}', { cwd: inProject() });
  return files.flatMap((file) =>
    [...readFileSync(inProject(file), 'utf8').matchAll(EXPORTED_TYPE)].map(([, name]) => ({
      name: name!,
      file: file.replaceAll(sep, '/'),
    })),
  );
}

test('no two files export a type of the same name', () => {
  const types = exportedTypes().filter(({ name, file }) => !RELEASED.has(`${name} in ${file}`));
  expect(types).toContainEqual({ name: 'Message', file: 'shared/model/message.ts' });
  const repeated = [...Map.groupBy(types, ({ name }) => name)].filter(([, uses]) => uses.length > 1);
  expect(repeated.map(([name, uses]) => `${name}: ${uses.map(({ file }) => file).join(', ')}`)).toEqual([]);
});
