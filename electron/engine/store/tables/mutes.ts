import type { Mute } from '../../../../shared/model/finding.ts';
import type { StoreThread } from '../store-thread.ts';

export class MuteTable {
  readonly #thread: StoreThread;

  constructor(thread: StoreThread) {
    this.#thread = thread;
  }

  /** Those that have not expired. */
  list(cluster: string): Promise<Mute[]> {
    const sql = `SELECT topic, code, nullif(subject, '') AS subject, until FROM mutes
      WHERE cluster = ? AND (until IS NULL OR until > ?) ORDER BY topic, code, subject`;
    return this.#thread.read<Mute>(sql, cluster, Date.now());
  }

  async add(cluster: string, { topic, code, subject, until }: Mute): Promise<void> {
    await this.#thread.write(
      ['DELETE FROM mutes WHERE until <= ?', Date.now()],
      ['INSERT OR REPLACE INTO mutes VALUES (?, ?, ?, ?, ?)', cluster, topic, code, subject ?? '', until],
    );
  }

  /** Removes whichever mutes cover the finding. False if none does. */
  async lift(cluster: string, { topic, code, subject }: Omit<Mute, 'until'>): Promise<boolean> {
    const sql = `DELETE FROM mutes WHERE cluster = ? AND topic = ? AND code = ? AND subject IN ('', coalesce(?, subject))
      RETURNING code`;
    return (await this.#thread.write([sql, cluster, topic, code, subject])).length > 0;
  }
}
