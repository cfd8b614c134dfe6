import { ListOffsets } from '../wire/log-apis.ts';
import type { ResponseOf } from '../wire/types.ts';
import { answersByPartition, Batcher } from './batcher.ts';
import type { Node, SendRequest, TopicPartition } from './routing.ts';

/**
 * `stable` is the first offset of the oldest open transaction, or else the `end`. `newest` is the record with the
 * latest timestamp. What lies before `localStart` is only in tiered storage. A number is a time.
 */
export type Landmark = 'start' | 'localStart' | 'stable' | 'end' | 'newest' | number;

const SPECIAL_TIMES = { start: -2, stable: -1, end: -1, newest: -3, localStart: -4 };
const PARTITIONS_PER_REQUEST = 10_000;

export type FoundOffset = ResponseOf<typeof ListOffsets>['topics'][number]['partitions'][number];

interface OffsetQuery extends TopicPartition {
  leader: Node;
  landmark: Landmark;
}

function timeOf(landmark: Landmark): number {
  return typeof landmark === 'number' ? Math.max(0, Math.ceil(landmark)) : SPECIAL_TIMES[landmark];
}

async function listAll(send: SendRequest, asks: OffsetQuery[]): Promise<(FoundOffset | undefined)[]> {
  const topics = [...Map.groupBy(asks, ({ topic }) => topic)].map(([name, own]) => ({
    name,
    partitions: own.map(({ partition, landmark }) => ({ partition, time: timeOf(landmark) })),
  }));
  const { landmark } = asks[0]!;
  const answer = await send(ListOffsets, { committedOnly: landmark === 'stable', topics });
  const answerTo = answersByPartition(answer.topics, ({ name }) => name);
  return asks.map(({ topic, partition }) => answerTo(topic, partition));
}

/** Joins concurrent questions about offsets into one request to each leader. */
export function createOffsetBatcher(
  senderTo: (leader: Node) => SendRequest,
): Batcher<OffsetQuery, FoundOffset | undefined> {
  return new Batcher({
    send: (asks: OffsetQuery[]) => listAll(senderTo(asks[0]!.leader), asks),
    width: 1,
    share: () => 1 / PARTITIONS_PER_REQUEST,
  });
}
