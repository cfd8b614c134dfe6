import { z } from 'zod';
import type { LineResult } from './send-window.ts';

export const produceCheckpointSchema = z.object({
  /** The lines up to this one have their outcomes, and are never sent again. */
  line: z.number(),
  /** Of those lines. */
  counts: z.object({ sent: z.number(), failed: z.number(), unknown: z.number() }),
  /** The later lines up to this one may be stored. */
  begun: z.object({ line: z.number(), at: z.number() }).nullable(),
  /** The publisher whose sends may still arrive. */
  token: z.string().nullable(),
});

export type ProduceCheckpoint = z.infer<typeof produceCheckpointSchema>;

export const NOT_BEGUN: ProduceCheckpoint = {
  line: 0,
  counts: { sent: 0, failed: 0, unknown: 0 },
  begun: null,
  token: null,
};

/**
 * Moves past the results of consecutive lines. Those at the end that can be sent again are left for the next run. An
 * earlier failure is final, since sending it again would put it behind later messages of its key.
 */
export function advance(checkpoint: ProduceCheckpoint, results: LineResult[], canRepeat: boolean): ProduceCheckpoint {
  const last = results.findLastIndex(({ outcome }) => outcome === 'sent' || (outcome === 'unknown' && !canRepeat));
  if (last < 0) return checkpoint;
  const counts = { ...checkpoint.counts };
  for (const { outcome } of results.slice(0, last + 1)) counts[outcome as keyof typeof counts]++;
  return { ...checkpoint, line: results[last]!.line, counts };
}
