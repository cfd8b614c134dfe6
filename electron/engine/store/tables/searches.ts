import { searchSchema } from '../../../../shared/model/search.ts';
import type { SavedSearch } from '../../../../shared/model/search.ts';
import type { StoreThread } from '../store-thread.ts';

export class SearchTable {
  readonly #thread: StoreThread;

  constructor(thread: StoreThread) {
    this.#thread = thread;
  }

  async list(): Promise<SavedSearch[]> {
    const sql =
      "SELECT name, search, search ->> '$.connection' AS connection FROM searches ORDER BY name COLLATE NOCASE";
    const rows = await this.#thread.read<{ name: string; search: string; connection: string | null }>(sql);
    return rows.map(({ name, search, connection }) => ({
      name,
      search: searchSchema.parse(JSON.parse(search)),
      ...(connection !== null && { connection }),
    }));
  }

  async save({ name, search, connection }: SavedSearch): Promise<void> {
    const json = JSON.stringify({ ...search, connection });
    await this.#thread.write(['INSERT OR REPLACE INTO searches VALUES (?, ?)', name, json]);
  }

  /** Keeps a connection's searches with it when it is renamed. */
  async renameConnection(from: string, to: string): Promise<void> {
    const sql = "UPDATE searches SET search = json_set(search, '$.connection', ?) WHERE search ->> '$.connection' = ?";
    await this.#thread.write([sql, to, from]);
  }

  /** False if there is none of that name. */
  async remove(name: string): Promise<boolean> {
    return (await this.#thread.write(['DELETE FROM searches WHERE name = ? RETURNING name', name])).length > 0;
  }
}
