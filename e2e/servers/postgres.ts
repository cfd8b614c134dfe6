import { spawn } from 'node:child_process';
import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { chmod, chown, copyFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { say } from '../../build/project.ts';
import { aptCommand, installWithApt } from '../../electron/sandbox/apt.ts';
import {
  cachePath,
  installOnce,
  makeOwnedFolder,
  removeFolder,
  sweepOwnedFolders,
} from '../../electron/sandbox/cache.ts';
import { freePort, LOOPBACK } from '../../electron/sandbox/ports.ts';
import { findProgram, runProgram } from '../../electron/sandbox/programs.ts';

const FOLDER_PREFIX = join(tmpdir(), 'weir-postgres-');
/** PostgreSQL refuses to run as root, so root hands it to `nobody`. */
export const OWNER = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;
const SETTINGS = [
  `listen_addresses=${LOOPBACK}`,
  'unix_socket_directories=',
  'fsync=off',
  'autovacuum=off',
  'max_prepared_transactions=4',
  'lc_messages=C',
];

export interface PostgresOptions {
  /** Lines of pg_hba.conf, after one that trusts `postgres`. Without them everyone is trusted. */
  rules?: string[];
  /** Makes it a hot standby of this server. */
  primary?: Postgres;
  /** Such as `max_connections=5`. */
  settings?: string[];
  tls?: { caFile: string; certificateFile: string; keyFile: string };
}

export interface Postgres extends AsyncDisposable {
  port: number;
  /** As the superuser. */
  url: string;
  /** The command that runs psql on this server, and stops at the first error. */
  psqlCommand: [string, ...string[]];
  psql(statements: string): Promise<string>;
  restart(): Promise<void>;
}

function debianFolders(root: string): string[] {
  const parent = join(root, 'usr/lib/postgresql');
  const majors = existsSync(parent) ? readdirSync(parent).sort((one, other) => Number(other) - Number(one)) : [];
  return majors.map((major) => join(parent, major, 'bin')).filter((folder) => existsSync(join(folder, 'initdb')));
}

function installed(): string | undefined {
  const initdb = findProgram('initdb');
  return process.env.WEIR_TEST_POSTGRES_BIN ?? debianFolders('/')[0] ?? (initdb && dirname(realpathSync(initdb)));
}

/** A Debian package and what it needs, unpacked into the cache, which needs no privileges. Gives their root. */
export function unpackDebian(name: string): Promise<string> {
  return installOnce(cachePath(`${name}-debian`), { onProgress: say }, async (staging) => {
    say(`Unpacking ${name} from its Debian packages`);
    const plan = await runProgram('apt-get', ['install', '--simulate', '--no-install-recommends', name]);
    const packages = [...plan.matchAll(/^Inst (\S+)/gm)].map(([, needed]) => needed!);
    await runProgram('apt-get', ['download', ...packages], { cwd: staging });
    for (const file of readdirSync(staging)) await runProgram('dpkg-deb', ['-x', file, 'root'], { cwd: staging });
    return join(staging, 'root');
  });
}

/** The folder of its programs. */
export async function providePostgres(): Promise<string> {
  if (!installed()) await installWithApt(['postgresql'], { onProgress: say });
  const folder =
    installed() ?? (findProgram('apt-get') && !OWNER && debianFolders(await unpackDebian('postgresql'))[0]);
  if (folder) return folder;
  throw new Error(
    `These tests need PostgreSQL. Set WEIR_TEST_POSTGRES_BIN, or install it with: ${aptCommand(['postgresql'])}`,
  );
}

/** Unpacked programs find their libraries only when told where they are. */
export function environmentFor(libraries: string): NodeJS.ProcessEnv {
  const own = Object.entries(process.env).filter(([name]) => !name.startsWith('PG'));
  const folders = libraries.startsWith(cachePath())
    ? readdirSync(libraries).filter((name) => name.includes('-linux-'))
    : [];
  const path = folders.map((name) => join(libraries, name)).join(':');
  return { ...Object.fromEntries(own), ...(path && { LD_LIBRARY_PATH: path }) };
}

/** Resolves when it has ended well or has printed `ready`, and rejects with its output otherwise. */
export function watch(child: ChildProcess, ready?: string): Promise<void> {
  const lines: string[] = [];
  return new Promise((resolve, reject) => {
    createInterface({ input: child.stderr! }).on('line', (line) => {
      if (lines.push(line) > 20) lines.shift();
      if (ready && line.includes(ready)) resolve();
    });
    child.on('error', reject).on('close', (status) => {
      if (status === 0 && !ready) resolve();
      else reject(new Error(`${basename(child.spawnfile)} ended with ${status}:\n${lines.join('\n')}`));
    });
  });
}

async function configure(data: string, { rules, tls }: PostgresOptions): Promise<string[]> {
  if (rules)
    await writeFile(join(data, 'pg_hba.conf'), [`host all postgres ${LOOPBACK}/32 trust`, ...rules, ''].join('\n'));
  if (!tls) return SETTINGS;
  for (const [name, source] of Object.entries({
    'root.crt': tls.caFile,
    'server.crt': tls.certificateFile,
    'server.key': tls.keyFile,
  })) {
    await copyFile(source, join(data, name));
    await chmod(join(data, name), 0o600);
    if (OWNER) await chown(join(data, name), OWNER.uid, OWNER.gid);
  }
  return [...SETTINGS, 'ssl=on', 'ssl_ca_file=root.crt'];
}

/** A throwaway server on a free loopback port. It is installed first if need be. */
export async function startPostgres(options: PostgresOptions = {}): Promise<Postgres> {
  const [bin, port] = await Promise.all([providePostgres(), freePort(), sweepOwnedFolders(FOLDER_PREFIX)]);
  const data = await makeOwnedFolder(FOLDER_PREFIX);
  if (OWNER) await chown(data, OWNER.uid, OWNER.gid);
  const env = environmentFor(join(bin, '../../..'));
  const start = (program: string, args: string[]): ChildProcess =>
    spawn(join(bin, program), args, { ...OWNER, env, cwd: data, stdio: ['ignore', 'ignore', 'pipe'] });
  await watch(
    options.primary
      ? start('pg_basebackup', ['-D', data, '-d', options.primary.url, '-R', '-c', 'fast', '--no-sync'])
      : start('initdb', ['-D', data, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync']),
  );
  await chmod(data, 0o700);
  const settings = [...(await configure(data, options)), ...(options.settings ?? []), `port=${port}`].flatMap(
    (setting) => ['-c', setting],
  );

  let server: ChildProcess;
  const abandon = (): boolean => server.kill('SIGQUIT');
  const run = (): Promise<void> => watch((server = start('postgres', ['-D', data, ...settings])), 'ready to accept');
  async function stop(signal: NodeJS.Signals): Promise<void> {
    if (server.kill(signal)) await once(server, 'exit');
  }
  await run();
  process.once('exit', abandon);

  const url = `postgres://postgres@${LOOPBACK}:${port}/postgres`;
  const psql = [
    'env',
    `LD_LIBRARY_PATH=${env.LD_LIBRARY_PATH ?? ''}`,
    join(bin, 'psql'),
    '-XAtq',
    '-v',
    'ON_ERROR_STOP=1',
    url,
  ] as const;
  return {
    port,
    url,
    psqlCommand: [...psql],
    psql: (statements) => runProgram(psql[0], [...psql.slice(1), '-c', statements], { env }),
    restart: () => stop('SIGINT').then(run),
    async [Symbol.asyncDispose]() {
      process.off('exit', abandon);
      await stop('SIGQUIT');
      await removeFolder(data);
    },
  };
}
