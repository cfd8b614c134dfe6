import { searchSchema } from '../../../../shared/model/search.ts';
import type { Search } from '../../../../shared/model/search.ts';
import type { StoreThread } from '../store-thread.ts';

export class SearchTable {
  readonly #thread: StoreThread;

  constructor(thread: StoreThread) {
    this.#thread = thread;
  }

  async list(): Promise<{ name: string; search: Search }[]> {
    const sql = 'SELECT name, search FROM searches ORDER BY name COLLATE NOCASE';
    const rows = await this.#thread.read<{ name: string; search: string }>(sql);
    return rows.map(({ name, search }) => ({ name, search: searchSchema.parse(JSON.parse(search)) }));
  }

  async save(name: string, search: Search): Promise<void> {
    await this.#thread.write(['INSERT OR REPLACE INTO searches VALUES (?, ?)', name, JSON.stringify(search)]);
  }

  /** False if there is none of that name. */
  async remove(name: string): Promise<boolean> {
    return (await this.#thread.write(['DELETE FROM searches WHERE name = ? RETURNING name', name])).length > 0;
  }
}
