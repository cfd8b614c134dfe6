import { spawn } from 'node:child_process';
import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import { WeirError } from '../../shared/model/errors.ts';
import { Log } from '../log/log.ts';

const log = new Log('sandbox');

/** How set-up work is watched and cancelled. */
export interface Setup {
  signal?: AbortSignal | undefined;
  onProgress?: ((text: string) => void) | undefined;
}

export interface RunOptions {
  signal?: AbortSignal | undefined;
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  onLine?: ((line: string) => void) | undefined;
}

const LINES_KEPT = 12;
const WINDOWS = process.platform === 'win32';

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    // The failure is the answer: there is no such program here.
    return false;
  }
}

/** Looks on the PATH, and then in the given folders. */
export function findProgram(name: string, folders: string[] = []): string | undefined {
  const names = WINDOWS ? [`${name}.exe`, `${name}.cmd`] : [name];
  return [...(process.env.PATH ?? '').split(delimiter), ...folders]
    .filter(Boolean)
    .flatMap((folder) => names.map((file) => join(folder, file)))
    .find(isExecutable);
}

/** Runs a program to its end and gives its standard output. A failure carries the last lines that it printed. */
export function runProgram(program: string, args: string[], options: RunOptions = {}): Promise<string> {
  const { onLine, ...rest } = options;
  // Windows starts a .cmd file only through its shell.
  const shell = WINDOWS && program.endsWith('.cmd');
  const child = shell
    ? spawn([program, ...args].map((word) => `"${word}"`).join(' '), { ...rest, shell, windowsHide: true })
    : spawn(program, args, { ...rest, windowsHide: true });
  child.stdin.end();
  let output = '';
  child.stdout.setEncoding('utf8').on('data', (text: string) => (output += text));
  const lastLines: string[] = [];
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on('line', (line) => {
      if (lastLines.push(line) > LINES_KEPT) lastLines.shift();
      onLine?.(line);
    });
  }
  return new Promise((resolve, reject) => {
    const fail = (reason: string): void => reject(new WeirError('SETUP_FAILED', `${program} ${reason}`));
    child.on('error', (error) => (error.name === 'AbortError' ? reject(error) : fail(`did not run: ${error.message}`)));
    child.on('close', (status, signal) => {
      if (status === 0) resolve(output);
      else fail(`failed (${status ?? signal}):\n${lastLines.join('\n')}`);
    });
  });
}

export function succeeds(work: Promise<unknown>): Promise<boolean> {
  return work.then(() => true, log.fallBack('A program that was tried did not succeed', false));
}
