import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { build } from '../../build/build.ts';
import { inProject } from '../../build/project.ts';
import { runTool } from '../../build/tools.ts';
import { runProgram } from '../../electron/sandbox/programs.ts';
import { freshNamespace, sharedPulsar } from '../servers/pulsar.ts';

test("the examples of the library's page compile against its declarations, and print what they say", async () => {
  await build(['library']);
  const { serviceUrl, adminUrl } = sharedPulsar();
  const page = (await readFile(inProject('docs', 'library.md'), 'utf8'))
    .replaceAll('pulsar://localhost:6650', serviceUrl)
    .replaceAll('http://localhost:8080', adminUrl)
    .replaceAll('public/default', await freshNamespace());
  const examples = [...page.matchAll(/```ts\r?\n(.*?)```/gs)].map((match) => match[1]!);
  const opening = /^.*?const topic = .*?\n/s.exec(examples[0]!)![0];

  // Inside the project, where its own name resolves.
  await mkdir(inProject('test-results'), { recursive: true });
  const folder = await mkdtemp(inProject('test-results', 'examples-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const compilerOptions = { lib: ['esnext'], types: ['node'], skipLibCheck: false };
  await writeFile(
    join(folder, 'tsconfig.json'),
    JSON.stringify({ extends: '../../tsconfig.base.json', compilerOptions }),
  );
  for (const [index, example] of examples.entries()) {
    const file = join(folder, `${index}.ts`);
    await writeFile(file, index === 0 ? example : opening + example);
    const promised = [...example.matchAll(/\/\/ prints (.*)/g)].map((match) => match[1]);
    expect((await runProgram(process.execPath, [file])).trim().split('\n')).toEqual(promised);
  }
  expect(await runTool('tsc', ['-p', folder])).toBe(true);
});
