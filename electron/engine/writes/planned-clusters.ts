import { isTransient, WeirError } from '../../../shared/model/errors.ts';
import { mapLimited } from '../../async/flow.ts';
import type { Connection } from '../connections/connection.ts';
import type { Connections } from '../connections/connections.ts';
import { clusterInDoubt } from '../connections/identity/cluster-match.ts';
import { isOtherCluster, isStillSameCluster } from '../connections/identity/evidence.ts';
import type { ClusterEvidence } from '../connections/identity/evidence.ts';
import type { ResumeRecord } from '../store/tables/jobs.ts';
import type { ResourceLease } from '../store/tables/leases.ts';
import type { AuditPlace } from './audit.ts';
import type { Change } from './change.ts';
import { resourcesOf, topicOf } from './resources.ts';
import type { LocatedResource } from './resources.ts';
import { instanceOf } from './same-topic.ts';

const ASKED_AT_ONCE = 8;

interface ObservedCluster {
  connection: Connection;
  evidence: ClusterEvidence;
  resources: LocatedResource[];
}

export interface JobClusters {
  place: AuditPlace;
  leases: ResourceLease[];
  clusters: ResumeRecord['clusters'];
}

function otherCluster(connection: string, purpose: string): WeirError {
  const cause = `"${connection}" may no longer reach the cluster, or the topic, that ${purpose}.`;
  return new WeirError('PLAN_STALE', cause, { hint: 'Nothing was changed. Check where it leads, and plan again.' });
}

/** For resuming. Throws unless each connection is proved to reach the cluster that the job began on. */
export async function checkClustersAreSame(
  clusters: ResumeRecord['clusters'],
  connections: Connections,
  signal: AbortSignal,
): Promise<void> {
  for (const { connection, topic, id } of clusters) {
    const { identity } = await connections.open(connection);
    const match = await identity.match(await identity.observe(topic, signal), signal);
    if (match.certain.includes(id)) continue;
    const doubt = match.inDoubt.find(({ record }) => record.id === id);
    if (doubt?.mayShareTopic && topic !== null)
      throw clusterInDoubt(doubt.record, connection, topic, 'a record of this job');
    throw otherCluster(connection, 'the job began on');
  }
}

/** The servers that a plan was made against. An address can lead to another by the time that the plan is applied. */
export class PlannedClusters {
  readonly #target: ObservedCluster;
  /** The target is last. Where a journal's topic is the only proof, registering it first gives rivals one record. */
  readonly #all: ObservedCluster[];
  readonly #topicInstance: string | null;

  private constructor([target, ...others]: ObservedCluster[], topicInstance: string | null) {
    this.#target = target!;
    this.#all = [...others, target!];
    this.#topicInstance = topicInstance;
  }

  static async observe(change: Change<unknown>, signal: AbortSignal): Promise<PlannedClusters> {
    const all: ObservedCluster[] = [];
    const observe = async (connection: Connection, topic: string | null): Promise<ObservedCluster> => {
      // A cluster that has no mark of its own is known only by its topics, so there each is asked about.
      const known = all.find(
        ({ connection: other, evidence }) =>
          other === connection && (topic === null || evidence.topic === topic || evidence.marks.length > 0),
      );
      if (known) return known;
      all.push({ connection, evidence: await connection.identity.observe(topic, signal), resources: [] });
      return all.at(-1)!;
    };
    await observe(change.connection, change.topic);
    for (const resource of resourcesOf(change)) {
      const { connection, evidence } = resource;
      if (evidence) all.push({ connection, evidence, resources: [resource] });
      else (await observe(connection, topicOf(resource))).resources.push(resource);
    }
    for (const connection of change.alsoWrites ?? []) await observe(connection, null);
    return new PlannedClusters(all, instanceOf(change));
  }

  /** Asks each server again. Throws PLAN_STALE unless it is the one that the plan was made against. */
  async confirm(signal: AbortSignal): Promise<void> {
    await mapLimited(this.#all, ASKED_AT_ONCE, async ({ connection, evidence }) => {
      if (isStillSameCluster(evidence, await connection.identity.observe(evidence.topic, signal))) return;
      throw otherCluster(connection.profile.name, 'the plan was made for');
    });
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
        { hint: 'What had reached the first cluster stays done.' },
      );
    }
  }

  /** Records the clusters in the store, as they were when the plan was made. */
  async register(): Promise<JobClusters> {
    const clusters: JobClusters['clusters'] = [];
    for (const { connection, evidence } of this.#all) {
      const { id } = await connection.identity.register(evidence);
      clusters.push({ connection: connection.profile.name, topic: evidence.topic, id });
    }
    // Two processes that meet a new cluster at once can make two records of it. Each reads after it has written, so
    // at least one sees both and takes its leases on both.
    const leases: ResourceLease[] = [];
    for (const { connection, evidence, resources } of this.#all) {
      for (const cluster of (await connection.identity.match(evidence)).probable) {
        for (const { kind, name, topic = null, lease } of resources)
          leases.push({ cluster, kind, name, topic, mode: lease });
      }
    }
    const { address } = this.#target.connection.identity;
    return {
      place: { cluster: address, clusterId: clusters.at(-1)!.id, topicInstance: this.#topicInstance },
      leases,
      clusters,
    };
  }
}
