import type { ItemResult } from '../../../shared/model/change.ts';
import type { MessageSender, SendOutcome } from '../../brokers/publish.ts';
import type { JobControl } from '../writes/change.ts';
import type { MessageSource, NumberedMessage } from './message-source.ts';
import { sizeOf } from './outgoing.ts';

/** A kill leaves one window's messages in doubt, and each window costs a wait for its receipts. */
const WINDOW = { messages: 1000, bytes: 16 * 1024 * 1024 };

export type LineResult = ItemResult & { line: number };

export function lineResult({ unit }: MessageSource, line: number, outcome: Omit<ItemResult, 'item'>): LineResult {
  return { item: `${unit} ${line}`, line, ...outcome };
}

/** Regroups messages into those that are under way together. */
export async function* inWindows(batches: AsyncIterable<NumberedMessage[]>): AsyncGenerator<NumberedMessage[]> {
  let window: NumberedMessage[] = [];
  let bytes = 0;
  for await (const batch of batches) {
    for (const numbered of batch) {
      bytes += sizeOf(numbered.message);
      if (window.push(numbered) < WINDOW.messages && bytes < WINDOW.bytes) continue;
      yield window;
      window = [];
      bytes = 0;
    }
  }
  if (window.length > 0) yield window;
}

function toResult(source: MessageSource, line: number, sent: SendOutcome): LineResult {
  if (sent.outcome !== 'sent') return lineResult(source, line, sent);
  return lineResult(source, line, { outcome: 'sent', ...(sent.position !== undefined && { position: sent.position }) });
}

/** Gives the outcome of each send that it began, in order. It begins no more once the job is stopped. */
export async function sendWindow(
  sender: MessageSender,
  source: MessageSource,
  window: NumberedMessage[],
  job: JobControl,
): Promise<LineResult[]> {
  const sends: Promise<SendOutcome>[] = [];
  for (const { message } of window) {
    // A lost lease stops the job, and the caller throws the signal's reason once these sends are reported.
    while (!job.signal.aborted && !job.holdsLease()) await job.confirmLease().catch(() => undefined);
    if (job.signal.aborted) break;
    sends.push(sender.send(message));
  }
  return (await Promise.all(sends)).map((sent, index) => toResult(source, window[index]!.line, sent));
}
