import { createHash } from 'node:crypto';
import { profileSchema } from '../../../../shared/model/connection.ts';
import type { Profile } from '../../../../shared/model/connection.ts';
import type { Statement, StoreThread } from '../store-thread.ts';

export interface StoredConnection {
  profile: Profile;
  secretId: string | null;
  /** Differs whenever the profile or the secret does. */
  revision: string;
}

interface ConnectionRow {
  profile: string;
  secret_id: string | null;
}

function revisionOf(row: ConnectionRow): string {
  return createHash('sha256')
    .update(JSON.stringify([row.profile, row.secret_id]))
    .digest('base64url');
}

function fromRow(row: ConnectionRow): StoredConnection {
  return { profile: profileSchema.parse(JSON.parse(row.profile)), secretId: row.secret_id, revision: revisionOf(row) };
}

export class ConnectionTable {
  readonly #thread: StoreThread;

  constructor(thread: StoreThread) {
    this.#thread = thread;
  }

  async list(): Promise<StoredConnection[]> {
    const sql = 'SELECT profile, secret_id FROM connections ORDER BY name COLLATE NOCASE';
    return (await this.#thread.read<ConnectionRow>(sql)).map(fromRow);
  }

  /** Null if the name is taken. */
  async add(profile: Profile, secretId: string | null): Promise<StoredConnection | null> {
    const sql = 'INSERT OR IGNORE INTO connections VALUES (?, ?, ?) RETURNING profile, secret_id';
    const [row] = await this.#thread.write<ConnectionRow>([sql, profile.name, JSON.stringify(profile), secretId]);
    return row ? fromRow(row) : null;
  }

  /** Adds all of them or none. */
  async addAll(profiles: Profile[]): Promise<void> {
    const sql = 'INSERT INTO connections VALUES (?, ?, NULL)';
    await this.#thread.write(...profiles.map((profile): Statement => [sql, profile.name, JSON.stringify(profile)]));
  }

  /** Compare and set. Null, with nothing written, if `name` is gone or no longer at `revision`, or the new name is taken. */
  async replace(
    { name, revision }: { name: string; revision: string },
    profile: Profile,
    secretId: string | null,
  ): Promise<StoredConnection | null> {
    const [old] = await this.#thread.read<ConnectionRow>(
      'SELECT profile, secret_id FROM connections WHERE name = ?',
      name,
    );
    if (!old || revisionOf(old) !== revision) return null;
    const sql = `UPDATE OR IGNORE connections SET name = ?, profile = ?, secret_id = ?
      WHERE name = ? AND profile = ? AND secret_id IS ? RETURNING profile, secret_id`;
    const values = [profile.name, JSON.stringify(profile), secretId, name, old.profile, old.secret_id];
    const [row] = await this.#thread.write<ConnectionRow>([sql, ...values]);
    return row ? fromRow(row) : null;
  }

  async remove(name: string): Promise<void> {
    await this.#thread.write(['DELETE FROM connections WHERE name = ?', name]);
  }
}
