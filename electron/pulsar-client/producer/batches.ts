import type { PendingMessage } from './pending.ts';

export interface BatchLimits {
  maxMessages: number;
  maxBytes: number;
}

interface OpenBatch {
  messages: PendingMessage[];
  size: number;
}

/** Delivery time and replication belong to a whole entry. */
function mustGoAlone(message: PendingMessage): boolean {
  return message.deliverAt !== undefined || message.replicateTo !== undefined;
}

/** Divides a segment's messages into entries. Each stays inside one bucket, and each bucket keeps its order. */
export function cutBatches(
  messages: PendingMessage[],
  bucketSplits: readonly number[],
  limits: BatchLimits,
): PendingMessage[][] {
  const batches: PendingMessage[][] = [];
  const open: (OpenBatch | undefined)[] = [];
  // Deduplication drops an entry whose ids are below an earlier one's, so callers' own ids forbid any reordering.
  const keepsSequence = messages.some((message) => message.sequenceId !== undefined);
  for (const message of messages) {
    let bucket = 0;
    while (bucket < bucketSplits.length && message.bucketHash >= bucketSplits[bucket]!) bucket++;
    let batch = open[bucket];
    if (
      !batch ||
      batch.messages.length >= limits.maxMessages ||
      batch.size + message.size > limits.maxBytes ||
      batch.messages[0]!.transaction !== message.transaction ||
      mustGoAlone(message) ||
      (keepsSequence && (batch.messages !== batches.at(-1) || !follows(message, batch.messages.at(-1)!)))
    ) {
      batch = { messages: [], size: 0 };
      batches.push(batch.messages);
      open[bucket] = mustGoAlone(message) ? undefined : batch;
    }
    batch.messages.push(message);
    batch.size += message.size;
  }
  return batches;
}

/** A repeated id must be an entry of its own for the broker to recognise it. */
function follows(message: PendingMessage, previous: PendingMessage): boolean {
  return message.sequenceId === undefined || message.sequenceId > (previous.sequenceId ?? Infinity);
}
