import type { Statement, StoreThread } from '../store-thread.ts';
import { ANY_OF } from './clusters.ts';

export interface StoredNote {
  value: unknown;
  /** Which topic of that name. Null where the broker does not say, and in what format 4 stored. */
  topicInstance: string | null;
}

function removal(clusters: string[], topic: string, kind: string): Statement {
  const sql = `DELETE FROM topic_notes WHERE cluster IN (${ANY_OF}) AND topic = ? AND kind = ?`;
  return [sql, JSON.stringify(clusters), topic, kind];
}

/** What Weir remembers about topics: one JSON value for each kind of note. */
export class NoteTable {
  readonly #thread: StoreThread;

  constructor(thread: StoreThread) {
    this.#thread = thread;
  }

  /** The note of each cluster that has one, newest first. */
  async list(topic: string, kind: string): Promise<(StoredNote & { cluster: string })[]> {
    const sql = `SELECT cluster, value, topic_instance AS topicInstance FROM topic_notes WHERE topic = ? AND kind = ?
      ORDER BY rowid DESC`;
    const rows = await this.#thread.read<StoredNote & { cluster: string; value: string }>(sql, topic, kind);
    return rows.map((row) => ({ ...row, value: JSON.parse(row.value) }));
  }

  /** Stores it under the first of the cluster's records, in place of the same note under any. */
  async set(clusters: string[], topic: string, kind: string, { value, topicInstance }: StoredNote): Promise<void> {
    const sql = 'INSERT INTO topic_notes (cluster, topic, kind, value, topic_instance) VALUES (?, ?, ?, ?, ?)';
    await this.#thread.write(removal(clusters, topic, kind), [
      sql,
      clusters[0]!,
      topic,
      kind,
      JSON.stringify(value),
      topicInstance,
    ]);
  }

  async remove(clusters: string[], topic: string, kind: string): Promise<void> {
    await this.#thread.write(removal(clusters, topic, kind));
  }

  topicsWith(kind: string): Promise<{ cluster: string; topic: string }[]> {
    return this.#thread.read('SELECT cluster, topic FROM topic_notes WHERE kind = ?', kind);
  }
}
