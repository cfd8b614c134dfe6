import { asSentence, messageOf, WeirError } from '../../../shared/model/errors.ts';
import type { Part } from '../../../shared/model/topic.ts';
import { offered } from '../../brokers/adapter.ts';
import type { PartLog } from '../../brokers/adapter.ts';
import type { HeadIndex } from '../../brokers/positions.ts';
import { required } from '../connections/capabilities.ts';
import type { ScanScope } from '../scan/cursors.ts';
import { reasonFor } from '../scan/holes.ts';
import type { ScanContext } from '../scan/context.ts';
import { resolveScope } from '../scan/plan.ts';
import { withLogs } from '../scan/with-logs.ts';
import { strictUtf8 } from '../../codecs/decoding/text.ts';

/** A topic as its heads are read, now or `at` a place. Given a key, only the parts that can hold it. */
export async function resolveHeadScope(
  scanContext: ScanContext,
  name: string,
  key: Buffer | undefined,
  signal: AbortSignal,
  at?: string,
): Promise<ScanScope> {
  const scanScope = await resolveScope(scanContext, name, { key: key && (strictUtf8(key) ?? undefined) }, signal);
  const heads = required(scanScope.topic, 'heads');
  const isPast = at !== undefined && at !== 'latest';
  const logOf = (part: Part): PartLog => (isPast ? heads.pastLog?.(part) : undefined) ?? heads.log(part, key);
  return { ...scanScope, topic: withLogs(scanScope.topic, logOf) };
}

export function indexOf({ topic }: ScanScope): HeadIndex | undefined {
  return offered(topic, 'heads')?.index;
}

export async function caveatsOf({ topic, layout }: ScanScope, signal: AbortSignal): Promise<string[]> {
  try {
    return (await offered(topic, 'heads')?.caveats(layout, signal)) ?? [];
  } catch (error) {
    if (signal.aborted || reasonFor(error) === undefined) throw error;
    return [`Weir could not check what the broker may have lost. ${asSentence(messageOf(error))}`];
  }
}

export function checkPastIsKnown(index: HeadIndex | undefined, at: string | undefined): void {
  if (!index || index.knowsPast || at === undefined) return;
  throw new WeirError('UNSUPPORTED', "The broker's index has only the heads as they are now.", {
    hint: "A key's history shows its earlier values.",
  });
}
