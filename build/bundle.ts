import { copyFile, glob, rename, rm, writeFile } from 'node:fs/promises';
import { basename, isAbsolute, join } from 'node:path';
import type { OutputOptions } from 'rolldown';
import manifest from '../package.json' with { type: 'json' };
import { DIST, inProject, ROOT } from './project.ts';
import { runTool } from './tools.ts';

/** Builds into DIST and gives the names of what it put there. */
type Bundler = () => Promise<string[]>;

/** Every command loads these, and they are hundreds of files, which take longer to find than to run. */
const INLINED_PACKAGES = /^(zod|commander|@marcbachmann\/cel-js|@logtape\/logtape)(\/|$)/;

function isPackage(id: string): boolean {
  // An id such as `#util` is an inlined package's own, and means nothing outside it.
  if (id.startsWith('.') || id.startsWith('#') || isAbsolute(id) || INLINED_PACKAGES.test(id)) return false;
  const name = /^(@[^/]+\/)?[^/]+/.exec(id)?.[0] ?? id;
  if (name === 'electron' || !Object.hasOwn(manifest.devDependencies, name)) return true;
  throw new Error(`${name} is a development dependency, so the packaged app and the npm package would lack it.`);
}

async function bundle(
  input: Record<string, string>,
  options: OutputOptions,
  external: (id: string) => boolean = isPackage,
): Promise<string[]> {
  const { rolldown } = await import('rolldown');
  await using build = await rolldown({ input, cwd: ROOT, platform: 'node', external });
  const { output } = await build.generate({ format: 'esm', ...options });
  for (const file of output) {
    // By rename, so that a process that starts meanwhile never loads half a file.
    const draft = join(DIST, `.${file.fileName}.${process.pid}`);
    await writeFile(draft, file.type === 'chunk' ? file.code : file.source);
    await rename(draft, join(DIST, file.fileName));
  }
  return output.map((file) => file.fileName);
}

/** Chunks carry the name of their bundle, since all bundles share one flat folder. */
function bundleEntry(name: string, source: string): Promise<string[]> {
  return bundle({ [name]: source }, { chunkFileNames: `${name}.[name].[hash].js` });
}

function findSources(pattern: string): Promise<string[]> {
  return Array.fromAsync(glob(pattern, { cwd: ROOT }));
}

/** What other bundles load by its path: worker threads and .proto files. */
async function bundleResources(): Promise<string[]> {
  const workers = await findSources('electron/**/*-worker.ts');
  const protos = await findSources('electron/**/*.proto');
  const clash = [...Map.groupBy([...workers, ...protos], (path) => basename(path)).values()].find((all) => all[1]);
  if (clash) throw new Error(`${clash.join(' and ')} would have the same name in the output folder.`);
  await Promise.all(protos.map((path) => copyFile(inProject(path), join(DIST, basename(path)))));
  const input = Object.fromEntries(workers.map((path) => [basename(path, '.ts'), path]));
  const scripts = workers.length > 0 ? await bundle(input, { chunkFileNames: 'workers.[name].[hash].js' }) : [];
  return [...scripts, ...protos.map((path) => basename(path))];
}

async function bundleShell(): Promise<string[]> {
  // A sandboxed preload is one CommonJS file, and can require nothing but Electron.
  const preload: OutputOptions = { format: 'cjs', entryFileNames: '[name].cjs', codeSplitting: false };
  return [
    ...(await bundleEntry('main', 'electron/shell/main.ts')),
    ...(await bundle({ preload: 'electron/shell/preload.ts' }, preload, (id) => id === 'electron')),
  ];
}

async function bundleLibrary(): Promise<string[]> {
  const scripts = await bundleEntry('pulsar', 'electron/pulsar-client/index.ts');
  const types = join(DIST, 'types');
  await rm(types, { recursive: true, force: true });
  if (!(await runTool('tsc', ['-p', 'build/tsconfig.library.json', '--outDir', types]))) {
    throw new Error('The declarations of weir/pulsar could not be written.');
  }
  return [...scripts, 'types'];
}

async function bundleRenderer(): Promise<string[]> {
  const vite = await import('vite');
  await vite.build({ configFile: inProject('vite.config.ts'), configLoader: 'native', logLevel: 'warn' });
  return ['renderer'];
}

const NODE_SOURCES = ['electron', 'shared'];

export const BUNDLES = {
  resources: { sources: NODE_SOURCES, run: bundleResources },
  cli: { sources: NODE_SOURCES, run: () => bundleEntry('cli', 'electron/cli/cli.ts') },
  shell: { sources: NODE_SOURCES, run: bundleShell },
  library: { sources: NODE_SOURCES, run: bundleLibrary },
  renderer: { sources: ['renderer', 'shared', 'vite.config.ts'], run: bundleRenderer },
} satisfies Record<string, { sources: string[]; run: Bundler }>;
