import { installPulsar } from '../electron/sandbox/pulsar-install.ts';
import { WeirError } from '../shared/model/errors.ts';
import { build } from './build.ts';
import { hasDisplay } from './display.ts';
import { electronApp, electronExecutable, electronFlags } from './electron-runtime.ts';
import { handOver } from './hand-over.js';
import { inProject, say, sayFailure } from './project.ts';

/** npm runs scripts in the project's folder, but paths in arguments mean the folder where the user stands. */
function returnToCallersFolder(): void {
  if (process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);
}

export async function runCli(args: string[]): Promise<never> {
  await build(['cli']);
  returnToCallersFolder();
  return handOver(process.execPath, [inProject('bin', 'weir.js'), ...args]);
}

export async function openWindow(args: string[]): Promise<never> {
  if (!hasDisplay()) {
    throw new WeirError('SETUP_FAILED', 'There is no display to open the window on.', {
      hint: 'The command line needs none: npm run -s weir -- --help',
    });
  }
  const executable = await electronExecutable();
  await build(['app']);
  returnToCallersFolder();
  // Terminals inside Electron-based editors set this, which would start Electron as plain Node.
  delete process.env.ELECTRON_RUN_AS_NODE;
  return handOver(executable, [...electronFlags(), electronApp(), ...args]);
}

async function orExplain(work: Promise<unknown>): Promise<boolean> {
  try {
    await work;
    return true;
  } catch (error) {
    sayFailure(error);
    return false;
  }
}

/** Shows as much as this machine can: the window on the sandbox, the window alone, or the sandbox alone. */
export async function runDemo(args: string[]): Promise<never> {
  if (!hasDisplay() || !(await orExplain(electronExecutable()))) {
    say('The window cannot open here, so the demo runs on the command line.');
    return runCli(['sandbox', ...args]);
  }
  if (await orExplain(installPulsar({ onProgress: say }))) return openWindow(['--sandbox-demo', ...args]);
  say('Opening Weir without the sandbox.');
  return openWindow(args);
}
