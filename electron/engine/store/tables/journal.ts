import type { Statement, StoreThread } from '../store-thread.ts';
import { ANY_OF } from './clusters.ts';
import { leaseGuard } from './leases.ts';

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

export interface StoredRow<Entry> extends JournalRow<Entry> {
  id: number;
  cluster: string;
}

/** A row can name thousands of letters. */
const PAGE_ROWS = 64;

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

  /** Whether any cluster has rows for a topic of this name. */
  async mentions(topic: string): Promise<boolean> {
    return (await this.#thread.read('SELECT 1 FROM replay_journal WHERE topic = ? LIMIT 1', topic)).length > 0;
  }

  /** Oldest first, a page at a time: every row of the topic under these cluster records, or those in one state. */
  async *list<Entry>(clusters: string[], topic: string, state: string | null = null): AsyncGenerator<StoredRow<Entry>> {
    const sql = `SELECT id, cluster, state, entry, topic_instance AS topicInstance FROM replay_journal WHERE id IN (
        SELECT id FROM replay_journal
        WHERE cluster IN (${ANY_OF}) AND topic = ? AND state = coalesce(?, state) AND id > ? ORDER BY id LIMIT ${PAGE_ROWS}
      ) ORDER BY id`;
    let rows: StoredRow<string>[] = [];
    do {
      rows = await this.#thread.read(sql, JSON.stringify(clusters), topic, state, rows.at(-1)?.id ?? 0);
      for (const row of rows) yield { ...row, entry: JSON.parse(row.entry) as Entry };
    } while (rows.length === PAGE_ROWS);
  }

  /**
   * Adds rows and, in the same transaction, removes those with the ids `replaces`. Gives the ids of the new rows. It
   * fails for a run that has lost its lease, whose successor may have settled those rows otherwise.
   */
  async replace(
    key: JournalKey,
    leaseToken: string,
    replaces: number[],
    rows: JournalRow<unknown>[],
  ): Promise<number[]> {
    const added = await this.#thread.write<{ id: number }>(
      leaseGuard(leaseToken),
      ...replaces.map((id): Statement => ['DELETE FROM replay_journal WHERE id = ?', id]),
      ...rows.map((row) => insertion(key, row)),
    );
    return added.map(({ id }) => id);
  }
}
