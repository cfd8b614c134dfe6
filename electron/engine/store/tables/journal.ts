import type { Statement, StoreThread } from '../store-thread.ts';

export interface JournalKey {
  cluster: string;
  topic: string;
}

export interface JournalRow<Entry> {
  state: string;
  entry: Entry;
  /** Which topic of that name. Null where the broker does not say, and in what format 4 stored. */
  topicInstance: string | null;
}

function insertion({ cluster, topic }: JournalKey, { state, entry, topicInstance }: JournalRow<unknown>): Statement {
  const sql =
    'INSERT INTO replay_journal (cluster, topic, state, entry, topic_instance) VALUES (?, ?, ?, ?, ?) RETURNING id';
  return [sql, cluster, topic, state, JSON.stringify(entry), topicInstance];
}

/** What became of replayed dead letters. `dead-letters/journal.ts` gives the entries their meaning. */
export class JournalTable {
  readonly #thread: StoreThread;

  constructor(thread: StoreThread) {
    this.#thread = thread;
  }

  /** Oldest first: every row of the topic, or those in one state. */
  async list<Entry>(
    { cluster, topic }: JournalKey,
    state: string | null = null,
  ): Promise<(JournalRow<Entry> & { id: number })[]> {
    const sql = `SELECT id, state, entry, topic_instance AS topicInstance FROM replay_journal
      WHERE cluster = ?1 AND topic = ?2 AND (?3 IS NULL OR state = ?3) ORDER BY id`;
    const rows = await this.#thread.read<JournalRow<string> & { id: number }>(sql, cluster, topic, state);
    return rows.map((row) => ({ ...row, entry: JSON.parse(row.entry) as Entry }));
  }

  /** Gives the new row's id. */
  async add(key: JournalKey, row: JournalRow<unknown>): Promise<number> {
    const [added] = await this.#thread.write<{ id: number }>(insertion(key, row));
    return added!.id;
  }

  /** Adds rows and, in the same transaction, removes the one with the id `replaces`. */
  async replace(key: JournalKey, replaces: number | null, rows: JournalRow<unknown>[]): Promise<void> {
    await this.#thread.write(
      ['DELETE FROM replay_journal WHERE id = ?', replaces],
      ...rows.map((row) => insertion(key, row)),
    );
  }
}
