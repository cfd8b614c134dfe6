import { hasCode } from '../../../../shared/model/errors.ts';
import { Log } from '../../../log/log.ts';
import type { EntryPosition } from '../../../pulsar-client/core/entry-reader.ts';
import { isSegment, parseSegment } from '../../../pulsar-client/core/topic-name.ts';
import { FIRST_ENTRY, nextEntry } from '../offsets.ts';
import { markDeleteAt } from '../physical-topic.ts';
import type { PhysicalTopic } from '../physical-topic.ts';
import { MAX_SILENCE_MS, readOn } from '../read-on.ts';
import { findEnds } from '../readable-end.ts';
import { probe } from '../seek.ts';

const log = new Log('pulsar');

const COMPACTION_SUBSCRIPTION = '__compaction';
/** Longer than the second for which a dispatch rate pauses a reader. */
const QUIET_MS = 1500;

/** The messages that compaction has kept from before the start of a part's own log. */
export interface CompactedCopy {
  /** Where the log begins. */
  logStart: EntryPosition;
  /** Where the broker stopped sending the copy of a segment, when no entry of the log follows to show its end. */
  assumedEnd?: EntryPosition;
}

async function wasCompacted({ session, name }: PhysicalTopic, signal: AbortSignal): Promise<boolean | undefined> {
  const { topic, id } = parseSegment(name);
  try {
    return COMPACTION_SUBSCRIPTION in (await session.admin.segmentStats(topic, id, signal)).subscriptions;
  } catch (error) {
    if (signal.aborted || hasCode(error, 'INTERNAL')) throw error;
    log.dropped('Could not tell whether a segment is compacted', error, { topic, part: id });
    return undefined;
  }
}

/** Undefined where compaction has kept nothing that the log lacks. */
export async function findCompactedCopy(topic: PhysicalTopic, signal: AbortSignal): Promise<CompactedCopy | undefined> {
  const beforeLog = await markDeleteAt(topic, FIRST_ENTRY, signal);
  if (!beforeLog) return undefined;
  const logStart = nextEntry(beforeLog);
  const copy = { ...topic, compacted: true as const };
  // A reader of the copy goes on into the log, so an entry that the log delivers shows where the copy ends.
  const logDelivers = async (): Promise<boolean> => {
    const { readable } = await findEnds(topic, signal);
    return readable !== undefined && (await probe(topic, logStart, nextEntry(readable), signal)) !== undefined;
  };
  if (!isSegment(topic.name) || (await logDelivers())) {
    return (await probe(copy, FIRST_ENTRY, logStart, signal)) && { logStart };
  }
  const compacted = await wasCompacted(topic, signal);
  if (compacted === false) return undefined;
  // Compaction that met only tombstones leaves an empty copy, so even the first entry may never come.
  const waits = { firstMs: compacted ? MAX_SILENCE_MS / 10 : QUIET_MS, laterMs: QUIET_MS };
  const { reached, through } = await readOn(copy, 'earliest', beforeLog, waits, signal);
  return through ? { logStart } : { logStart, assumedEnd: reached ? nextEntry(reached) : FIRST_ENTRY };
}
