import type { Mute } from '../../../../shared/model/finding.ts';
import type { StoreThread } from '../store-thread.ts';
import { ANY_OF } from './clusters.ts';

export class MuteTable {
  readonly #thread: StoreThread;

  constructor(thread: StoreThread) {
    this.#thread = thread;
  }

  async isEmpty(): Promise<boolean> {
    return (
      (await this.#thread.read('SELECT 1 FROM mutes WHERE until IS NULL OR until > ? LIMIT 1', Date.now())).length === 0
    );
  }

  /** Those that have not expired. */
  list(clusters: string[]): Promise<Mute[]> {
    const sql = `SELECT topic, code, nullif(subject, '') AS subject, until FROM mutes
      WHERE cluster IN (${ANY_OF}) AND (until IS NULL OR until > ?) ORDER BY topic, code, subject`;
    return this.#thread.read<Mute>(sql, JSON.stringify(clusters), Date.now());
  }

  /** Stores it under the first of the cluster's records, in place of the same mute under any. */
  async add(clusters: string[], { topic, code, subject, until }: Mute): Promise<void> {
    await this.#thread.write(
      ['DELETE FROM mutes WHERE until <= ?', Date.now()],
      [
        `DELETE FROM mutes WHERE cluster IN (${ANY_OF}) AND topic = ? AND code = ? AND subject = ?`,
        JSON.stringify(clusters),
        topic,
        code,
        subject ?? '',
      ],
      ['INSERT INTO mutes VALUES (?, ?, ?, ?, ?)', clusters[0]!, topic, code, subject ?? '', until],
    );
  }

  /** Removes whichever mutes cover the finding. False if none does. */
  async lift(clusters: string[], { topic, code, subject }: Omit<Mute, 'until'>): Promise<boolean> {
    const sql = `DELETE FROM mutes WHERE cluster IN (${ANY_OF}) AND topic = ? AND code = ? AND subject IN ('', coalesce(?, subject))
      RETURNING code`;
    return (await this.#thread.write([sql, JSON.stringify(clusters), topic, code, subject])).length > 0;
  }
}
