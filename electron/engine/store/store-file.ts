import { existsSync, mkdirSync, readdirSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { pathToFileURL } from 'node:url';
import { storeFailure } from './faults.ts';
import { MIGRATIONS } from './migrations.ts';

const BUSY_TIMEOUT_MS = 5000;
const SET_ASIDE = '.damaged-';

function inodeOf(path: string): bigint | undefined {
  return statSync(path, { bigint: true, throwIfNoEntry: false })?.ino;
}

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

/** The SQLite file, which other processes may create, migrate or set aside at any moment. */
export class StoreFile {
  readonly #path: string;
  readonly #onSetAside: (keptAt: string) => void;
  #db: DatabaseSync | undefined;
  /** Of the file that was opened last. */
  #inode: bigint | undefined;

  constructor(path: string, onSetAside: (keptAt: string) => void) {
    this.#path = path;
    this.#onSetAside = onSetAside;
  }

  use<T>(writes: boolean, work: (db: DatabaseSync) => T): T {
    this.#letGoIfMoved();
    const db = this.#db ?? this.#exclusively(() => this.#open());
    const checked = (): T => {
      // A newer Weir may have migrated it meanwhile.
      this.#versionOf(db);
      return work(db);
    };
    return writes ? inTransaction(db, checked) : checked();
  }

  /** Reads without the side files, for which a full disk has no room. Null unless the file alone is complete. */
  peek<Row>(work: (db: DatabaseSync) => Row[]): Row[] | null {
    if (statSync(`${this.#path}-wal`, { throwIfNoEntry: false })?.size) return null;
    using db = new DatabaseSync(new URL('?immutable=1', pathToFileURL(this.#path)), { readOnly: true });
    const version = this.#versionOf(db);
    if (version === 0) return [];
    return version === MIGRATIONS.length ? work(db) : null;
  }

  /** Renames the file and its log, unless another process has just done so. */
  setAside(): void {
    this.#exclusively(() => {
      if (inodeOf(this.#path) === this.#inode) {
        const keptAt = `${this.#path}${SET_ASIDE}${new Date().toISOString().replaceAll(/[-:.]/g, '')}`;
        // Closing first would copy the log into the damaged file, but Windows renames no open file.
        if (process.platform === 'win32') this.close();
        // The log goes first, so that a crash leaves none for the next store to replay.
        for (const suffix of ['-wal', '-shm', '']) {
          if (existsSync(this.#path + suffix)) renameSync(this.#path + suffix, keptAt + suffix);
        }
      }
      this.#letGoIfMoved();
    });
  }

  close(): void {
    this.#db?.close();
    this.#db = undefined;
  }

  #letGoIfMoved(): void {
    const inode = this.#inode;
    if (inode === undefined || inodeOf(this.#path) === inode) return;
    this.close();
    this.#inode = undefined;
    const folder = dirname(this.#path);
    const keptAt = (existsSync(folder) ? readdirSync(folder) : [])
      .filter((name) => name.startsWith(basename(this.#path) + SET_ASIDE))
      .map((name) => join(folder, name))
      .find((path) => inodeOf(path) === inode);
    if (keptAt) this.#onSetAside(keptAt);
  }

  /**
   * SQLite's own locks do not cover a rename, and it fails at once, without waiting, when two processes switch to WAL.
   * An empty database serves as the lock, since the system releases that however its holder ends.
   */
  #exclusively<T>(work: () => T): T {
    mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
    using lock = new DatabaseSync(`${this.#path}.lock`, { timeout: BUSY_TIMEOUT_MS });
    lock.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
    return work();
  }

  #versionOf(db: DatabaseSync): number {
    const version = Number(db.prepare('PRAGMA user_version').get()?.user_version);
    if (version <= MIGRATIONS.length) return version;
    const cause = `a newer Weir wrote it (format ${version}; this one knows up to ${MIGRATIONS.length})`;
    throw storeFailure(this.#path, cause, 'Upgrade Weir, or set WEIR_HOME to use another folder.');
  }

  #open(): DatabaseSync {
    // Only when absent: closing any descriptor of a file drops this process's locks on it.
    if (!existsSync(this.#path)) writeFileSync(this.#path, '', { flag: 'a', mode: 0o600 });
    this.#inode = inodeOf(this.#path);
    if (existsSync(`${this.#path}-wal`)) {
      // On closing, a writer would copy the log into a file that may be a newer version's, or damaged.
      using reader = new DatabaseSync(this.#path, { readOnly: true, timeout: BUSY_TIMEOUT_MS });
      this.#versionOf(reader);
    }
    const db = new DatabaseSync(this.#path, { timeout: BUSY_TIMEOUT_MS });
    try {
      if (this.#versionOf(db) < MIGRATIONS.length) {
        db.exec('PRAGMA journal_mode = WAL');
        inTransaction(db, () => {
          for (const step of MIGRATIONS.slice(this.#versionOf(db))) db.exec(step);
          db.exec(`PRAGMA user_version = ${MIGRATIONS.length}`);
        });
      }
      // What a job keeps for resuming can hold message values, which must not stay in the file's free pages.
      db.exec('PRAGMA secure_delete = ON');
      return (this.#db = db);
    } catch (error) {
      db.close();
      throw error;
    }
  }
}
