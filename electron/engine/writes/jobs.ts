import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isLive } from '../../../shared/model/change.ts';
import type { Job } from '../../../shared/model/change.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { sleep } from '../../async/flow.ts';
import { Log } from '../../log/log.ts';
import type { Store } from '../store/store.ts';
import type { StoredJob } from '../store/tables/jobs.ts';
import { isUnrenewed } from '../store/tables/leases.ts';
import type { LeaseHolder } from '../store/tables/leases.ts';
import { auditRow, endRow } from './audit.ts';
import type { AuditPlace } from './audit.ts';
import { LEASE_MS } from './held-leases.ts';
import { processSpace } from './process-space.ts';
import type { RunningJob } from './running-job.ts';

const log = new Log('writes');

const RESUMABLE_DAYS = 30;
const DAY_MS = 86_400_000;
const ANSWER_POLL_MS = 200;

/** A process on this computer is checked directly, so that work can resume at once after a crash. */
function isGone({ host, pid, expires }: LeaseHolder): boolean {
  if (expires < Date.now()) return true;
  if (host !== processSpace()) return false;
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

function asInterrupted(job: Job, { expires }: LeaseHolder): Job {
  const note = 'Its process ended or was suspended. More may have been done than was counted.';
  return { ...job, state: 'interrupted', endedAt: expires - LEASE_MS, note };
}

export function jobNotFound(id: string): WeirError {
  return new WeirError('NOT_FOUND', `No job has the id ${id}.`, { remedy: { kind: 'list', what: 'jobs' } });
}

/** The jobs of every process that shares the store. */
export class Jobs {
  /** This process's own, until their end is in the store. They know better than the store does. */
  readonly own = new Map<string, RunningJob>();
  readonly #store: Store;
  readonly #folders: string;

  constructor(store: Store) {
    this.#store = store;
    this.#folders = join(store.home, 'jobs');
  }

  /** Where a job keeps what is too large for the store. */
  folderOf(id: string): string {
    return join(this.#folders, id);
  }

  async removeFolder(id: string): Promise<void> {
    await rm(this.folderOf(id), { recursive: true, force: true }).catch(log.drop("Could not remove a job's files"));
  }

  /** Newest first. */
  async list(limit: number, onlyUnfinished = false): Promise<Job[]> {
    const lost = await this.tidyForReading();
    return (await this.#store.jobs.list(limit, onlyUnfinished)).map((job) => this.#asItIs(job, lost));
  }

  async find(id: string): Promise<StoredJob> {
    const own = this.own.get(id);
    // A job of this process can be watched and stopped whatever has become of the store.
    if (own && isLive(own.progress().job)) return { ...own.progress(), job: own.snapshot(), plan: own.plan };
    // It may be about to store its last checkpoint.
    await own?.ended;
    const lost = await this.tidyForReading();
    const stored = await this.#store.jobs.find(id);
    if (!stored) throw jobNotFound(id);
    return { ...stored, job: this.#asItIs(stored.job, lost) };
  }

  /** Waits until a run's process renews its leases or ends the run. False if it loses them instead. */
  async answers({ job, token, expires }: LeaseHolder, signal: AbortSignal): Promise<boolean> {
    for (;;) {
      await sleep(ANSWER_POLL_MS, signal);
      await this.tidy();
      const holder = (await this.#store.leases.holders()).find((each) => each.token === token);
      if (!holder) return (await this.find(job)).job.state !== 'interrupted';
      if (holder.expires !== expires) return true;
    }
  }

  /** False if the job is running, or has nothing kept. */
  async abandon(job: Job, actor: string, note: string): Promise<boolean> {
    const data = { counts: job.counts, note };
    const entry = auditRow({ ...job, actor }, await this.placeOf(job), 'abandoned', { data });
    if (!(await this.#store.jobs.abandon(job.id, entry))) return false;
    await this.removeFolder(job.id);
    return true;
  }

  async placeOf({ id }: Job): Promise<AuditPlace> {
    const [entry] = await this.#store.audit.list({ job: id, limit: 1 });
    if (!entry) throw new WeirError('STORE_FAILED', `The audit log no longer has the start of the job ${id}.`);
    return entry;
  }

  /** Does what other processes left undone: it ends their lost runs, and removes inputs that nothing will use. */
  async tidy(): Promise<void> {
    await Promise.all([...this.own.values()].map((running) => running.retryRecording()));
    for (const holder of await this.#lostHolders()) await this.#endFor(holder);
    for (const job of await this.#store.jobs.resumableSince(Date.now() - RESUMABLE_DAYS * DAY_MS)) {
      await this.abandon(job, 'weir', `Nobody resumed it within ${RESUMABLE_DAYS} days.`);
    }
    // The folders are listed first, because a job is in the store before it makes one. Often there are none at all.
    const folders = await readdir(this.#folders).catch(() => []);
    const unfinished = new Set(folders.length > 0 ? await this.#store.jobs.unfinished() : []);
    for (const id of folders) if (!unfinished.has(id)) await this.removeFolder(id);
  }

  /** Jobs can be read on a full disk. Gives the lost runs whose end could not be recorded. */
  async tidyForReading(): Promise<LeaseHolder[]> {
    try {
      await this.tidy();
      return [];
    } catch (error) {
      log.dropped('Could not record the end of an interrupted job', error);
      return this.#lostHolders();
    }
  }

  #asItIs(stored: Job, lost: LeaseHolder[]): Job {
    const own = this.own.get(stored.id)?.snapshot();
    if (own && own.run === stored.run) return own;
    const holder = lost.find(({ job }) => job === stored.id);
    return holder && isLive(stored) ? asInterrupted(stored, holder) : stored;
  }

  /** After the computer has slept, this process's own leases have expired too. It renews those instead. */
  async #lostHolders(): Promise<LeaseHolder[]> {
    const holders = await this.#store.leases.holders();
    return holders.filter((holder) => isGone(holder) && this.own.get(holder.job)?.leaseToken !== holder.token);
  }

  async #endFor(holder: LeaseHolder): Promise<void> {
    const stored = await this.#store.jobs.find(holder.job);
    // It was still being checked, so it has changed nothing.
    if (!stored || !isLive(stored.job)) return this.#store.leases.release(holder.token, isUnrenewed(holder));
    const job = asInterrupted(stored.job, holder);
    await this.#store.jobs.endFor(holder, { ...stored, job }, endRow(job, await this.placeOf(job)));
  }
}
