import type { Hole } from '../../../shared/model/coverage.ts';
import { asSentence, hasCode, messageOf } from '../../../shared/model/errors.ts';
import type { TopicSummary } from '../../../shared/model/topic.ts';
import { mapLimited } from '../../async/flow.ts';
import { classicPath } from '../../pulsar-client/core/admin-paths.ts';
import type { ClassicStats } from '../../pulsar-client/core/admin-types.ts';
import type { Admin } from '../../pulsar-client/core/admin.ts';
import { sampleHole } from '../figures.ts';

const PARTITIONS_AT_ONCE = 16;
/** Stats can hang on an owner that has died. */
const ANSWER_MS = 3000;

export type PartitionStats = ClassicStats & Partial<Record<`${'ongoing' | 'committed' | 'aborted'}TxnCount`, number>>;

export interface StatsByPartition {
  /** In order. A partition that was never created holds nothing, and is in neither list. */
  answered: [id: string, stats: PartitionStats][];
  holes: (Hole & { part: string })[];
}

/** Partitioned stats succeed without a partition that fails, and do not say so. Each that they lack is asked alone. */
export async function readPartitionStats(
  admin: Admin,
  { name, kind }: Pick<TopicSummary, 'name' | 'kind'>,
  signal: AbortSignal,
): Promise<StatsByPartition> {
  if (kind === 'plain') return { answered: [['0', await admin.classicStats(name, signal)]], holes: [] };
  const { metadata, partitions } = await admin.partitionedStats(name, signal);
  const ids = Array.from({ length: metadata.partitions }, (_, index) => String(index));
  const found = await mapLimited(ids, PARTITIONS_AT_ONCE, async (id): Promise<Partial<StatsByPartition>> => {
    const partition = `${name}-partition-${id}`;
    try {
      const stats =
        partitions[partition] ??
        (await admin.request<ClassicStats>('GET', `${classicPath(partition)}/stats`, { signal, timeoutMs: ANSWER_MS }));
      return { answered: [[id, stats]] };
    } catch (error) {
      signal.throwIfAborted();
      if (hasCode(error, 'TOPIC_NOT_FOUND', 'NOT_FOUND')) return {};
      const message = `Partition ${id} of ${name} gave no stats. ${asSentence(messageOf(error))}`;
      const reason = hasCode(error, 'NOT_ALLOWED') ? 'not-allowed' : 'unreachable';
      return { holes: [{ ...sampleHole(name, id, reason, message), part: id }] };
    }
  });
  return { answered: found.flatMap(({ answered = [] }) => answered), holes: found.flatMap(({ holes = [] }) => holes) };
}
