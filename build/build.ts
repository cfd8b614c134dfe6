import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, WeirError } from '../shared/model/errors.ts';
import { BUNDLES } from './bundle.ts';
import { DIST, inProject } from './project.ts';

type BundleName = keyof typeof BUNDLES;

const TARGETS = new Map<string, BundleName[]>([
  ['cli', ['resources', 'cli']],
  ['shell', ['resources', 'shell']],
  ['library', ['resources', 'library']],
  ['renderer', ['renderer']],
  ['node', ['resources', 'cli', 'shell', 'library']],
  ['app', ['resources', 'shell', 'renderer']],
]);

const COMMON_SOURCES = ['build', 'package.json', 'package-lock.json', 'tsconfig.base.json'];

interface Stamp {
  fingerprint: string;
  outputs: string[];
}

function filesOf(path: string): string[] {
  if (!statSync(path).isDirectory()) return [path];
  const entries = readdirSync(path, { recursive: true, withFileTypes: true });
  return entries
    .filter((entry) => entry.isFile() && !/\.test\.tsx?$/.test(entry.name))
    .map((entry) => join(entry.parentPath, entry.name));
}

function fingerprintOf(sources: string[]): string {
  const hash = createHash('sha256');
  for (const file of sources.flatMap((source) => filesOf(inProject(source))).sort()) {
    const status = statSync(file, { throwIfNoEntry: false });
    hash.update(`${file} ${status?.size} ${status?.mtimeMs}\n`);
  }
  return hash.digest('hex');
}

function stampFile(name: BundleName): string {
  return join(DIST, `.${name}.json`);
}

function readStamp(name: BundleName): Stamp {
  try {
    return JSON.parse(readFileSync(stampFile(name), 'utf8')) as Stamp;
  } catch {
    return { fingerprint: '', outputs: [] };
  }
}

async function buildIfChanged(name: BundleName): Promise<void> {
  const before = readStamp(name);
  const fingerprint = fingerprintOf([...COMMON_SOURCES, ...BUNDLES[name].sources]);
  if (fingerprint === before.fingerprint && before.outputs.every((output) => existsSync(join(DIST, output)))) return;
  const outputs = await BUNDLES[name].run();
  for (const old of before.outputs) if (!outputs.includes(old)) rmSync(join(DIST, old), { force: true });
  writeFileSync(stampFile(name), JSON.stringify({ fingerprint, outputs } satisfies Stamp));
}

function bundlesOf(target: string): BundleName[] {
  const bundles = TARGETS.get(target);
  if (bundles) return bundles;
  throw new WeirError('INVALID_INPUT', `There is no build target "${target}".`, {
    hint: `Choose from: ${[...TARGETS.keys()].join(', ')}.`,
  });
}

/** The names in DIST that the last build of a target wrote. */
export function outputsOf(target: string): string[] {
  return bundlesOf(target).flatMap((name) => readStamp(name).outputs);
}

/** Builds the targets, or everything, skipping what is up to date. One that fails does not stop the others. */
export async function build(targets: string[] = []): Promise<void> {
  const bundles = new Set((targets.length > 0 ? targets : ['node', 'renderer']).flatMap(bundlesOf));
  mkdirSync(DIST, { recursive: true });
  const failures: string[] = [];
  for (const name of bundles) {
    await buildIfChanged(name).catch((error: unknown) => failures.push(`Building ${name} failed: ${messageOf(error)}`));
  }
  if (failures.length > 0) throw new WeirError('SETUP_FAILED', failures.join('\n'));
}
