import { once } from 'node:events';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { traceError } from '../../../shared/model/error-trace.ts';
import type { StoreHealth } from '../../../shared/model/support-bundle.ts';
import { workerFile } from '../../async/worker-file.ts';
import { MIGRATIONS } from './migrations.ts';

export type StoreInspection = Omit<StoreHealth, 'knownFormat' | 'bytesByFile'>;

const STORE_FILE = 'weir.db';

async function sizesOfFiles(home: string): Promise<Record<string, number>> {
  const sizes: Record<string, number> = {};
  const ifMissing = (error: NodeJS.ErrnoException): undefined => {
    if (error.code !== 'ENOENT') throw error;
  };
  for (const name of (await readdir(home).catch(ifMissing)) ?? []) {
    const status = name.startsWith(STORE_FILE) ? await stat(join(home, name)).catch(ifMissing) : undefined;
    if (status) sizes[name] = status.size;
  }
  return sizes;
}

/** Opens the store read-only on a thread of its own, so that it is neither migrated nor set aside for being looked at. */
export async function storeHealth(home: string): Promise<StoreHealth> {
  const unread = { format: null, knownFormat: MIGRATIONS.length, rowsByTable: null, bytesByFile: {} };
  try {
    const bytesByFile = await sizesOfFiles(home);
    if (!(STORE_FILE in bytesByFile)) return { state: 'absent', ...unread, bytesByFile };
    // Some Node 24 releases still call node:sqlite experimental, on stderr.
    const options = { workerData: join(home, STORE_FILE), execArgv: ['--disable-warning=ExperimentalWarning'] };
    const worker = new Worker(workerFile('health-worker', import.meta.url), options);
    const [inspection] = (await once(worker, 'message')) as [StoreInspection];
    return { ...inspection, knownFormat: MIGRATIONS.length, bytesByFile };
  } catch (error) {
    return { state: 'unreadable', ...unread, error: traceError(error) };
  }
}
