import type { LeaseMode, ResourceKind } from '../../../../shared/model/change.ts';
import type { Statement, StoreThread } from '../store-thread.ts';

export type JobRequest = 'cancel' | 'pause' | 'resume';

export interface ResourceLease {
  /** The id of a cluster's record. A cluster that has several records is leased on each. */
  cluster: string;
  kind: ResourceKind;
  name: string;
  topic: string | null;
  mode: LeaseMode;
}

/** The one run of a job that holds its leases. */
export interface LeaseHolder {
  job: string;
  /** Differs for each run, so that one which has lost its leases cannot renew those of the next. */
  token: string;
  title: string;
  /** Where `pid` is valid; see `processSpace`. */
  host: string;
  pid: number;
  expires: number;
}

export interface LeaseConflict extends Pick<LeaseHolder, 'job' | 'title'> {
  /** Both are null where the job itself is running already. */
  kind: ResourceKind | null;
  name: string | null;
}

const HOLDER = 'job, token, title, host, pid, expires';

/** `?1` is the job, and `?2` the leases that it wants. */
const CONFLICTS = `
  SELECT job, title, NULL AS kind, NULL AS name FROM lease_holders WHERE job = ?1
  UNION ALL
  SELECT held.job, title, held.kind, held.name FROM json_each(?2) wanted
    JOIN leases held ON held.cluster = value ->> 'cluster' AND held.kind = value ->> 'kind' AND held.name = value ->> 'name'
    JOIN lease_holders USING (job)
  WHERE coalesce(held.topic = value ->> 'topic', TRUE) AND 'exclusive' IN (held.mode, value ->> 'mode')`;

/** True while the run holds its leases. */
export function isHolding({ token }: Pick<LeaseHolder, 'token'>): Statement {
  return ['EXISTS (SELECT 1 FROM lease_holders WHERE token = ?)', token];
}

/** Fails its transaction unless the run holds its leases. */
export function leaseGuard(token: string): Statement {
  return ['INSERT INTO lease_guard VALUES (?)', token];
}

/** True while the holder has not renewed its leases since it was read. */
export function isUnrenewed({ token, expires }: LeaseHolder): Statement {
  return ['EXISTS (SELECT 1 FROM lease_holders WHERE token = ? AND expires = ?)', token, expires];
}

/** Statements, so that a run's leases can go in one transaction with the record of its end. */
export function leaseRemoval(token: string, [condition, ...values]: Statement = ['TRUE']): Statement[] {
  return [
    [`DELETE FROM lease_holders WHERE token = ? AND ${condition}`, token, ...values],
    ['DELETE FROM leases WHERE job NOT IN (SELECT job FROM lease_holders)'],
  ];
}

/** Which resources the running jobs of every process hold. */
export class LeaseTable {
  readonly #thread: StoreThread;

  constructor(thread: StoreThread) {
    this.#thread = thread;
  }

  /** Takes all of the leases, or none and gives what stands in the way. */
  async acquire(holder: LeaseHolder, leases: ResourceLease[]): Promise<LeaseConflict | undefined> {
    const { job, token, title, host, pid, expires } = holder;
    const wanted = JSON.stringify(leases);
    const addHolder = `INSERT INTO lease_holders (job, token, title, host, pid, expires)
      SELECT ?1, ?3, ?4, ?5, ?6, ?7 WHERE NOT EXISTS (${CONFLICTS})`;
    const addLeases = `INSERT INTO leases
      SELECT DISTINCT job, value ->> 'cluster', value ->> 'kind', value ->> 'name', value ->> 'topic', value ->> 'mode'
      FROM lease_holders, json_each(?) WHERE token = ?`;
    const [conflict] = await this.#thread.write<LeaseConflict>(
      [`${CONFLICTS} LIMIT 1`, job, wanted],
      [addHolder, job, wanted, token, title, host, pid, expires],
      [addLeases, wanted, token],
    );
    return conflict;
  }

  /** Gives what has been asked of the job since the last time. Undefined if the run has lost its leases. */
  async renew(token: string, expires: number, also: Statement[]): Promise<{ request: JobRequest | null } | undefined> {
    const [row] = await this.#thread.write<{ request: JobRequest | null }>(
      ['SELECT request FROM lease_holders WHERE token = ?', token],
      ['UPDATE lease_holders SET expires = ?, request = NULL WHERE token = ?', expires, token],
      ...also,
    );
    return row;
  }

  async release(token: string, condition?: Statement): Promise<void> {
    await this.#thread.write(...leaseRemoval(token, condition));
  }

  /** Nothing overrides a cancellation. Gives the run that was asked, or undefined if the job is not running. */
  async ask(job: string, request: JobRequest): Promise<LeaseHolder | undefined> {
    const sql = `UPDATE lease_holders SET request = iif(request = 'cancel', request, ?) WHERE job = ? RETURNING ${HOLDER}`;
    return (await this.#thread.write<LeaseHolder>([sql, request, job]))[0];
  }

  holders(): Promise<LeaseHolder[]> {
    return this.#thread.read<LeaseHolder>(`SELECT ${HOLDER} FROM lease_holders`);
  }
}
