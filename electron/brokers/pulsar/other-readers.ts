import type { TopicStats } from '../../../shared/model/stats.ts';
import type { TopicSummary } from '../../../shared/model/topic.ts';
import { mapLimited } from '../../async/flow.ts';
import type { Admin } from '../../pulsar-client/core/admin.ts';

const SEGMENTS_AT_ONCE = 4;

/** Stats of a segment do not tell what is durable. A reader is listed as a queue, yet is Exclusive where a queue is Shared. */
async function onSegments(
  admin: Admin,
  topic: string,
  { subscriptions }: TopicStats,
  signal: AbortSignal,
): Promise<string[]> {
  const queues = subscriptions.filter(({ type }) => type === 'QUEUE');
  const homes = queues.flatMap(({ parts }) => Object.keys(parts).find((id) => parts[id]!.backlog !== null) ?? []);
  const segments = await mapLimited([...new Set(homes)], SEGMENTS_AT_ONCE, (id) =>
    admin.segmentStats(topic, Number(id), signal),
  );
  return queues
    .map(({ name }) => name)
    .filter((name) => segments.some((one) => one.subscriptions[name]?.type === 'Exclusive'));
}

/** The subscriptions that are readers. A reader's cursor is not durable, so it keeps no message once it has gone. */
export async function readersOf(
  admin: Admin,
  { name, kind }: TopicSummary,
  stats: TopicStats,
  signal: AbortSignal,
): Promise<string[]> {
  if (stats.subscriptions.length === 0) return [];
  if (kind === 'scalable') return onSegments(admin, name, stats, signal);
  const parts =
    kind === 'partitioned'
      ? Object.values((await admin.partitionedStats(name, signal)).partitions)
      : [await admin.classicStats(name, signal)];
  const cursors = parts.flatMap((part) => Object.entries(part.subscriptions));
  return [...new Set(cursors.filter(([, one]) => (one.isDurable ?? one.durable) === false).map(([own]) => own))];
}
