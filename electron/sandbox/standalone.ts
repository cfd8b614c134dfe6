import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { mkdir, readFile, stat, writeFile } from 'node:fs/promises';
import { get } from 'node:http';
import { networkInterfaces, tmpdir } from 'node:os';
import { join } from 'node:path';
import { WeirError } from '../../shared/model/errors.ts';
import { abortable } from '../net/abort.ts';
import { makeOwnedFolder, removeFolder, sweepOwnedFolders } from './cache.ts';
import { compileLauncher, LAUNCHER_CLASS } from './launcher.ts';
import { freePort, LOOPBACK } from './ports.ts';
import type { Setup } from './programs.ts';
import { PULSAR_VERSION, type Distribution, type JavaCommand } from './pulsar-install.ts';
import { awaitReadiness } from './readiness.ts';

export type BrokerSettings = Record<string, string | number | boolean>;

export interface StandaloneOptions extends Setup {
  /** Lines of broker.conf, over the defaults. A function may put files into the server's folder first. */
  settings?: BrokerSettings | ((folder: string) => Promise<BrokerSettings>);
  /** A super-user's token, when the settings switch authentication on. */
  adminToken?: string;
  /** In place of the sandbox's own Pulsar. */
  release?: Distribution;
}

export interface Standalone {
  serviceUrl: string;
  adminUrl: string;
  /** Holds the data, the settings and server.log. */
  folder: string;
  /** Ends the process and keeps its data. SIGTERM lets the broker say goodbye to its clients. */
  kill(signal?: 'SIGKILL' | 'SIGTERM'): Promise<void>;
  /** Starts it again after `kill`, on the same ports. */
  start(): Promise<void>;
  /** Ends the process and removes its data. */
  stop(): Promise<void>;
}

const PROBE_TIMEOUT_MS = 30_000;
const SHUTDOWN_TIMEOUT_MS = 20_000;
const SETTINGS_FILE = 'standalone.conf';
const LOG_FILE = 'server.log';

export function defaultSettings(): BrokerSettings {
  const loopback = Object.entries(networkInterfaces()).find(([, all]) => all?.some((one) => one.address === LOOPBACK));
  return {
    clusterName: 'standalone',
    bindAddress: LOOPBACK,
    advertisedAddress: LOOPBACK,
    allowLoopback: true,
    // On Windows, Java and Node have different names for an interface.
    ...(loopback && process.platform !== 'win32' ? { listeningInterface: loopback[0] } : {}),
    managedLedgerDefaultEnsembleSize: 1,
    managedLedgerDefaultWriteQuorum: 1,
    managedLedgerDefaultAckQuorum: 1,
    journalSyncData: false,
    // The bookie must accept the broker's largest message plus headers, or a full chunk is never stored.
    nettyMaxFrameSizeBytes: 5 * 1024 * 1024 + 10 * 1024,
    // A developer's disk is often fuller than a bookie tolerates.
    diskUsageThreshold: 0.999,
    diskUsageWarnThreshold: 0.998,
    transactionCoordinatorEnabled: true,
    brokerServiceCompactionMonitorIntervalInSeconds: 5,
    // Messages and topics stay, whether or not a subscription holds them.
    defaultRetentionTimeInMinutes: -1,
    defaultRetentionSizeInMB: -1,
    brokerDeleteInactiveTopicsEnabled: false,
  };
}

export function toProperties(settings: BrokerSettings): string {
  return Object.entries(settings)
    .map(([name, value]) => `${name}=${String(value).replaceAll('\\', '\\\\')}\n`)
    .join('');
}

interface Jvm {
  child: ChildProcess;
  ended: Promise<unknown>;
}

