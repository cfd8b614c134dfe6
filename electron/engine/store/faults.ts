import { statfsSync } from 'node:fs';
import { dirname } from 'node:path';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';

const SQLITE = { BUSY: 5, IOERR: 10, CORRUPT: 11, FULL: 13, CANTOPEN: 14, NOTADB: 26 };
const NEARLY_FULL_BYTES = 1024 * 1024;

function isSqlite(error: unknown, ...codes: number[]): boolean {
  // The low byte of an extended result code is the primary one.
  return codes.includes(((error as { errcode?: number }).errcode ?? 0) & 0xff);
}

export function isDamage(error: unknown): boolean {
  return isSqlite(error, SQLITE.CORRUPT, SQLITE.NOTADB);
}

/** SQLite calls it an I/O error when there is no room for its own side files. */
export function isDiskFull(error: unknown, file: string): boolean {
  const { code } = error as NodeJS.ErrnoException;
  if (isSqlite(error, SQLITE.FULL) || code === 'ENOSPC' || code === 'EDQUOT') return true;
  if (!isSqlite(error, SQLITE.IOERR, SQLITE.CANTOPEN)) return false;
  try {
    const { bavail, bsize } = statfsSync(dirname(file));
    return bavail * bsize < NEARLY_FULL_BYTES;
  } catch {
    // The caller then reports SQLite's own error.
    return false;
  }
}

export function storeFailure(file: string, cause: string, remedy = 'Set WEIR_HOME to use another folder.'): WeirError {
  const hint = `Nothing in it was changed. ${remedy}`;
  return new WeirError('STORE_FAILED', `Cannot use the store ${file}: ${cause}.`, { hint });
}

export function refusalAfterDamage(): WeirError {
  return new WeirError('STORE_FAILED', 'Nothing is saved or sent just after the store was found damaged.', {
    hint: 'Check what is lost. Then acknowledge the notice in the window, or run the command again.',
  });
}

export function explain(error: unknown, file: string): WeirError {
  if (error instanceof WeirError) return error;
  const makeRoom = 'Weir changes no broker without recording it. Free some space, or set WEIR_HOME to another disk.';
  if (isDiskFull(error, file)) return storeFailure(file, 'its disk is full', makeRoom);
  if (isSqlite(error, SQLITE.IOERR)) return storeFailure(file, 'its disk is full, over a limit or failing', makeRoom);
  if (isSqlite(error, SQLITE.BUSY)) return storeFailure(file, 'another process keeps it locked', 'Try again.');
  return storeFailure(file, messageOf(error));
}
