import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '@nats-io/transport-node';
import type { NodeConnectionOptions } from '@nats-io/transport-node';
import {
  cachePath,
  installOnce,
  makeOwnedFolder,
  removeFolder,
  sweepOwnedFolders,
} from '../../electron/sandbox/cache.ts';
import { freePort, LOOPBACK } from '../../electron/sandbox/ports.ts';
import { findProgram, runProgram } from '../../electron/sandbox/programs.ts';
import { provideTool, type Tool } from '../../electron/sandbox/tools.ts';

const PROGRAMS = {
  'nats-server': { module: 'github.com/nats-io/nats-server/v2', version: '2.15.3' },
  nats: { module: 'github.com/nats-io/natscli/nats', version: '0.5.0' },
};
const FORMING_MS = 60_000;
const GO: Tool = {
  name: 'Go 1.21 or later',
  neededBy: 'Building NATS',
  find: () => findProgram('go', ['/usr/local/go/bin', cachePath('tools', 'go', 'bin')]),
  conda: 'go',
  apt: 'golang-go',
  brew: 'go',
  windowsCommand: 'winget install GoLang.Go',
};

/** Runs the server until its own standard input closes, so that a killed test run leaves none behind. */
const TETHER = `const server = require('node:child_process').spawn(process.argv[1], process.argv.slice(2), { stdio: ['ignore', 'inherit', 'inherit'] });
server.on('close', () => process.exit());
process.stdin.on('data', () => server.kill('SIGTERM')).on('close', () => server.kill('SIGKILL'));`;

/** Compiled from its makers' module the first time, which takes a minute or two. */
export async function natsProgram(name: keyof typeof PROGRAMS): Promise<string> {
  const { module, version } = PROGRAMS[name];
  const setup = { onProgress: (text: string) => console.error(text) };
  const folder = await installOnce(cachePath(`${name}-${version}`), setup, async (staging) => {
    const go = await provideTool(GO, setup);
    setup.onProgress(`Compiling ${name} ${version}`);
    const env = { ...process.env, GOBIN: join(staging, 'bin'), CGO_ENABLED: '0' };
    await runProgram(go, ['install', '-ldflags=-s -w', `${module}@v${version}`], { env, cwd: staging });
    return env.GOBIN;
  });
  return join(folder, process.platform === 'win32' ? `${name}.exe` : name);
}

export interface NatsServer extends AsyncDisposable {
  url: string;
  /** `host:port`. */
  address: string;
  /** Kills it, and starts it again on the same port with its data. */
  restart(): Promise<void>;
  kill(): Promise<void>;
  /** Lets it hand over what it leads and tell its cluster, which otherwise takes minutes to call it offline. */
  shutDown(): Promise<void>;
}

async function launch(program: string, file: string): Promise<(how?: 'gently') => Promise<void>> {
  const child = spawn(process.execPath, ['-e', TETHER, program, '-c', file], { stdio: ['pipe', 'ignore', 'pipe'] });
  const closed = once(child, 'close');
  let log = '';
  await new Promise<void>((resolve, reject) => {
    createInterface({ input: child.stderr }).on('line', (line) => {
      log = `${log}${line}\n`.slice(-4000);
      if (line.includes('Server is ready')) resolve();
    });
    closed.then(() => reject(new Error(`NATS stopped. Its log ends:\n${log}`)), reject);
  });
  return async (how) => {
    if (how === 'gently') child.stdin.write('\n');
    else child.stdin.end();
    await closed;
  };
}

/** A real server with JetStream on a free loopback port. `settings` are those of its configuration file. */
export async function startNats({ domain, ...settings }: Record<string, unknown> = {}): Promise<NatsServer> {
  const program = await natsProgram('nats-server');
  const prefix = join(tmpdir(), 'weir-nats-');
  await sweepOwnedFolders(prefix);
  const [folder, address] = [await makeOwnedFolder(prefix), `${LOOPBACK}:${await freePort()}`];
  const file = join(folder, 'nats.conf');
  await writeFile(
    file,
    JSON.stringify({ listen: address, jetstream: { store_dir: folder, domain }, ...settings }, null, 2),
  );
  let stop = await launch(program, file);
  return {
    url: `nats://${address}`,
    address,
    async restart() {
      await stop();
      stop = await launch(program, file);
    },
    kill: () => stop(),
    shutDown: () => stop('gently'),
    async [Symbol.asyncDispose]() {
      await stop();
      await removeFolder(folder);
    },
  };
}

export interface NatsCluster extends AsyncDisposable {
  /** Named and tagged `n0`, `n1` and `n2`. The last two also have the tag `pair`. */
  servers: NatsServer[];
}

/** It leaves requests unanswered until it has elected a leader. */
export async function startNatsCluster(settings: Record<string, unknown> = {}): Promise<NatsCluster> {
  const addresses = [await freePort(), await freePort(), await freePort()].map((port) => `${LOOPBACK}:${port}`);
  const routes = addresses.map((address) => `nats://${address}`);
  const servers = await Promise.all(
    addresses.map((listen, index) =>
      startNats({
        server_name: `n${index}`,
        server_tags: [`n${index}`, ...(index > 0 ? ['pair'] : [])],
        cluster: { name: 'three', listen, routes },
        ...settings,
      }),
    ),
  );
  return {
    servers,
    async [Symbol.asyncDispose]() {
      await Promise.all(servers.map((server) => server[Symbol.asyncDispose]()));
    },
  };
}

/** Until it has a leader that knows all three servers, which it does once it can place a stream on them. */
export async function untilFormed({ servers }: NatsCluster, options: NodeConnectionOptions = {}): Promise<void> {
  const connection = await connect({ servers: servers[0]!.url, ...options });
  try {
    let answer = '';
    for (const deadline = Date.now() + FORMING_MS; !answer.includes('"config"'); await sleep(50)) {
      if (Date.now() > deadline) throw new Error(`The NATS cluster did not form: ${answer}`);
      answer = await connection
        .request('$JS.API.STREAM.CREATE.formed', '{"name":"formed","num_replicas":3}', { timeout: 500 })
        .then((reply) => reply.string(), String);
    }
    await connection.request('$JS.API.STREAM.DELETE.formed', '', { timeout: FORMING_MS });
  } finally {
    await connection.close();
  }
}
