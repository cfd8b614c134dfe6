import { findProgram, runProgram, succeeds, type Setup } from './programs.ts';

export function aptCommand(packages: string[]): string {
  return `sudo apt-get install ${packages.join(' ')}`;
}

/** The command that runs apt-get without asking for a password, if there is one. */
async function unattendedApt(): Promise<[string, ...string[]] | undefined> {
  if (!findProgram('apt-get')) return undefined;
  const apt: [string, ...string[]] = ['env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get', '-oDPkg::Lock::Timeout=300'];
  if (process.getuid?.() === 0) return apt;
  return (await succeeds(runProgram('sudo', ['-n', 'true']))) ? ['sudo', '-n', ...apt] : undefined;
}

/** Installs Debian packages as root or through passwordless sudo, and says whether it did. */
export async function installWithApt(packages: string[], { signal, onProgress }: Setup): Promise<boolean> {
  const command = await unattendedApt();
  if (!command) return false;
  const [program, ...prefix] = command;
  onProgress?.(`Installing ${packages.join(', ')} with apt-get`);
  // One unreachable source fails the update while the others are still usable.
  await succeeds(runProgram(program, [...prefix, 'update'], { signal }));
  const installed = await succeeds(
    runProgram(program, [...prefix, 'install', '-y', '--no-install-recommends', ...packages], {
      signal,
      onLine: (line) => /^(E:|Fetched|Need to get)/.test(line) && onProgress?.(line),
    }),
  );
  signal?.throwIfAborted();
  return installed;
}
