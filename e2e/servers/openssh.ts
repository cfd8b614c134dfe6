// Debian's sshd, unpacked and never installed. Its one account exists only in a file that nss_wrapper shows to it, so
// it needs no privileges and changes nothing on the system.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, globSync, readdirSync, readFileSync } from 'node:fs';
import { chmod, chown, copyFile, writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { tmpdir, userInfo } from 'node:os';
import { basename, join } from 'node:path';
import { say } from '../../build/project.ts';
import {
  cachePath,
  installOnce,
  makeOwnedFolder,
  removeFolder,
  sweepOwnedFolders,
} from '../../electron/sandbox/cache.ts';
import { LOOPBACK } from '../../electron/sandbox/ports.ts';
import { runProgram } from '../../electron/sandbox/programs.ts';
import { FAR_DOMAIN, listen, sshKeyPair } from './tunnels.ts';
import type { TunnelServer } from './tunnels.ts';

const FOLDER_PREFIX = join(tmpdir(), 'weir-sshd-');
/** As root, sshd would need an account and a folder on the system. */
const OWNER = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;
const FAR_HOSTS = ['admin', 'bootstrap', 'broker', 'issuer', 'nats', 'registry', 'service'].map(
  (name) => `${name}.${FAR_DOMAIN}`,
);
/** OpenSSH 9.8 and 10 each moved a part of sshd into a program of its own. */
const PARTS = { SshdSessionPath: 'sshd-session', SshdAuthPath: 'sshd-auth' };

export interface SshServer extends TunnelServer {
  /** As lines of a .pub file: an Ed25519 key, then an ECDSA one. */
  hostKeys: [string, string];
  /** The methods with which clients tried to sign in. */
  attempts: string[];
}

export function provideOpenSsh(): Promise<string> {
  return installOnce(cachePath('openssh-debian'), { onProgress: say }, async (staging) => {
    say('Unpacking OpenSSH from its Debian packages');
    const wanted = ['openssh-server', 'libnss-wrapper'];
    const plan = await runProgram('apt-get', ['install', '--simulate', '--no-install-recommends', ...wanted]);
    const libraries = [...plan.matchAll(/^Inst (lib\S+) \(/gm)].map(([, name]) => name!);
    await runProgram('apt-get', ['download', ...new Set([...wanted, ...libraries])], { cwd: staging });
    for (const file of readdirSync(staging)) await runProgram('dpkg-deb', ['-x', file, 'root'], { cwd: staging });
    return join(staging, 'root');
  });
}

/** Lets in the user `operator`, and forwards only to loopback. `publicKey` may be several lines. */
export async function startSshServer(allowed: { publicKey?: string; password?: string }): Promise<SshServer> {
  const root = await provideOpenSsh();
  await sweepOwnedFolders(FOLDER_PREFIX);
  const folder = await makeOwnedFolder(FOLDER_PREFIX);
  const inFolder = (name: string): string => join(folder, name);
  // Copied, since the cache may be in a home that the server's user cannot enter.
  const programs = globSync(['usr/sbin/sshd', 'usr/lib/openssh/sshd-*', '{,usr/}lib/*-linux-*/*.so*'], { cwd: root });
  for (const file of programs) await copyFile(join(root, file), inFolder(basename(file)));

  const { uid, gid } = OWNER ?? userInfo();
  const hash = allowed.password ? (await runProgram('openssl', ['passwd', '-6', allowed.password])).trim() : '*';
  const pairs = [sshKeyPair(), sshKeyPair(undefined, 'ecdsa')] as const;
  const parts = Object.entries(PARTS).filter(([, program]) => existsSync(inFolder(program)));
  const files = {
    passwd: `operator:${hash}:${uid}:${gid}::${folder}:/bin/sh`,
    group: `operator:x:${gid}:`,
    hosts: FAR_HOSTS.map((host) => `${LOOPBACK} ${host}`).join('\n'),
    authorized_keys: allowed.publicKey ?? '',
    ed25519: pairs[0].private.trim(),
    ecdsa: pairs[1].private.trim(),
    log: '',
    sshd_config: [
      ...['ed25519', 'ecdsa'].map((key) => `HostKey ${inFolder(key)}`),
      ...parts.map(([setting, program]) => `${setting} ${inFolder(program)}`),
      `AuthorizedKeysFile ${inFolder('authorized_keys')}`,
      `PermitOpen ${[LOOPBACK, ...FAR_HOSTS].map((host) => `${host}:*`).join(' ')}`,
      'AllowTcpForwarding local',
      'MaxSessions 0',
      'StrictModes no',
      'LogLevel DEBUG1',
    ].join('\n'),
  };
  for (const [name, text] of Object.entries(files)) {
    await writeFile(inFolder(name), `${text}\n`, { mode: 0o600 });
    await chown(inFolder(name), uid, gid);
  }
  await chmod(folder, 0o755);
  const env = {
    LD_LIBRARY_PATH: folder,
    LD_PRELOAD: inFolder('libnss_wrapper.so'),
    NSS_WRAPPER_PASSWD: inFolder('passwd'),
    NSS_WRAPPER_GROUP: inFolder('group'),
    NSS_WRAPPER_HOSTS: inFolder('hosts'),
  };
  const args = ['-f', inFolder('sshd_config')];
  await runProgram(inFolder('sshd'), [...args, '-t'], { env, cwd: folder, ...OWNER });

  // As under inetd: each sshd serves one socket and ends with it, so none outlives the tests.
  const ends: Promise<unknown>[] = [];
  const server = await listen(
    createServer((socket) => {
      const sshd = spawn(inFolder('sshd'), [...args, '-i', '-E', inFolder('log')], { env, cwd: folder, ...OWNER });
      ends.push(once(sshd, 'exit'));
      sshd.stdin.on('error', () => socket.destroy());
      socket.on('close', () => [sshd.stdin, sshd.stdout].map((stream) => stream.destroy()));
      socket.pipe(sshd.stdin);
      sshd.stdout.pipe(socket);
    }),
    [],
  );
  const logged = (pattern: RegExp): string[] =>
    [...readFileSync(inFolder('log'), 'utf8').matchAll(pattern)].map((match) => match.slice(1).join(':'));
  return {
    ...server,
    hostKeys: [pairs[0].public, pairs[1].public],
    get destinations() {
      return logged(/server_request_direct_tcpip: .* target (\S+) port (\d+)/g);
    },
    get attempts() {
      return logged(/userauth-request for user .* method (\S+)/g);
    },
    async [Symbol.asyncDispose]() {
      await server[Symbol.asyncDispose]();
      await Promise.all(ends);
      await removeFolder(folder);
    },
  };
}
