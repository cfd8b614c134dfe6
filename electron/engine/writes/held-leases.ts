import { randomUUID } from 'node:crypto';
import type { Job } from '../../../shared/model/change.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { Log } from '../../log/log.ts';
import { progressSaving } from '../store/tables/jobs.ts';
import type { JobProgress } from '../store/tables/jobs.ts';
import type { JobRequest, LeaseConflict, LeaseHolder, LeaseTable, ResourceLease } from '../store/tables/leases.ts';
import { processSpace } from './process-space.ts';

const log = new Log('writes');

/** How long other processes leave a lease alone after it was renewed. */
export const LEASE_MS = 30_000;
/** How long its holder sends without asking the store. The rest of LEASE_MS is for sends that are on their way. */
const TRUST_MS = 3000;
const RENEW_EVERY_MS = 1000;

/** The job that the leases are for, once it has begun. */
export interface LeaseUser {
  progress(): JobProgress;
  handleRequest(request: JobRequest): void;
  handleLoss(): void;
}

export function leaseLost(): WeirError {
  const cause = `Weir was suspended or stalled for over ${LEASE_MS / 1000} s, and this job has lost its lease.`;
  return new WeirError('JOB_RUNNING', `${cause} It has stopped, because another job may have taken over.`);
}

function conflictError({ job, title, kind, name }: LeaseConflict): WeirError {
  const remedy = { kind: 'cancelJob' } as const;
  if (kind === null) return new WeirError('JOB_RUNNING', 'Another process is running this job already.', { remedy });
  // Brokers have different words for a topic and for a group, so those go by their names alone.
  const isPartOfTopic = kind === 'journal' || kind === 'layout' || kind === 'settings';
  const resource = isPartOfTopic ? `the ${kind} of ${name}` : name;
  return new WeirError('JOB_RUNNING', `Another job is using ${resource}: "${title}" (${job}).`, { remedy });
}

/** The leases of one run of a job. They are renewed from the moment that they are taken. */
export class HeldLeases {
  readonly holder: LeaseHolder;
  readonly #table: LeaseTable;
  #timer: NodeJS.Timeout | undefined;
  #user: LeaseUser | undefined;
  #earlyRequest: JobRequest | undefined;
  #trustedUntil = { wall: 0, monotonic: 0 };

  constructor(table: LeaseTable, { id, title }: Pick<Job, 'id' | 'title'>) {
    this.#table = table;
    this.holder = { job: id, token: randomUUID(), title, host: processSpace(), pid: process.pid, expires: 0 };
  }

  /** Takes all of them, or throws JOB_RUNNING and takes none. */
  async acquire(leases: ResourceLease[]): Promise<void> {
    const conflict = await this.#table.acquire({ ...this.holder, expires: Date.now() + LEASE_MS }, leases);
    if (conflict) throw conflictError(conflict);
    // A renewal that fails is tried again, and the leases outlast many of them.
    const renew = (): void => void this.renew().catch(log.drop("Could not renew a job's leases"));
    this.#timer = setInterval(renew, RENEW_EVERY_MS);
  }

  /** Its progress is then saved with each renewal. */
  useFor(user: LeaseUser): void {
    this.#user = user;
    if (this.#earlyRequest) user.handleRequest(this.#earlyRequest);
  }

  /**
   * Both clocks must agree. The monotonic one stands still while the computer sleeps, and the wall clock, by which
   * other processes judge the leases, can be set back.
   */
  get areTrusted(): boolean {
    return Date.now() < this.#trustedUntil.wall && performance.now() < this.#trustedUntil.monotonic;
  }

  /** Throws if they are lost, or the store cannot be written. */
  async renew(): Promise<void> {
    // Read before the store is asked, since the process can be suspended while the answer is on its way.
    const [wall, monotonic] = [Date.now(), performance.now()];
    const saving = this.#user ? [progressSaving(this.#user.progress(), this.holder)] : [];
    const renewed = await this.#table.renew(this.holder.token, wall + LEASE_MS, saving);
    if (!renewed) {
      this.stopRenewing();
      this.#user?.handleLoss();
      throw leaseLost();
    }
    this.#trustedUntil = { wall: wall + TRUST_MS, monotonic: monotonic + TRUST_MS };
    if (renewed.request === null) return;
    if (this.#user) this.#user.handleRequest(renewed.request);
    else if (this.#earlyRequest !== 'cancel') this.#earlyRequest = renewed.request;
  }

  stopRenewing(): void {
    clearInterval(this.#timer);
    this.#trustedUntil = { wall: 0, monotonic: 0 };
  }

  /** For a run that never began. Leases that cannot be freed expire. */
  async release(): Promise<void> {
    this.stopRenewing();
    if (this.#timer) await this.#table.release(this.holder.token).catch(log.drop("Could not free a job's leases"));
  }
}
