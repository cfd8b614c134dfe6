import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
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
process.stdin.on('close', () => server.kill('SIGKILL')).resume();`;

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
}

async function launch(program: string, file: string): Promise<() => Promise<void>> {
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
  return async () => {
    child.stdin.end();
    await closed;
  };
}

/** A real server with JetStream on a free loopback port. `settings` are those of its configuration file. */
export async function startNats(settings: Record<string, unknown> = {}): Promise<NatsServer> {
  const program = await natsProgram('nats-server');
  const prefix = join(tmpdir(), 'weir-nats-');
  await sweepOwnedFolders(prefix);
  const [folder, address] = [await makeOwnedFolder(prefix), `${LOOPBACK}:${await freePort()}`];
  const file = join(folder, 'nats.conf');
  await writeFile(file, JSON.stringify({ listen: address, jetstream: { store_dir: folder }, ...settings }, null, 2));
  let stop = await launch(program, file);
  return {
    url: `nats://${address}`,
    address,
    async restart() {
      await stop();
      stop = await launch(program, file);
    },
    async [Symbol.asyncDispose]() {
      await stop();
      await removeFolder(folder);
    },
  };
}
