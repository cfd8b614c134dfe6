import type { Coverage } from '../../../shared/model/coverage.ts';
import type { Message } from '../../../shared/model/message.ts';
import type { ScanContext } from '../scan/context.ts';
import { weightOf } from '../scan/filter/present.ts';
import { Merge } from '../scan/merge.ts';
import { planRange, resolveScope } from '../scan/plan.ts';
import { RangeReader } from '../scan/range-reader.ts';

const SAMPLED_MESSAGES = 200;
const MAX_SAMPLED_BYTES = 256 * 1024;

/** A topic's newest messages, newest first, without the large ones. */
export async function sampleMessages(
  scanContext: ScanContext,
  topic: string,
  signal: AbortSignal,
): Promise<{ messages: Message[]; coverage: Coverage }> {
  const scopes = [await resolveScope(scanContext, topic, {}, signal)];
  const { partRanges } = await planRange(scanContext, scopes, {}, signal, { brief: true });
  const reader = new RangeReader(
    scanContext,
    { criteria: {}, shape: 'whole' },
    { expected: SAMPLED_MESSAGES, reportsHoles: true },
  );
  const messages: Message[] = [];
  for await (const hits of new Merge(reader, partRanges, 'backward').hits(signal, { limit: SAMPLED_MESSAGES })) {
    const small = hits.filter(({ message }) => weightOf(message) <= MAX_SAMPLED_BYTES);
    messages.push(...small.map(({ message }) => message));
  }
  return { messages, coverage: reader.progress.coverage() };
}
