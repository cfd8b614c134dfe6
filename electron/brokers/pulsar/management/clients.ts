import { totalBacklog } from '../../../../shared/model/backlog.ts';
import type { Hole } from '../../../../shared/model/coverage.ts';
import type { ProducerInfo } from '../../../../shared/model/management.ts';
import type { TopicSummary } from '../../../../shared/model/topic.ts';
import type { Admin, ClientStats } from '../../../pulsar-client/core/admin.ts';
import { toPartBacklog } from '../../figures.ts';
import type { PartFigure } from '../../figures.ts';
import type { Overview, Usage } from '../../management.ts';
import { readPartitionStats } from '../partition-stats.ts';
import { isOperators, partitionBacklogs, segmentBacklogs, segmentHoles, subscriptionNames } from '../stats.ts';

type Attached = ClientStats & { msgRateIn?: number; segmentId?: number; segmentIds?: number[] };

interface Clients {
  producers: { stats: Attached; part: string | undefined }[];
  subscriptions: { name: string; consumers: ClientStats[]; parts: PartFigure[] }[];
  holes: Hole[];
}

const PER_SEGMENT = /-seg-(\d+)$/;

async function fetchClients(admin: Admin, topic: TopicSummary, signal: AbortSignal): Promise<Clients> {
  if (topic.kind === 'scalable') {
    const all = await admin.scalableStats(topic.name, signal);
    const partOf = (stats: Attached): string | undefined => PER_SEGMENT.exec(stats.producerName ?? '')?.[1];
    const backlogs = new Map(segmentBacklogs(topic.name, all).map(({ name, due }) => [name, due]));
    return {
      producers: all.producers.map((stats) => ({ stats, part: partOf(stats) })),
      subscriptions: Object.entries(all.subscriptions)
        .filter(([name]) => isOperators(name))
        .map(([name, { consumers }]) => ({ name, consumers, parts: backlogs.get(name) ?? [] })),
      holes: segmentHoles(topic.name, all),
    };
  }
  const found = await readPartitionStats(admin, topic, signal);
  return {
    producers: found.answered.flatMap(([part, { publishers }]) => publishers.map((stats) => ({ stats, part }))),
    subscriptions: subscriptionNames(found).map((name) => ({
      name,
      consumers: found.answered.flatMap(([, { subscriptions }]) => subscriptions[name]?.consumers ?? []),
      parts: partitionBacklogs(found, name),
    })),
    holes: found.holes,
  };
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

export async function readProducers(
  admin: Admin,
  topic: TopicSummary,
  signal: AbortSignal,
): ReturnType<Overview['producers']> {
  const clients = await fetchClients(admin, topic, signal);
  return { producers: mergeProducers(clients), holes: clients.holes };
}

export async function readUsage(admin: Admin, topic: TopicSummary, signal: AbortSignal): Promise<Usage> {
  const clients = await fetchClients(admin, topic, signal);
  return {
    producers: mergeProducers(clients).length,
    subscriptions: clients.subscriptions.map(({ name, consumers, parts }) => ({
      name,
      consumers: new Set(consumers.map(({ consumerName = '' }) => consumerName.replace(PER_SEGMENT, ''))).size,
      ...totalBacklog(parts.map(toPartBacklog)),
      unit: 'entries',
    })),
    holes: clients.holes,
  };
}
