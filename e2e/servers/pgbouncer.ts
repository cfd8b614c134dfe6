import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { chown, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { say } from '../../build/project.ts';
import { aptCommand, installWithApt } from '../../electron/sandbox/apt.ts';
import { makeOwnedFolder, removeFolder, sweepOwnedFolders } from '../../electron/sandbox/cache.ts';
import { freePort, LOOPBACK } from '../../electron/sandbox/ports.ts';
import { findProgram } from '../../electron/sandbox/programs.ts';
import { environmentFor, OWNER, unpackDebian, watch } from './postgres.ts';
import type { Postgres } from './postgres.ts';

const FOLDER_PREFIX = join(tmpdir(), 'weir-pgbouncer-');
const DEBIAN_PATH = '/usr/sbin/pgbouncer';
const PASSWORD = 'pooled';
/** Its databases, which all lead to `postgres`. In `single`, every client gets the same server session. */
const POOLS = {
  session: 'pool_mode=session',
  transaction: 'pool_mode=transaction',
  single: 'pool_mode=transaction pool_size=1',
};

export interface PgBouncer extends AsyncDisposable {
  /** With the password, where it asks for one. */
  urlOf(user: string, pool: keyof typeof POOLS): string;
}

function installed(): string | undefined {
  return findProgram('pgbouncer') ?? (existsSync(DEBIAN_PATH) ? DEBIAN_PATH : undefined);
}

export async function providePgBouncer(): Promise<string> {
  if (!installed()) await installWithApt(['pgbouncer'], { onProgress: say });
  const program =
    installed() ?? (findProgram('apt-get') && !OWNER && join(await unpackDebian('pgbouncer'), DEBIAN_PATH));
  if (program) return program;
  throw new Error(`These tests need PgBouncer. Put it on the PATH, or install it with: ${aptCommand(['pgbouncer'])}`);
}

/** On a free loopback port, in front of a server that trusts these users. */
export async function startPgBouncer(server: Postgres, users: string[], asksPassword = false): Promise<PgBouncer> {
  const [program, port] = await Promise.all([providePgBouncer(), freePort(), sweepOwnedFolders(FOLDER_PREFIX)]);
  const folder = await makeOwnedFolder(FOLDER_PREFIX);
  if (OWNER) await chown(folder, OWNER.uid, OWNER.gid);
  const settings = [
    '[databases]',
    ...Object.entries(POOLS).map(
      ([name, pool]) => `${name} = host=${LOOPBACK} port=${server.port} dbname=postgres ${pool}`,
    ),
    '[pgbouncer]',
    `listen_addr = ${LOOPBACK}`,
    `listen_port = ${port}`,
    'unix_socket_dir =',
    `auth_type = ${asksPassword ? 'scram-sha-256' : 'trust'}`,
    'auth_file = users.txt',
  ];
  await writeFile(join(folder, 'pgbouncer.ini'), `${settings.join('\n')}\n`);
  await writeFile(join(folder, 'users.txt'), users.map((user) => `"${user}" "${PASSWORD}"\n`).join(''));
  const env = environmentFor(join(program, '../../lib'));
  const child = spawn(program, ['pgbouncer.ini'], { ...OWNER, env, cwd: folder, stdio: ['ignore', 'ignore', 'pipe'] });
  const abandon = (): boolean => child.kill('SIGKILL');
  process.once('exit', abandon);
  await watch(child, 'process up');
  return {
    urlOf: (user, pool) => `postgres://${user}${asksPassword ? `:${PASSWORD}` : ''}@${LOOPBACK}:${port}/${pool}`,
    async [Symbol.asyncDispose]() {
      process.off('exit', abandon);
      if (abandon()) await once(child, 'exit');
      await removeFolder(folder);
    },
  };
}
