import { writeFile } from 'node:fs/promises';
import { availableParallelism, release, totalmem } from 'node:os';
import manifest from '../../../package.json' with { type: 'json' };
import { traceError } from '../../../shared/model/error-trace.ts';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import { formatBundle } from '../../../shared/model/support-bundle.ts';
import type { BundleSection, SupportBundle } from '../../../shared/model/support-bundle.ts';
import type { Connections } from '../connections/connections.ts';
import { storeHealth } from '../store/health.ts';
import type { Store } from '../store/store.ts';
import { readLog } from './read-log.ts';
import { connectionShape, jobShape, settingsShape } from './shapes.ts';

const FORMAT = 1;
const RECENT_JOBS = 50;
const RUNTIME_PARTS = ['node', 'electron', 'chrome', 'openssl', 'sqlite'];
const ABOUT =
  'This file names your hosts, connections, topics and subscriptions. It holds no secret, user name, message, filter or ' +
  'search text, and no text of an error. Weir has sent it nowhere.';

interface BundleSources {
  home: string;
  store: Store;
  connections: Connections;
}

async function section<T>(read: () => Promise<T>): Promise<BundleSection<T>> {
  try {
    return await read();
  } catch (error) {
    return { leftOut: 'It could not be read.', error: traceError(error) };
  }
}

function versions(): Record<string, string> {
  const runtime = Object.entries(process.versions).filter(([name]) => RUNTIME_PARTS.includes(name));
  return { weir: manifest.version, ...(Object.fromEntries(runtime) as Record<string, string>) };
}

/** Asks no broker and reads no secret. */
export async function supportBundle({ home, store, connections }: BundleSources): Promise<SupportBundle> {
  const health = await storeHealth(home);
  // Reading a damaged store would set it aside, and with it what the user is asking about.
  const stored = async <T>(read: () => Promise<T>): Promise<BundleSection<T>> =>
    health.state === 'damaged' ? { leftOut: 'The store is damaged.' } : section(read);
  return {
    weirSupportBundle: FORMAT,
    about: ABOUT,
    createdAt: new Date().toISOString(),
    versions: versions(),
    platform: {
      system: process.platform,
      release: release(),
      architecture: process.arch,
      processors: availableParallelism(),
      memoryBytes: totalmem(),
    },
    store: health,
    settings: await stored(async () => settingsShape(await store.settings.get())),
    connections: await stored(async () => (await connections.list()).map(connectionShape)),
    jobs: await stored(async () => (await store.jobs.list(RECENT_JOBS)).map(jobShape)),
    log: await section(() => readLog(home)),
  };
}

export async function saveBundle(bundle: SupportBundle, path: string): Promise<void> {
  await writeFile(path, formatBundle(bundle), { mode: 0o600 }).catch((cause: unknown) => {
    throw new WeirError('INVALID_INPUT', `Cannot write ${path}: ${messageOf(cause)}`, { cause });
  });
}
