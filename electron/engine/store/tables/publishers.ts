import type { StoreThread } from '../store-thread.ts';

/** Far longer than a broker takes a silent producer for an active one. */
const KEPT_MS = 3_600_000;

/** The tokens of Weir's publishers that have finished lately. A broker may still list them as a topic's producers. */
export class PublisherTable {
  readonly #thread: StoreThread;

  constructor(thread: StoreThread) {
    this.#thread = thread;
  }

  async finished(): Promise<string[]> {
    const rows = await this.#thread.read<{ token: string }>('SELECT token FROM finished_publishers');
    return rows.map(({ token }) => token);
  }

  async addFinished(token: string): Promise<void> {
    await this.#thread.write(
      ['DELETE FROM finished_publishers WHERE at < ?', Date.now() - KEPT_MS],
      ['INSERT OR REPLACE INTO finished_publishers VALUES (?, ?)', token, Date.now()],
    );
  }
}
