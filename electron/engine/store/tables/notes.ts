import type { StoreThread } from '../store-thread.ts';

export interface StoredNote {
  value: unknown;
  /** Which topic of that name. Null where the broker does not say, and in what format 4 stored. */
  topicInstance: string | null;
}

/** What Weir remembers about topics: one JSON value for each kind of note. */
export class NoteTable {
  readonly #thread: StoreThread;

  constructor(thread: StoreThread) {
    this.#thread = thread;
  }

  async get(cluster: string, topic: string, kind: string): Promise<StoredNote | null> {
    const sql =
      'SELECT value, topic_instance AS topicInstance FROM topic_notes WHERE cluster = ? AND topic = ? AND kind = ?';
    const [row] = await this.#thread.read<StoredNote & { value: string }>(sql, cluster, topic, kind);
    return row ? { ...row, value: JSON.parse(row.value) } : null;
  }

  async set(cluster: string, topic: string, kind: string, { value, topicInstance }: StoredNote): Promise<void> {
    const sql =
      'INSERT OR REPLACE INTO topic_notes (cluster, topic, kind, value, topic_instance) VALUES (?, ?, ?, ?, ?)';
    await this.#thread.write([sql, cluster, topic, kind, JSON.stringify(value), topicInstance]);
  }

  async remove(cluster: string, topic: string, kind: string): Promise<void> {
    await this.#thread.write([
      'DELETE FROM topic_notes WHERE cluster = ? AND topic = ? AND kind = ?',
      cluster,
      topic,
      kind,
    ]);
  }

  async topicsWith(cluster: string, kind: string): Promise<string[]> {
    const sql = 'SELECT topic FROM topic_notes WHERE cluster = ? AND kind = ?';
    return (await this.#thread.read<{ topic: string }>(sql, cluster, kind)).map(({ topic }) => topic);
  }
}
