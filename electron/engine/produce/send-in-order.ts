import type { MessageSender, Outgoing, SendOutcome } from '../../brokers/publish.ts';
import { sizeOf } from './outgoing.ts';

const MAX_UNSETTLED_BYTES = 16 * 1024 * 1024;

export interface Settled<Item> {
  item: Item;
  sent: SendOutcome;
}

/**
 * Sends batch after batch, with a bounded amount unconfirmed, and yields the outcomes in the same order.
 * It takes no more once a send has not succeeded or `signal` aborts, but every send that it began gets its outcome.
 */
export async function* sendInOrder<Item extends { message: Outgoing }>(
  publisher: MessageSender,
  batches: AsyncIterable<Item[]> | Iterable<Item[]>,
  signal: AbortSignal,
): AsyncGenerator<Settled<Item>[]> {
  const unsettled: { bytes: number; outcomes: Promise<Settled<Item>[]> }[] = [];
  const state = { bytes: 0, failed: false };
  const send = async (item: Item): Promise<Settled<Item>> => {
    const sent = await publisher.send(item.message);
    if (sent.outcome !== 'sent') state.failed = true;
    return { item, sent };
  };
  async function* settle(downToBytes: number): AsyncGenerator<Settled<Item>[]> {
    while (unsettled[0] && state.bytes > downToBytes) {
      const { bytes, outcomes } = unsettled.shift()!;
      yield await outcomes;
      state.bytes -= bytes;
    }
  }

  try {
    for await (const batch of batches) {
      if (state.failed || signal.aborted) break;
      const bytes = batch.reduce((sum, { message }) => sum + sizeOf(message), 0);
      state.bytes += bytes;
      unsettled.push({ bytes, outcomes: Promise.all(batch.map(send)) });
      yield* settle(MAX_UNSETTLED_BYTES);
    }
  } catch (error) {
    yield* settle(0);
    throw error;
  }
  yield* settle(0);
}
