import { DEFAULT_SETTINGS } from '../../../../shared/model/settings.ts';
import type { Settings } from '../../../../shared/model/settings.ts';
import type { Statement, StoreThread } from '../store-thread.ts';

export class SettingTable {
  readonly #thread: StoreThread;

  constructor(thread: StoreThread) {
    this.#thread = thread;
  }

  async get(): Promise<Settings> {
    const rows = await this.#thread.read<{ name: string; value: string }>('SELECT name, value FROM settings');
    return { ...DEFAULT_SETTINGS, ...Object.fromEntries(rows.map(({ name, value }) => [name, JSON.parse(value)])) };
  }

  /** A setting that is undefined keeps its value. */
  async set(changes: { [Name in keyof Settings]?: Settings[Name] | undefined }): Promise<void> {
    const given = Object.entries<unknown>(changes).filter(([, value]) => value !== undefined);
    const sql = 'INSERT OR REPLACE INTO settings VALUES (?, ?)';
    await this.#thread.write(...given.map(([name, value]): Statement => [sql, name, JSON.stringify(value)]));
  }
}
