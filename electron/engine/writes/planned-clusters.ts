import { isTransient, WeirError } from '../../../shared/model/errors.ts';
import { isOtherCluster, isStillSameCluster } from '../connections/identity/evidence.ts';
import type { AuditCluster } from './audit.ts';
import type { Change, ObservedConnection } from './change.ts';

export interface JobClusters {
  /** The one that is written to. */
  audit: AuditCluster;
  /** The records of the one that the lease is on. */
  lease: string[];
}

/** The servers that a plan was made against. An address can lead to another by the time that the plan is applied. */
export class PlannedClusters {
  readonly #target: ObservedConnection;
  readonly #leaseOn: ObservedConnection;
  readonly #all: ObservedConnection[];

  private constructor(target: ObservedConnection, leaseOn: ObservedConnection, others: ObservedConnection[]) {
    this.#target = target;
    this.#leaseOn = leaseOn;
    this.#all = [...new Set([target, leaseOn, ...others])];
  }

  static async observe(
    { connection, topic, leaseOn, alsoWrites = [] }: Change<unknown>,
    signal: AbortSignal,
  ): Promise<PlannedClusters> {
    const target = { connection, evidence: await connection.identity.observe(topic, signal) };
    const others = alsoWrites
      .filter((other) => other !== connection && other !== leaseOn?.connection)
      .map(async (other) => ({ connection: other, evidence: await other.identity.observe(null, signal) }));
    return new PlannedClusters(target, leaseOn ?? target, await Promise.all(others));
  }

  /** Asks each server again. Throws PLAN_STALE unless it is the one that the plan was made against. */
  async confirm(signal: AbortSignal): Promise<void> {
    for (const { connection, evidence } of this.#all) {
      if (isStillSameCluster(evidence, await connection.identity.observe(evidence.topic, signal))) continue;
      const cause = `"${connection.profile.name}" may no longer reach the cluster, or the topic, that the plan was made for.`;
      throw new WeirError('PLAN_STALE', cause, { hint: 'Nothing was changed. Check where it leads, and plan again.' });
    }
  }

  /** For a running job. It asks a server only after a reconnection, and throws if that is another cluster. */
  async checkReconnections(signal: AbortSignal): Promise<void> {
    for (const { connection, evidence } of this.#all) {
      if (connection.identity.hasStayedConnected(evidence)) continue;
      // While a server is away nothing reaches it, and the job's own retries decide how long to wait.
      const now = await connection.identity
        .evidence(evidence.topic, signal)
        .catch((error: unknown) => (isTransient(error) ? evidence : Promise.reject(error)));
      if (!isOtherCluster(evidence, now)) continue;
      throw new WeirError(
        'PLAN_STALE',
        `"${connection.profile.name}" has reconnected to another cluster, so the job has stopped.`,
        {
          hint: 'What had reached the first cluster stays done.',
        },
      );
    }
  }

  /** Records the clusters in the store, as they were when the plan was made. */
  async register(): Promise<JobClusters> {
    // The lease's topic goes first: where it is the only proof, it gives rival jobs the same record.
    const leased = await this.#leaseOn.connection.identity.register(this.#leaseOn.evidence);
    const { connection, evidence } = this.#target;
    const target = this.#target === this.#leaseOn ? leased : await connection.identity.register(evidence);
    return { audit: { cluster: connection.identity.address, clusterId: target.id }, lease: leased.probable };
  }
}
