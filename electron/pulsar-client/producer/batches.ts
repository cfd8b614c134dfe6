import type { PendingMessage } from './pending.ts';

export interface BatchLimits {
  maxMessages: number;
  maxBytes: number;
  singleKey?: boolean | undefined;
  byKey?: boolean | undefined;
}

interface OpenBatch {
  messages: PendingMessage[];
  size: number;
  /** Its place among the batches. */
  index: number;
}

/** Delivery time and replication belong to a whole entry, and compaction takes an encrypted one for one message. */
function mustGoAlone(message: PendingMessage): boolean {
  return message.deliverAt !== undefined || message.replicateTo !== undefined || message.dataKey !== undefined;
}

function shareKeys(one: PendingMessage, other: PendingMessage): boolean {
  if (one.key !== other.key || one.keyIsBinary !== other.keyIsBinary) return false;
  if (one.orderingKey === undefined || other.orderingKey === undefined) return one.orderingKey === other.orderingKey;
  return Buffer.from(one.orderingKey).equals(Buffer.from(other.orderingKey));
}

/** What a Key_Shared subscription places a message by. */
function stickyKeyOf({ orderingKey, key, keyIsBinary }: PendingMessage): string {
  if (orderingKey !== undefined) return `ordering ${Buffer.from(orderingKey).toString('latin1')}`;
  return key === undefined ? '' : `${keyIsBinary ? 'binary' : 'text'} ${key}`;
}

/** Divides a segment's messages into entries. Each stays inside one bucket, and each key keeps its order. */
export function cutBatches(
  messages: PendingMessage[],
  bucketSplits: readonly number[],
  limits: BatchLimits,
): PendingMessage[][] {
  const batches: PendingMessage[][] = [];
  const open = new Map<number | string, OpenBatch | undefined>();
  // Deduplication drops an entry whose ids are below an earlier one's, so callers' own ids forbid any reordering.
  const keepsSequence = messages.some((message) => message.sequenceId !== undefined);
  // Ordering keys can spread one key over several open batches.
  const spreadsKeys =
    (bucketSplits.length > 0 || limits.byKey) && messages.some((message) => message.orderingKey !== undefined);
  const lastBatchOfKey = spreadsKeys ? new Map<string | undefined, number>() : undefined;
  for (const message of messages) {
    let bucket = 0;
    while (bucket < bucketSplits.length && message.bucketHash >= bucketSplits[bucket]!) bucket++;
    // The sticky key decides the bucket too.
    const group = limits.byKey ? stickyKeyOf(message) : bucket;
    let batch = open.get(group);
    if (
      !batch ||
      batch.messages.length >= limits.maxMessages ||
      batch.size + message.size > limits.maxBytes ||
      batch.messages[0]!.transaction !== message.transaction ||
      mustGoAlone(message) ||
      (limits.singleKey && !shareKeys(message, batch.messages[0]!)) ||
      (lastBatchOfKey?.get(message.key) ?? -1) > batch.index ||
      (keepsSequence && (batch.messages !== batches.at(-1) || !follows(message, batch.messages.at(-1)!)))
    ) {
      batch = { messages: [], size: 0, index: batches.length };
      batches.push(batch.messages);
      open.set(group, mustGoAlone(message) ? undefined : batch);
    }
    batch.messages.push(message);
    batch.size += message.size;
    if (message.key !== undefined) lastBatchOfKey?.set(message.key, batch.index);
  }
  return batches;
}

/** A repeated id must be an entry of its own for the broker to recognise it. */
function follows(message: PendingMessage, previous: PendingMessage): boolean {
  return message.sequenceId === undefined || message.sequenceId > (previous.sequenceId ?? Infinity);
}
