import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { cp, mkdir, readdir, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { inProject, ROOT } from '../../build/project.ts';
import { runTool } from '../../build/tools.ts';
import { findProgram, runProgram } from '../../electron/sandbox/programs.ts';
import manifest from '../../package.json' with { type: 'json' };
import { freshNamespace, sharedPulsar } from '../servers/pulsar.ts';
import { sharedPulsarFlags } from '../support/cli.ts';
import { scratchFolder } from '../support/engine.ts';

/** With empty caches, a git install downloads every development package. */
const INSTALL_TIMEOUT_MS = 600_000;
const NOT_SOURCES = new Set(['.git', 'node_modules', 'dist', 'release', 'test-results']);

const scratch = scratchFolder();
const env = {
  ...process.env,
  PATH: [dirname(process.execPath), process.env.PATH].join(delimiter),
  WEIR_DIST: '',
  WEIR_HOME: join(scratch, 'home'),
  // Where Electron would go, if anything fetched it.
  WEIR_CACHE: join(scratch, 'cache'),
  electron_config_cache: join(scratch, 'cache'),
};

const run = (cwd: string, program: string, ...args: string[]) =>
  runProgram(findProgram(program, [join(cwd, 'node_modules', '.bin')]) ?? program, args, { cwd, env });

async function packed(): Promise<string> {
  return join(scratch, (await run(ROOT, 'npm', 'pack', '--silent', '--pack-destination', scratch)).trim());
}

/** A repository of the working tree as it is, committed or not. */
async function gitUrl(): Promise<string> {
  const repository = join(scratch, 'repository');
  for (const name of await readdir(ROOT)) {
    if (!NOT_SOURCES.has(name)) await cp(inProject(name), join(repository, name), { recursive: true });
  }
  const settings = ['user.name=Test', 'user.email=test@localhost', 'commit.gpgsign=false'].flatMap((it) => ['-c', it]);
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'All']])
    await run(repository, 'git', ...settings, ...args);
  return `git+${pathToFileURL(repository).href}`;
}

const script = (topic: string) => `
import { PulsarClient, Schema } from 'weir/pulsar';
await using client = new PulsarClient(${JSON.stringify({ serviceUrl: sharedPulsar().serviceUrl, adminUrl: sharedPulsar().adminUrl })});
await client.admin.createScalableTopic('${topic}', { segments: 1 });
await using producer = await client.createProducer({ topic: '${topic}', schema: Schema.json<{ status: string }>() });
await producer.send({ key: 'order-1', value: { status: 'paid' } });
// @ts-expect-error The declarations are real, and not \`any\`.
export const mistake = () => producer.send({ value: { status: 7 } });
`;

test.each([
  ['a tarball of npm pack', packed],
  ['a git URL', gitUrl],
])(
  'installed from %s, the command and the typed library work without Electron',
  async (source, provide) => {
    const project = join(scratch, source);
    await mkdir(project);
    await writeFile(join(project, 'package.json'), '{ "type": "module" }');
    await run(project, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', await provide());
    const modules = join(project, 'node_modules');
    expect(await readdir(modules)).toEqual(expect.not.arrayContaining(['electron', 'node', 'react']));
    expect(existsSync(env.WEIR_CACHE)).toBe(false);

    const topic = `topic://${await freshNamespace()}/orders`;
    await writeFile(join(project, 'send.ts'), script(topic));
    await run(project, process.execPath, 'send.ts');
    const types = { types: ['node'], typeRoots: [inProject('node_modules', '@types')], skipLibCheck: false };
    const compilerOptions = { strict: true, module: 'nodenext', target: 'esnext', noEmit: true, ...types };
    await writeFile(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
    expect(await runTool('tsc', ['-p', project])).toBe(true);

    const weir = (...args: string[]) => run(project, join(modules, '.bin', 'weir'), ...args);
    expect(await weir('--version')).toBe(`${manifest.version}\n`);
    await weir('connection', 'add', source, sharedPulsar().serviceUrl, ...sharedPulsarFlags().slice(2));
    expect(await weir('read', topic, '--where', 'value.status == "paid"', '-c', source)).toContain('order-1');
  },
  INSTALL_TIMEOUT_MS,
);

test('on an older Node the command says which one it needs', () => {
  const pretend = "data:text/javascript,Object.defineProperty(process.versions, 'node', { value: '20.19.0' })";
  const { status, stderr } = spawnSync(process.execPath, ['--import', pretend, inProject('bin', 'weir.js'), 'topics']);
  expect(String(stderr)).toContain('Node 24 or later is needed, and this is 20.19.0');
  expect(status).toBe(3);
});
