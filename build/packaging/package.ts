import { readFile, rm } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { build as runBuilder, Platform } from 'electron-builder';
import manifest from '../../package.json' with { type: 'json' };
import { WeirError } from '../../shared/model/errors.ts';
import { build, outputsOf } from '../build.ts';
import { electronExecutable } from '../electron-runtime.ts';
import { inProject, ROOT, say } from '../project.ts';
import { builderConfig, LINUX_EXECUTABLE } from './config.ts';
import type { Ingredients } from './config.ts';
import { ALLOW_FALLBACK, checkElectronToShip } from './electron-choice.ts';
import { writeIcons } from './icons.ts';
import { writeDeb, writeTarball } from './linux.ts';

const INSTALLERS: Partial<Record<NodeJS.Platform, string[]>> = {
  linux: ['tar.gz', 'deb', 'AppImage'],
  darwin: ['dmg', 'zip'],
  win32: ['nsis', 'zip'],
};

const OWN_WRITERS: Record<string, typeof writeDeb> = { 'tar.gz': writeTarball, deb: writeDeb };

export interface Packaged {
  executable: string;
  installers: string[];
}

function chooseInstallers(asked: string[]): string[] {
  const offered = INSTALLERS[process.platform] ?? [];
  const unknown = asked.find((name) => name !== 'all' && !offered.includes(name));
  if (unknown === undefined) return offered.filter((name) => asked.includes(name) || asked.includes('all'));
  throw new WeirError('INVALID_INPUT', `"${unknown}" is not an installer that can be built on this system.`, {
    hint: `Choose from: ${[...offered, 'all'].join(', ')}. With none, the app is built as a folder.`,
  });
}

/** The app is packaged with the Electron that it was tested on. */
async function findElectron(): Promise<Ingredients['electron']> {
  const executable = await electronExecutable();
  const folder = process.platform === 'darwin' ? resolve(executable, '../../../..') : dirname(executable);
  return { folder, version: (await readFile(join(folder, 'version'), 'utf8')).trim().replace(/^v/, '') };
}

function executableIn(output: string): string {
  const { productName } = manifest;
  const arch = process.arch === 'x64' ? '' : `-${process.arch}`;
  if (process.platform === 'linux') return join(output, `linux${arch}-unpacked`, LINUX_EXECUTABLE);
  if (process.platform === 'win32') return join(output, `win${arch}-unpacked`, `${productName}.exe`);
  return join(output, `mac${arch}`, `${productName}.app`, 'Contents', 'MacOS', productName);
}

/** Builds the desktop app for this system and processor, and the installers that are named. */
export async function packageApp(asked: string[], output: string = inProject('release')): Promise<Packaged> {
  const formats = chooseInstallers(asked.filter((word) => word !== ALLOW_FALLBACK));
  const electron = await findElectron();
  checkElectronToShip(electron.version, asked, process.env);
  say(`Packaging with Electron ${electron.version}`);
  await build(['app']);
  const resources = join(output, '.resources');
  await writeIcons(resources);
  const made = await runBuilder({
    projectDir: ROOT,
    targets: Platform.current().createTarget(['dir', ...formats.filter((format) => !OWN_WRITERS[format])]),
    publish: 'never',
    config: {
      ...builderConfig({ output, resources, bundles: outputsOf('app'), electron }),
      // Electron's sample app comes along with a runtime that is given as a folder.
      afterPack: ({ appOutDir, packager }) =>
        rm(join(packager.getResourcesDir(appOutDir), 'default_app.asar'), { force: true }),
    },
  });
  const executable = executableIn(output);
  const installers = made.filter((file) => !file.endsWith('.blockmap'));
  for (const format of formats) {
    const write = OWN_WRITERS[format];
    if (!write) continue;
    say(`Writing the ${format}`);
    installers.push(await write(dirname(executable), resources));
  }
  return { executable, installers };
}

export async function runPackage(args: string[]): Promise<void> {
  const { executable, installers } = await packageApp(args);
  for (const file of [executable, ...installers]) console.log(relative(ROOT, file));
}
