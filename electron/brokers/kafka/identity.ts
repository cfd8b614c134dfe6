import type { ClusterDescription } from '../../../shared/model/cluster.ts';
import type { Identification } from '../identity.ts';
import { topicIdOf } from './client/cluster.ts';
import type { Cluster } from './client/cluster.ts';

export function kafkaIdentification(cluster: Cluster): Identification {
  return {
    async describe(signal): Promise<ClusterDescription> {
      const { clusterId } = await cluster.metadata([], signal);
      if (!clusterId) return { traits: {}, marks: [] };
      return { traits: { 'Cluster id': clusterId }, marks: [clusterId] };
    },
    async fingerprint(topic, signal) {
      return { origin: topicIdOf(await cluster.topic(topic, signal, true)) ?? null, marks: [], createdAt: null };
    },
  };
}
