import { closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { parentPort, workerData } from 'node:worker_threads';
import { messageOf } from '../../../shared/model/errors.ts';
import { MIGRATIONS } from './migrations.ts';
import type { StoreReply, StoreRequest } from './store.ts';

const BUSY_TIMEOUT_MS = 5000;
const file = String(workerData);
let database: DatabaseSync | undefined;

function inTransaction<T>(db: DatabaseSync, work: () => T): T {
  db.exec('BEGIN IMMEDIATE');
  try {
    const result = work();
    db.exec('COMMIT');
    return result;
  } catch (error) {
    if (db.isTransaction) db.exec('ROLLBACK');
    throw error;
  }
}

function versionOf(db: DatabaseSync): number {
  const version = Number(db.prepare('PRAGMA user_version').get()?.user_version);
  if (version > MIGRATIONS.length) throw new Error(`a newer Weir wrote it (format ${version})`);
  return version;
}

function open(): DatabaseSync {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  closeSync(openSync(file, 'a', 0o600));
  const db = new DatabaseSync(file, { timeout: BUSY_TIMEOUT_MS });
  try {
    if (versionOf(db) < MIGRATIONS.length) {
      db.exec('PRAGMA journal_mode = WAL');
      inTransaction(db, () => {
        // Asked again under the lock: the app and the command line can start together.
        for (const step of MIGRATIONS.slice(versionOf(db))) db.exec(step);
        db.exec(`PRAGMA user_version = ${MIGRATIONS.length}`);
      });
    }
    return db;
  } catch (error) {
    db.close();
    throw error;
  }
}

function answer({ id, statements, writes }: StoreRequest): StoreReply {
  try {
    const db = (database ??= open());
    const run = (): unknown[] => statements.flatMap(([sql, ...values]) => db.prepare(sql).all(...values));
    return { id, rows: writes ? inTransaction(db, run) : run() };
  } catch (error) {
    return { id, error: messageOf(error) };
  }
}

parentPort?.on('message', (request: StoreRequest | 'close') => {
  if (request !== 'close') return parentPort?.postMessage(answer(request));
  database?.close();
  parentPort?.close();
});
