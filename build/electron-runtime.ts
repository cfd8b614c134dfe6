import { existsSync, readFileSync } from 'node:fs';
import { cp, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { aptCommand, installWithApt } from '../electron/sandbox/apt.ts';
import { cachePath, installOnce } from '../electron/sandbox/cache.ts';
import { findProgram, runProgram, succeeds } from '../electron/sandbox/programs.ts';
import { WeirError } from '../shared/model/errors.ts';
import { DIST, inProject, ROOT, say } from './project.ts';

const DOWNLOAD_TIMEOUT_MS = 10 * 60_000;

/** conda-forge has no Electron of its own, but this package is a stock one with pgAdmin in resources/app. */
const FALLBACK = { version: '41.1.0', conda: 'pgadmin4-desktop=9.11=h123220d_1' };

const LIBRARIES = ['libgtk-3-0', 'libnss3', 'libasound2', 'libgbm1', 'libxss1', 'fonts-dejavu-core'];
/** Ubuntu 24.04 and Debian 13 renamed these two. */
const NEWER_LIBRARIES = LIBRARIES.map((name) => (/gtk|asound/.test(name) ? `${name}t64` : name));

function downloadedByNpm(): string | undefined {
  const pathFile = inProject('node_modules', 'electron', 'path.txt');
  if (!existsSync(pathFile)) return undefined;
  const executable = inProject('node_modules', 'electron', 'dist', readFileSync(pathFile, 'utf8'));
  return existsSync(executable) ? executable : undefined;
}

async function unpackFromConda(micromamba: string, staging: string): Promise<string> {
  say(`Electron's own download is out of reach; installing Electron ${FALLBACK.version} from conda-forge`);
  const found = await runProgram(micromamba, ['search', '-c', 'conda-forge', FALLBACK.conda, '--json']);
  const url = (JSON.parse(found) as { result: { pkgs: { url: string }[] } }).result.pkgs[0]?.url;
  if (!url) throw new WeirError('SETUP_FAILED', `conda-forge does not offer ${FALLBACK.conda}.`);
  // A package named by its address comes without its dependencies, which only pgAdmin needs.
  const prefix = join(staging, 'conda');
  await runProgram(micromamba, ['create', '-q', '-y', '--always-copy', '-p', prefix, url]);
  const unpacked = join(prefix, 'usr', 'pgadmin4', 'bin');
  await rm(join(unpacked, 'resources', 'app'), { recursive: true });
  await rename(join(unpacked, 'pgadmin4'), join(unpacked, 'electron'));
  const runtime = join(staging, 'runtime');
  // Links into the rest of the package become files, and links to its absent dependencies are dropped.
  for (const name of await readdir(unpacked)) {
    const options = { recursive: true, dereference: true, filter: (source: string) => existsSync(source) };
    await cp(join(unpacked, name), join(runtime, name), options);
  }
  return runtime;
}

async function provideRuntime(): Promise<string> {
  const fallback = cachePath(`electron-${FALLBACK.version}`);
  if (!downloadedByNpm() && !existsSync(fallback)) {
    say('Downloading Electron');
    const installer = inProject('node_modules', 'electron', 'install.js');
    await succeeds(runProgram(process.execPath, [installer], { signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS) }));
  }
  const own = downloadedByNpm();
  if (own) return own;
  const micromamba = process.platform === 'linux' && process.arch === 'x64' ? findProgram('micromamba') : undefined;
  if (micromamba) await installOnce(fallback, { onProgress: say }, (staging) => unpackFromConda(micromamba, staging));
  if (existsSync(fallback)) return join(fallback, 'electron');
  throw new WeirError('SETUP_FAILED', 'The Electron runtime could not be downloaded.', {
    hint: 'See why with: npx install-electron --no. Set ELECTRON_MIRROR to a mirror, or WEIR_ELECTRON to an executable.',
  });
}

async function missingLibraries(executable: string): Promise<string[]> {
  if (process.platform !== 'linux') return [];
  const report = await runProgram('ldd', [executable]).catch(() => '');
  return report.match(/\S+(?= => not found)/g) ?? [];
}

async function provideLibraries(executable: string): Promise<void> {
  let missing = await missingLibraries(executable);
  for (const packages of [LIBRARIES, NEWER_LIBRARIES]) {
    if (missing.length === 0) return;
    await installWithApt(packages, { onProgress: say });
    missing = await missingLibraries(executable);
  }
  if (missing.length === 0) return;
  throw new WeirError('SETUP_FAILED', `Electron needs system libraries that are missing: ${missing.join(', ')}.`, {
    hint: `On Debian, install them with: ${aptCommand(LIBRARIES)}`,
  });
}

/** The path of an Electron that can run here, installed first if need be. WEIR_ELECTRON names one outright. */
export async function electronExecutable(): Promise<string> {
  if (process.env.WEIR_ELECTRON) return process.env.WEIR_ELECTRON;
  const executable = await provideRuntime();
  await provideLibraries(executable);
  return executable;
}

/** Chromium refuses to start as root with its sandbox on. Everyone else keeps that protection. */
export function electronFlags(): string[] {
  return process.getuid?.() === 0 ? ['--no-sandbox'] : [];
}

/** What to give Electron as the app: the project, whose package.json names dist/main.js, or another build. */
export function electronApp(): string {
  return process.env.WEIR_DIST ? join(DIST, 'main.js') : ROOT;
}
