import type { DatabaseSync } from 'node:sqlite';
import { parentPort, workerData } from 'node:worker_threads';
import { toFailure } from '../../../shared/model/errors.ts';
import { explain, isDamage, isDiskFull, refusalAfterDamage } from './faults.ts';
import { StoreFile } from './store-file.ts';
import type { StoreNews, StoreRequest } from './store-thread.ts';

const path = String(workerData);
const tell = (news: StoreNews): void => parentPort?.postMessage(news);
const file = new StoreFile(path, (keptAt) => tell({ keptAt }));

function rowsFor({ statements, writes }: StoreRequest): unknown[] {
  const run = (db: DatabaseSync): unknown[] => statements.flatMap(([sql, ...values]) => db.prepare(sql).all(...values));
  try {
    return file.use(writes, run);
  } catch (error) {
    if (isDamage(error)) {
      file.setAside();
      if (writes) throw refusalAfterDamage();
      return file.use(false, run);
    }
    const rows = !writes && isDiskFull(error, path) ? file.peek(run) : null;
    if (rows) return rows;
    throw error;
  }
}

parentPort?.on('message', (request: StoreRequest | 'close') => {
  if (request === 'close') {
    file.close();
    return parentPort?.close();
  }
  try {
    tell({ id: request.id, rows: rowsFor(request) });
  } catch (error) {
    tell({ id: request.id, failure: toFailure(explain(error, path)) });
  }
});
