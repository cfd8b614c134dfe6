import { spawn } from 'node:child_process';

const SIGNALS = /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP']);

/**
 * Lets a program take this process's place: its streams, its signals and its exit status.
 * @param {string} program
 * @param {string[]} args
 * @returns {Promise<never>}
 */
export function handOver(program, args) {
  // Where the process can really be replaced, even SIGKILL reaches the program.
  if (process.platform !== 'win32') process.execve?.(program, [program, ...args], process.env);
  const child = spawn(program, args, { stdio: 'inherit' });
  for (const signal of SIGNALS) process.on(signal, () => child.kill(signal));
  return new Promise((_resolve, reject) => {
    child.on('error', reject).on('exit', (status, signal) => {
      if (signal === null) process.exit(status);
      process.removeAllListeners(signal).kill(process.pid, signal);
    });
  });
}
