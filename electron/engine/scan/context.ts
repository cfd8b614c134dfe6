import type { Connection } from '../connections/connection.ts';
import type { CallContext } from '../connections/context.ts';
import type { WorkerPool } from './worker-pool.ts';

/** What a scan needs: a connection to read from, and workers to filter what it reads. */
export interface ScanContext {
  connection: Connection;
  pool: WorkerPool;
}

/** The context of an operation that may scan. */
export interface ScanCallContext extends CallContext {
  pool: WorkerPool;
}

export async function openScanContext(
  { connection }: { connection: string },
  context: ScanCallContext,
): Promise<ScanContext> {
  return { connection: await context.connections.open(connection), pool: context.pool };
}
