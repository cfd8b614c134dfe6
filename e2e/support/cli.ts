import { spawn } from 'node:child_process';
import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { build } from '../../build/build.ts';
import { inProject } from '../../build/project.ts';
import { sharedPulsar } from '../servers/pulsar.ts';

export interface Outcome {
  status: number | null;
  stdout: string;
  stderr: string;
  /** The JSON lines of stdout. */
  lines: () => Record<string, unknown>[];
  /** The JSON lines of stderr. */
  notices: () => Record<string, Record<string, unknown>>[];
}

export interface RunningCli extends Outcome {
  child: ChildProcessWithoutNullStreams;
  ended: Promise<Outcome>;
}

function jsonLines<T>(text: string): T[] {
  return text
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line) as T);
}

export function sharedPulsarFlags(): string[] {
  return ['-c', sharedPulsar().serviceUrl, '--admin', sharedPulsar().adminUrl];
}

/** Builds the command line, and gives a function that starts it as users do. */
export async function builtCli(home: string): Promise<(args: string[], env?: NodeJS.ProcessEnv) => RunningCli> {
  await build(['cli']);
  return (args, env = {}) => {
    const options = { env: { ...process.env, WEIR_CONNECTION: '', WEIR_HOME: home, ...env } };
    const child = spawn(process.execPath, [inProject('bin/weir.js'), ...args], options);
    const run: RunningCli = {
      child,
      status: null,
      stdout: '',
      stderr: '',
      lines: () => jsonLines(run.stdout),
      notices: () => jsonLines(run.stderr),
      ended: once(child, 'close').then(([status]) => Object.assign(run, { status })),
    };
    child.stdout.setEncoding('utf8').on('data', (text: string) => (run.stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text: string) => (run.stderr += text));
    return run;
  };
}
