import type { ProducerInfo } from '../../../../shared/model/management.ts';
import type { TopicSummary } from '../../../../shared/model/topic.ts';
import type { Admin, ClientStats } from '../../../pulsar-client/core/admin.ts';
import { parsePartition } from '../../../pulsar-client/core/topic-name.ts';
import type { Usage } from '../../management.ts';
import { isOperators } from '../stats.ts';

type Attached = ClientStats & { msgRateIn?: number; segmentId?: number; segmentIds?: number[] };

interface Clients {
  producers: { stats: Attached; part: string | undefined }[];
  subscriptions: Record<string, { consumers: ClientStats[]; msgBacklog: number }>;
}

const PER_SEGMENT = /-seg-(\d+)$/;

async function fetchClients(admin: Admin, { name, kind }: TopicSummary, signal: AbortSignal): Promise<Clients> {
  if (kind === 'scalable') {
    const { producers, subscriptions } = await admin.scalableStats(name, signal);
    const partOf = (stats: Attached): string | undefined => PER_SEGMENT.exec(stats.producerName ?? '')?.[1];
    return { subscriptions, producers: producers.map((stats) => ({ stats, part: partOf(stats) })) };
  }
  if (kind === 'plain') {
    const { publishers, subscriptions } = await admin.classicStats(name, signal);
    return { subscriptions, producers: publishers.map((stats) => ({ stats, part: '0' })) };
  }
  const { partitions, subscriptions } = await admin.partitionedStats(name, signal);
  const producers = Object.entries(partitions).flatMap(([partition, { publishers }]) =>
    publishers.map((stats) => ({ stats, part: parsePartition(partition)?.index.toString() })),
  );
  return { subscriptions, producers };
}

/** A producer attaches to each part on its own, and is listed once. */
function mergeProducers({ producers }: Clients): ProducerInfo[] {
  const nameOf = ({ producerName = '' }: Attached): string => producerName.replace(PER_SEGMENT, '');
  return [...Map.groupBy(producers, ({ stats }) => nameOf(stats))].map(([name, links]) => {
    const { address, connectedSince, clientVersion } = links[0]!.stats;
    const parts = links.flatMap(({ part, stats }) => stats.segmentIds?.map(String) ?? part ?? []);
    const rates = links.flatMap(({ stats }) => stats.msgRateIn ?? []);
    return {
      name,
      address: address?.replace(/^\//, '') ?? null,
      connectedSince: connectedSince ?? null,
      client: clientVersion ?? null,
      messagesPerSecond: rates.length > 0 ? rates.reduce((sum, rate) => sum + rate) : null,
      parts: parts.length > 0 ? parts.sort((one, other) => Number(one) - Number(other)) : null,
    };
  });
}

export async function readProducers(admin: Admin, topic: TopicSummary, signal: AbortSignal): Promise<ProducerInfo[]> {
  return mergeProducers(await fetchClients(admin, topic, signal));
}

export async function readUsage(admin: Admin, topic: TopicSummary, signal: AbortSignal): Promise<Usage> {
  const clients = await fetchClients(admin, topic, signal);
  const subscriptions = Object.entries(clients.subscriptions).filter(([name]) => isOperators(name));
  return {
    producers: mergeProducers(clients).length,
    subscriptions: subscriptions.map(([name, { consumers, msgBacklog }]) => ({
      name,
      consumers: new Set(consumers.map(({ consumerName = '' }) => consumerName.replace(PER_SEGMENT, ''))).size,
      backlog: msgBacklog,
      unit: 'entries',
    })),
  };
}
