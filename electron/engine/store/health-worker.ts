import { DatabaseSync } from 'node:sqlite';
import { parentPort, workerData } from 'node:worker_threads';
import { traceError } from '../../../shared/model/error-trace.ts';
import { isDamage } from './faults.ts';
import type { StoreInspection } from './health.ts';
import { MIGRATIONS } from './migrations.ts';

const BUSY_TIMEOUT_MS = 5000;

function countRows(db: DatabaseSync): Record<string, number> {
  const tables = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'").all();
  const rowsIn = (table: string): number =>
    Number(db.prepare(`SELECT count(*) AS count FROM "${table.replaceAll('"', '""')}"`).get()?.count);
  return Object.fromEntries(tables.map(({ name }) => [String(name), rowsIn(String(name))]));
}

function inspect(path: string): StoreInspection {
  let format: number | null = null;
  try {
    using db = new DatabaseSync(path, { readOnly: true, timeout: BUSY_TIMEOUT_MS });
    format = Number(db.prepare('PRAGMA user_version').get()?.user_version);
    if (db.prepare('PRAGMA quick_check(1)').get()?.quick_check !== 'ok') {
      return { state: 'damaged', format, rowsByTable: null };
    }
    return { state: format > MIGRATIONS.length ? 'newer' : 'sound', format, rowsByTable: countRows(db) };
  } catch (error) {
    return { state: isDamage(error) ? 'damaged' : 'unreadable', format, rowsByTable: null, error: traceError(error) };
  }
}

parentPort?.postMessage(inspect(String(workerData)));
