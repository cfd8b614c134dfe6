import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { aptCommand, installWithApt } from '../electron/sandbox/apt.ts';
import { findProgram } from '../electron/sandbox/programs.ts';
import { WeirError } from '../shared/model/errors.ts';
import { say } from './project.ts';

// Xvfb picks a free display and prints it. The shell ends it when its input closes, as it does if this process dies.
const TETHERED_XVFB = 'Xvfb -displayfd 1 -screen 0 1920x1200x24 -nolisten tcp -noreset & exec >&-; read _; kill $!';

export function hasDisplay(): boolean {
  return process.platform !== 'linux' || Boolean(process.env.DISPLAY || process.env.WAYLAND_DISPLAY);
}

/** Starts a virtual display and sets DISPLAY, unless there is one. Gives the function that undoes it. */
export async function provideDisplay(): Promise<() => void> {
  if (hasDisplay()) return () => undefined;
  if (!findProgram('Xvfb') && !(await installWithApt(['xvfb'], { onProgress: say }))) {
    throw new WeirError('SETUP_FAILED', 'There is no display, and Xvfb could not be installed.', {
      hint: `Install it with: ${aptCommand(['xvfb'])}`,
    });
  }
  const shell = spawn('sh', ['-c', TETHERED_XVFB]);
  let complaints = '';
  shell.stderr.setEncoding('utf8').on('data', (text: string) => (complaints += text));
  for await (const number of createInterface({ input: shell.stdout })) {
    process.env.DISPLAY = `:${number}`;
    return () => {
      delete process.env.DISPLAY;
      shell.stdin.end();
    };
  }
  shell.stdin.end();
  throw new WeirError('SETUP_FAILED', `Xvfb did not start: ${complaints}`);
}
