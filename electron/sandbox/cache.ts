import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, WeirError } from '../../shared/model/errors.ts';
import { Log } from '../log/log.ts';
import type { Setup } from './programs.ts';

const log = new Log('sandbox');

/** Process ids are reused, so another process's installation is not awaited for ever. */
const LONGEST_INSTALL_MS = 10 * 60_000;

const UNWRITABLE: Record<string, string> = {
  ENOTDIR: 'a part of that path is a file',
  EEXIST: 'it is a file',
  EACCES: 'permission is denied',
  EROFS: 'its disk is read-only',
  ENOSPC: 'its disk is full',
};

export function cachePath(...names: string[]): string {
  const { WEIR_CACHE, LOCALAPPDATA, XDG_CACHE_HOME } = process.env;
  if (WEIR_CACHE) return resolve(WEIR_CACHE, ...names);
  if (process.platform === 'darwin') return join(homedir(), 'Library', 'Caches', 'weir', ...names);
  if (process.platform === 'win32') {
    return join(LOCALAPPDATA || join(homedir(), 'AppData', 'Local'), 'weir', 'cache', ...names);
  }
  return join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'weir', ...names);
}

export function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return true;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

export function removeFolder(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true, maxRetries: 5 });
}

/** Makes `<prefix><process id>-<random>`, so that a later process can tell when it has been abandoned. */
export async function makeOwnedFolder(prefix: string): Promise<string> {
  await mkdir(dirname(prefix), { recursive: true });
  return mkdtemp(`${prefix}${process.pid}-`);
}

/** Removes the folders of `makeOwnedFolder` whose process has gone, and gives those still in use. */
export async function sweepOwnedFolders(prefix: string): Promise<string[]> {
  const start = basename(prefix);
  const inUse: string[] = [];
  for (const name of await readdir(dirname(prefix)).catch(log.fallBack('Could not list leftover folders', []))) {
    const owner = name.startsWith(start) ? /^(\d+)-\w{6}$/.exec(name.slice(start.length)) : null;
    if (!owner) continue;
    const folder = join(dirname(prefix), name);
    if (isRunning(Number(owner[1]))) inUse.push(folder);
    // A shared temporary folder also holds other users' leftovers, which only they may remove.
    else await removeFolder(folder).catch(log.drop('Could not remove a leftover folder'));
  }
  return inUse;
}

async function isBeingInstalled(stagingPrefix: string): Promise<boolean> {
  for (const folder of await sweepOwnedFolders(stagingPrefix)) {
    // The folder goes as soon as its install has ended.
    const status = await stat(folder).catch(() => undefined);
    if (status && Date.now() - status.mtimeMs < LONGEST_INSTALL_MS) return true;
  }
  return false;
}

/**
 * Gives the folder `target`, building it first if need be. `build` works in a scratch folder and returns the folder
 * that becomes the target by one rename, so the target is whole or absent, whatever races or is interrupted.
 */
export async function installOnce(
  target: string,
  setup: Setup,
  build: (staging: string) => Promise<string>,
): Promise<string> {
  const stagingPrefix = `${target}.staging-`;
  for (let polls = 0; !existsSync(target) && (await isBeingInstalled(stagingPrefix)); polls++) {
    if (polls === 0) setup.onProgress?.(`Waiting for another process to install ${target}`);
    await sleep(200, undefined, { signal: setup.signal });
  }
  if (existsSync(target)) return target;
  const staging = await makeOwnedFolder(stagingPrefix).catch((error: unknown) => {
    const cause = UNWRITABLE[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
    throw new WeirError('SETUP_FAILED', `Cannot write to the cache folder ${dirname(target)}: ${cause}.`, {
      hint: 'Set WEIR_CACHE to a folder that you can write to.',
    });
  });
  try {
    await rename(await build(staging), target);
  } catch (error) {
    if (!existsSync(target)) throw error;
  } finally {
    await removeFolder(staging);
  }
  return target;
}
