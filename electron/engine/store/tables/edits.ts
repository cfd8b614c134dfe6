import type { Statement, StoreThread } from '../store-thread.ts';
import { ANY_OF } from './clusters.ts';

export interface EditRow {
  /** Its `journalId`. */
  letter: string;
  text: string;
  at: number;
  /** Which topic of that name. Null where the broker does not say. */
  topicInstance: string | null;
}

function removal(clusters: string[], topic: string, letters: string[]): Statement {
  const sql = `DELETE FROM letter_edits WHERE cluster IN (${ANY_OF}) AND topic = ? AND letter IN (${ANY_OF})`;
  return [sql, JSON.stringify(clusters), topic, JSON.stringify(letters)];
}

/** The values that operators have written for dead letters, until those are replayed or discarded. */
export class EditTable {
  readonly #thread: StoreThread;

  constructor(thread: StoreThread) {
    this.#thread = thread;
  }

  /** Of every cluster, oldest first. */
  async list(topic: string): Promise<(EditRow & { cluster: string })[]> {
    // As JSON, since Electron's SQLite gives text only up to its first NUL.
    const sql = `SELECT cluster, letter, json_quote(text) AS text, at, topic_instance AS topicInstance
      FROM letter_edits WHERE topic = ? ORDER BY at`;
    const rows = await this.#thread.read<EditRow & { cluster: string }>(sql, topic);
    return rows.map((row) => ({ ...row, text: JSON.parse(row.text) as string }));
  }

  /** Stores it under the first of the cluster's records, in place of the letter's edit under any. */
  async set(clusters: string[], topic: string, { letter, text, at, topicInstance }: EditRow): Promise<void> {
    const sql = 'INSERT INTO letter_edits (cluster, topic, letter, text, at, topic_instance) VALUES (?, ?, ?, ?, ?, ?)';
    await this.#thread.write(removal(clusters, topic, [letter]), [
      sql,
      clusters[0]!,
      topic,
      letter,
      text,
      at,
      topicInstance,
    ]);
  }

  async remove(clusters: string[], topic: string, letters: string[]): Promise<void> {
    await this.#thread.write(removal(clusters, topic, letters));
  }
}