function launch(java: JavaCommand, folder: string, bookiePort: number): Jvm {
  const log = openSync(join(folder, LOG_FILE), 'a');
  const options = ['-Xmx2g', '-XX:MaxDirectMemorySize=2g', '-XX:-UsePerfData', `-Dweir.folder=${folder}`];
  // RocksDB and Netty unpack native libraries, which a killed JVM would leave in the system's temporary folder.
  options.push(`-Djava.io.tmpdir=${join(folder, 'tmp')}`);
  const flags = ['--no-functions-worker', '--no-stream-storage', '--bookkeeper-port', String(bookiePort)];
  const args = [...java.args, ...options, LAUNCHER_CLASS, '--config', join(folder, SETTINGS_FILE), ...flags];
  // In a process group of its own, it outlives a signal to ours for just long enough to remove its data.
  const child = spawn(java.program, args, {
    cwd: folder,
    stdio: ['pipe', log, log],
    detached: true,
    windowsHide: true,
  });
  closeSync(log);
  return { child, ended: new Promise((resolve) => child.on('exit', resolve).on('error', resolve)) };
}

/** The namespace is the last thing that a first start creates. No agent, so that no proxy setting applies. */
function isReady(adminUrl: string, token: string | undefined): Promise<boolean> {
  const headers = token === undefined ? {} : { authorization: `Bearer ${token}` };
  return new Promise((resolve) => {
    const options = { headers, agent: false, signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) };
    get(`${adminUrl}/admin/v2/namespaces/public/default`, options, (response) => {
      resolve(response.resume().statusCode === 200);
      // The broker refuses connections until it has started, and the caller limits the wait.
    }).on('error', () => resolve(false));
  });
}

async function startFailure(reason: string, folder: string): Promise<WeirError> {
  // A broker that ended before it wrote a log is reported without one.
  const log = await readFile(join(folder, LOG_FILE), 'utf8').catch(() => '');
  const lines = log.split('\n').filter((line) => /^\S/.test(line) && !line.startsWith('WARNING'));
  return new WeirError('SETUP_FAILED', `The local Pulsar ${reason}. Its log ends:\n${lines.slice(-8).join('\n')}`);
}

/** A real Pulsar on free loopback ports, installed first if need be. It ends with this process at the latest. */
export async function startStandalone(options: StandaloneOptions = {}): Promise<Standalone> {
  const java = await compileLauncher(options, options.release);
  const [brokerServicePort, webServicePort, bookiePort] = await Promise.all([freePort(), freePort(), freePort()]);
  const adminUrl = `http://${LOOPBACK}:${webServicePort}`;
  const folderPrefix = join(tmpdir(), 'weir-pulsar-');
  await sweepOwnedFolders(folderPrefix);
  const folder = await makeOwnedFolder(folderPrefix);
  let jvm: Jvm | undefined;

  async function start(): Promise<void> {
    if (jvm) return;
    const { child } = (jvm = launch(java, folder, bookiePort));
    const server = {
      isReady: () => abortable(isReady(adminUrl, options.adminToken), options.signal),
      hasEnded: () => child.exitCode !== null || child.signalCode !== null,
      logSize: async () => (await stat(join(folder, LOG_FILE))).size,
    };
    const reason = await awaitReadiness(server, options.signal ?? new AbortController().signal);
    if (reason !== undefined) throw await startFailure(reason, folder);
  }

  async function kill(signal: 'SIGKILL' | 'SIGTERM' = 'SIGKILL'): Promise<void> {
    if (!jvm) return;
    const { child, ended } = jvm;
    child.kill(signal);
    const killTimer = setTimeout(() => child.kill('SIGKILL'), SHUTDOWN_TIMEOUT_MS);
    await ended;
    clearTimeout(killTimer);
    jvm = undefined;
  }

  async function stop(): Promise<void> {
    await kill();
    await removeFolder(folder);
  }

  try {
    await mkdir(join(folder, 'tmp'));
    const extra = typeof options.settings === 'function' ? await options.settings(folder) : options.settings;
    const settings = { ...defaultSettings(), brokerServicePort, webServicePort, ...extra };
    await writeFile(join(folder, SETTINGS_FILE), toProperties(settings));
    options.onProgress?.(`Starting Pulsar ${options.release?.version ?? PULSAR_VERSION}`);
    await start();
  } catch (error) {
    await stop();
    throw error;
  }
  return { serviceUrl: `pulsar://${LOOPBACK}:${brokerServicePort}`, adminUrl, folder, kill, start, stop };
}
