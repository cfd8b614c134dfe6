import { homedir } from 'node:os';
import { join } from 'node:path';
import type { StoreDamage } from '../../../shared/model/store.ts';
import { StoreThread } from './store-thread.ts';
import { AuditTable } from './tables/audit.ts';
import { ClusterTable } from './tables/clusters.ts';
import { ConnectionTable } from './tables/connections.ts';
import { EditTable } from './tables/edits.ts';
import { JobTable } from './tables/jobs.ts';
import { JournalTable } from './tables/journal.ts';
import { LeaseTable } from './tables/leases.ts';
import { MuteTable } from './tables/mutes.ts';
import { NoteTable } from './tables/notes.ts';
import { PublisherTable } from './tables/publishers.ts';
import { PlanTable } from './tables/plans.ts';
import { SearchTable } from './tables/searches.ts';
import { SettingTable } from './tables/settings.ts';

export function defaultHome(): string {
  const { WEIR_HOME, APPDATA, XDG_DATA_HOME } = process.env;
  if (WEIR_HOME) return WEIR_HOME;
  if (process.platform === 'win32') return join(APPDATA || join(homedir(), 'AppData', 'Roaming'), 'Weir');
  if (process.platform === 'darwin') return join(homedir(), 'Library', 'Application Support', 'Weir');
  return join(XDG_DATA_HOME || join(homedir(), '.local', 'share'), 'weir');
}

/** The tables of `weir.db`, which every Weir process of one user shares. No other folder writes SQL for it. */
export class Store {
  /** The folder that it is in. */
  readonly home: string;
  readonly audit: AuditTable;
  readonly clusters: ClusterTable;
  readonly connections: ConnectionTable;
  readonly edits: EditTable;
  readonly jobs: JobTable;
  readonly journal: JournalTable;
  readonly leases: LeaseTable;
  readonly mutes: MuteTable;
  readonly notes: NoteTable;
  readonly publishers: PublisherTable;
  readonly plans: PlanTable;
  readonly searches: SearchTable;
  readonly settings: SettingTable;
  readonly #thread: StoreThread;

  constructor(home: string, onDamage?: (damage: StoreDamage) => void) {
    const thread = new StoreThread(home, onDamage);
    this.#thread = thread;
    this.home = home;
    this.audit = new AuditTable(thread);
    this.clusters = new ClusterTable(thread);
    this.connections = new ConnectionTable(thread);
    this.edits = new EditTable(thread);
    this.jobs = new JobTable(thread);
    this.journal = new JournalTable(thread);
    this.leases = new LeaseTable(thread);
    this.mutes = new MuteTable(thread);
    this.notes = new NoteTable(thread);
    this.publishers = new PublisherTable(thread);
    this.plans = new PlanTable(thread);
    this.searches = new SearchTable(thread);
    this.settings = new SettingTable(thread);
  }

  watchDamage(signal: AbortSignal): AsyncGenerator<StoreDamage | null> {
    return this.#thread.watchDamage(signal);
  }

  acknowledgeDamage(): void {
    this.#thread.acknowledgeDamage();
  }

  close(): Promise<void> {
    return this.#thread.close();
  }
}
