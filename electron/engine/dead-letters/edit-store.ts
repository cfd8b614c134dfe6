import type { EditRow, EditTable } from '../store/tables/edits.ts';

/** Which topic of which cluster a journal speaks of. Edits belong to the same one. */
export interface JournalScope {
  topic: string;
  instance: string | null;
  /** The records that are certainly of this cluster. */
  clusters(): Promise<string[]>;
  /** The record to write under. */
  register(): Promise<string>;
  /** Whether what was stored for that instance of the topic holds for this one. */
  applies(instance: string | null): boolean;
}

/** The kept edits of one topic's letters, by `journalId`. */
export class EditStore {
  readonly #table: EditTable;
  readonly #scope: JournalScope;

  constructor(table: EditTable, scope: JournalScope) {
    this.#table = table;
    this.#scope = scope;
  }

  async list(): Promise<Map<string, EditRow>> {
    const rows = await this.#table.list(this.#scope.topic);
    const clusters = rows.length > 0 ? await this.#scope.clusters() : [];
    const own = rows.filter(
      ({ cluster, topicInstance }) => clusters.includes(cluster) && this.#scope.applies(topicInstance),
    );
    return new Map(own.map((row) => [row.letter, row]));
  }

  async keep(letter: string, text: string): Promise<void> {
    const { topic, instance } = this.#scope;
    const clusters = [await this.#scope.register(), ...(await this.#scope.clusters())];
    await this.#table.set(clusters, topic, { letter, text, at: Date.now(), topicInstance: instance });
  }

  async drop(letters: string[]): Promise<void> {
    if (letters.length > 0) await this.#table.remove(await this.#scope.clusters(), this.#scope.topic, letters);
  }
}
