import { asSentence, messageOf, WeirError } from '../../../shared/model/errors.ts';
import type { WantedKey } from '../../../shared/model/keys.ts';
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

/** Undefined for a key that may be stored in more than one way, so that every key must be read and compared. */
export function storedBytesOf(key: WantedKey | undefined, { storedKey }: ScanScope): Buffer | undefined {
  if (typeof key === 'object') return Buffer.from(key.base64, 'base64');
  return storedKey === undefined ? undefined : Buffer.from(storedKey);
}

/** A topic as its heads are read, now or `at` a place. Given a key, only the parts that can hold it. */
export async function resolveHeadScope(
  scanContext: ScanContext,
  name: string,
  key: WantedKey | undefined,
  signal: AbortSignal,
  at?: string,
): Promise<ScanScope> {
  const limits = typeof key === 'object' ? { storedKey: strictUtf8(Buffer.from(key.base64, 'base64')) } : { key };
  const scanScope = await resolveScope(scanContext, name, limits, signal);
  const stored = storedBytesOf(key, scanScope);
  const heads = required(scanScope.topic, 'heads');
  const isPast = at !== undefined && at !== 'latest';
  const logOf = (part: Part): PartLog => (isPast ? heads.pastLog?.(part) : undefined) ?? heads.log(part, stored);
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
