import { internalDecoding } from '../../../shared/model/schema.ts';
import type { Part, TopicSummary } from '../../../shared/model/topic.ts';
import { formatAddress } from '../../net/dialer.ts';
import { everyCapability } from '../adapter.ts';
import type { Capabilities, Topic } from '../adapter.ts';
import { plainPart } from '../plain-part.ts';
import { topicIdOf } from './client/cluster.ts';
import type { Cluster } from './client/cluster.ts';
import type { TopicMetadata } from './client/routing.ts';
import type { ClusterContext, TopicContext } from './context.ts';
import { kafkaDeadLetters } from './dead-letters.ts';
import { kafkaHeads } from './heads.ts';
import { kafkaHealth } from './health.ts';
import { LagMeter } from './lag.ts';
import { kafkaDeletion, kafkaOverview, TOPIC_KIND } from './management.ts';
import { PartitionLog } from './partition-log.ts';
import type { PartitionSource } from './partition-log.ts';
import { kafkaPositions, kafkaReset } from './positions.ts';
import { kafkaPublishing } from './publish.ts';
import { RegistrySchemas } from './registry/schemas.ts';
import { kafkaStats } from './stats.ts';
import { kafkaAbort, kafkaTransactions } from './transactions.ts';
import { KAFKA_VOCABULARY } from './vocabulary.ts';

export function summarise({ name, internal }: TopicMetadata): TopicSummary {
  return { name, kind: internal ? 'internal' : TOPIC_KIND, namespace: '', shortName: name };
}

function toPart(
  cluster: Cluster,
  instance: string | undefined,
  { partition, leader, replicas, inSync, offline }: TopicMetadata['partitions'][number],
): Part {
  const node = cluster.node(leader);
  const behind = replicas.filter((id) => !inSync.includes(id) && !offline.includes(id));
  const lists = { Replicas: replicas, 'In sync': inSync, 'Out of sync': behind, Offline: offline };
  const part = plainPart({
    id: String(partition),
    owner: node ? formatAddress(node) : null,
    facts: [
      ['Leader', leader < 0 ? 'none' : `broker ${leader}`],
      ...Object.entries(lists).flatMap(([label, ids]): [string, string][] =>
        ids.length > 0 ? [[label, ids.join(', ')]] : [],
      ),
    ],
  });
  return { ...part, ...(instance && { instance }), ...(!node && { offline: 'has no leader' }) };
}

/** As Java prints a record's place, `orders-2@17`, or a bare offset where there is only one partition. */
function parseId({ name, partitions }: TopicMetadata, text: string): ReturnType<Topic['parseId']> {
  const own = text.startsWith(`${name}-`) ? text.slice(name.length + 1) : text;
  const [, part = partitions.length === 1 ? '0' : undefined, offset] = /^(?:(\d{1,9})[@:])?(\d{1,15})$/.exec(own) ?? [];
  return part && offset ? { part: String(Number(part)), offset: String(Number(offset)) } : undefined;
}

function logsOf(source: PartitionSource): Topic['log'] {
  const logs = new Map<string, PartitionLog>();
  return ({ id, instance }) => {
    const key = `${id} ${instance}`;
    return logs.get(key) ?? logs.set(key, new PartitionLog(source, Number(id), instance)).get(key)!;
  };
}

function capabilitiesOf(context: TopicContext, { internal }: TopicMetadata, log: Topic['log']): Capabilities {
  const { topic, registry } = context;
  const brokersOwn = { absent: 'The brokers keep this topic for themselves.' };
  const changes = { ...kafkaPublishing(context), deletion: kafkaDeletion(context) };
  const own = {
    layoutWatch: { absent: 'The broker does not announce new partitions or leaders.' },
    keyRouting: { absent: 'On Kafka each producer chooses its own way to place keys.' },
    readLimits: { absent: 'A Kafka topic does not scale by itself.' },
    autoScale: { absent: 'A Kafka topic does not scale by itself.' },
    layoutChanges: { absent: 'Partitions cannot be split or merged.' },
    compaction: { absent: 'The broker compacts when it sees fit, by the cleanup.policy of the topic.' },
    subscriptionChanges: { absent: 'A group begins with its first consumer, and spans topics.' },
    subjects: { absent: 'Kafka records have no subject.' },
    pause: { absent: 'Only its own client can pause a Kafka consumer.' },
    stats: kafkaStats(context),
    overview: kafkaOverview(context),
    health: kafkaHealth(context),
    schemas: registry ? new RegistrySchemas(registry, topic) : { absent: 'The connection names no schema registry.' },
    heads: kafkaHeads(context, log),
    positions: kafkaPositions(context),
    reset: kafkaReset(context),
    transactions: kafkaTransactions(context),
    transactionAbort: kafkaAbort(context),
    uncommitted: { log: logsOf({ ...context, uncommitted: true }) },
    deadLetters: kafkaDeadLetters(context),
    ...(internal ? { publish: brokersOwn, transactionalPublish: brokersOwn, deletion: brokersOwn } : changes),
  };
  return { ...everyCapability('Kafka has nothing of this kind.'), ...own };
}

export async function openTopic(shared: ClusterContext, topic: string, signal: AbortSignal): Promise<Topic> {
  const metadata = await shared.cluster.topic(topic, signal, true);
  const decoding = internalDecoding(topic);
  const source = { ...shared, topic, framed: decoding ? undefined : shared.registry?.kind, uncommitted: false };
  const log = logsOf(source);
  return {
    summary: summarise(metadata),
    partNoun: 'partition',
    vocabulary: KAFKA_VOCABULARY,
    blockFormat: 'kafka',
    decoding,
    capabilities: capabilitiesOf({ ...source, lag: new LagMeter(source) }, metadata, log),
    async layout(asking) {
      const now = await shared.cluster.topic(topic, asking, true);
      const instance = topicIdOf(now);
      return { topic, epoch: 0, parts: now.partitions.map((partition) => toPart(shared.cluster, instance, partition)) };
    },
    log,
    parseId: (text) => parseId(metadata, text),
  };
}
