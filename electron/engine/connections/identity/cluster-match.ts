import type { ClusterRelation } from '../../../../shared/model/cluster.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import type { ClusterRecord } from '../../store/tables/clusters.ts';

export interface RelatedRecord {
  record: ClusterRecord;
  relation: ClusterRelation;
  /** What it holds about the topic in question could be about the topic that is there now. */
  mayShareTopic: boolean;
}

/** Which of the store's records are the cluster that a connection reaches. */
export class ClusterMatch {
  /** The record to write under. It exists once the match comes from `register`. */
  readonly id: string;
  readonly related: RelatedRecord[];

  constructor(id: string, related: RelatedRecord[]) {
    this.id = id;
    this.related = related;
  }

  /** For what must never be taken from another cluster: journals and restore points. */
  get certain(): string[] {
    return this.#ids('same');
  }

  /** For the audit log, mutes and notes. */
  get probable(): string[] {
    return this.#ids('same', 'likely');
  }

  /** Those whose journal and restore points Weir can neither use nor rule out. */
  get inDoubt(): RelatedRecord[] {
    return this.related.filter(({ relation }) => relation === 'likely' || relation === 'uncertain');
  }

  /**
   * The legacy records that another cluster has taken over, unless the operator said that they are not this one. Their
   * address may have led to both in turn, as a port-forward does.
   */
  get claimedElsewhere(): RelatedRecord[] {
    const denied = this.related.flatMap(({ record, relation }) => (relation === 'same' ? record.other : []));
    return this.related.filter(
      ({ record, relation }) => relation === 'other' && record.isLegacy && !denied.includes(record.id),
    );
  }

  /** Whether a journal entry means this cluster. Those from format 4 name it by its address. */
  isNamedBy({ cluster, clusterId }: { cluster: string; clusterId?: string | undefined }): boolean {
    if (clusterId !== undefined) return this.certain.includes(clusterId);
    return this.related.some(
      ({ record, relation }) => relation === 'same' && record.isLegacy && record.address.includes(cluster),
    );
  }

  #ids(...relations: ClusterRelation[]): string[] {
    const ids = this.related.filter(({ relation }) => relations.includes(relation)).map(({ record }) => record.id);
    return [...new Set([this.id, ...ids])];
  }
}

/** `holds` says what the record has, as in `a record of 20 of these letters`. */
export function clusterInDoubt(record: ClusterRecord, connection: string, topic: string, holds: string): WeirError {
  const through = record.connection.map((name) => `"${name}"`).join(' and ');
  const where = `${record.address.at(-1)}${through && `, through ${through}`}`;
  const writer = record.isLegacy ? 'An earlier version of Weir saved' : 'Weir has';
  return new WeirError(
    'CLUSTER_UNCERTAIN',
    `${writer} ${holds} from ${where}. Weir cannot tell whether that is this cluster.`,
    {
      hint: 'Nothing was changed.',
      remedy: { kind: 'answerCluster', question: { connection, topic, record: record.id } },
    },
  );
}
