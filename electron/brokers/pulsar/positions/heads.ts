import { compareOffsets, earlierOffset, laterOffset, START } from '../../../../shared/model/offset.ts';
import type { Offset } from '../../../../shared/model/offset.ts';
import { mapLimited } from '../../../async/flow.ts';
import type { PartLog } from '../../adapter.ts';
import { omittedBlock } from '../../block.ts';
import type { Omission } from '../../block.ts';
import type { Heads } from '../../positions.ts';
import { BlockReader } from '../block-reader.ts';
import { FIRST_ENTRY, toOffset } from '../offsets.ts';
import type { OpenedTopic } from '../opened-topic.ts';
import { unlessMissing } from '../part-log.ts';
import type { PulsarLog } from '../part-log.ts';
import { findCompactedCopy } from './compacted-copy.ts';
import type { CompactedCopy } from './compacted-copy.ts';

const SEGMENTS_AT_ONCE = 8;
const MAX_IDS_NAMED = 10;
const ONLY_NEWEST_KEPT: Omission = {
  reason: 'removed',
  cause:
    'Only its compacted copy is left, without the versions that were replaced later, so Weir cannot know each value as it was then.',
};
const END_ASSUMED: Omission = {
  reason: 'assumed',
  cause: 'The log has nothing there. The broker does not say whether a compacted copy has more, and it sent none.',
};

function copyOf({ topic }: PulsarLog, signal: AbortSignal): Promise<CompactedCopy | undefined> {
  return unlessMissing(findCompactedCopy(topic, signal), undefined);
}

/** The compacted copy up to where the log begins, and the log from there, since only the log has the tombstones. */
function withRemnant(log: PulsarLog, lacks?: Omission): PartLog {
  let known: Offset | undefined;
  let copy: CompactedCopy | undefined;
  /** Where the log begins, if the copy has messages from before that. Otherwise START. */
  const seam = async (signal: AbortSignal): Promise<Offset> => {
    if (known !== undefined) return known;
    copy = await copyOf(log, signal);
    return (known = copy ? toOffset(copy.logStart) : START);
  };
  return {
    async end(signal) {
      const end = await log.end(signal);
      return end === START ? seam(signal) : end;
    },
    get messagesPerUnit() {
      return log.messagesPerUnit;
    },
    async extent(signal) {
      const extent = await log.extent(signal);
      const joint = await seam(signal);
      return joint === START ? extent : { ...extent, start: START, end: laterOffset(extent.end, joint) };
    },
    async *read(from, to, readAhead, signal) {
      // A read that stays within the log, as the lookup of a recent key does, never asks about the copy.
      const seamAt = from === START ? await seam(signal) : (known ?? START);
      const joint = earlierOffset(seamAt, to ?? seamAt);
      if (compareOffsets(from, joint) < 0) {
        const source = {
          topic: { ...log.topic, compacted: true as const },
          density: log.density,
          entriesBefore: () => Promise.resolve(FIRST_ENTRY),
        };
        const sent = copy?.assumedEnd ? laterOffset(from, earlierOffset(joint, toOffset(copy.assumedEnd))) : joint;
        const blocks =
          compareOffsets(from, sent) < 0 ? new BlockReader(source, from, sent, readAhead).blocks(signal) : [];
        for await (const block of blocks) yield lacks ? { ...block, lacks } : block;
        if (compareOffsets(sent, joint) < 0) yield omittedBlock(sent, joint, END_ASSUMED);
      }
      const rest = laterOffset(from, joint);
      if (to === null || compareOffsets(rest, to) < 0) yield* log.read(rest, to, readAhead, signal);
    },
    async before(offset, count, signal) {
      const earlier = await log.before(offset, count, signal);
      const joint = earlier === null ? await seam(signal) : (known ?? START);
      if (joint === START) return earlier;
      if (compareOffsets(offset, joint) > 0) return laterOffset(earlier ?? joint, joint);
      return compareOffsets(offset, START) > 0 ? START : null;
    },
    offsetAt: async (time, signal) => laterOffset(await log.offsetAt(time, signal), await seam(signal)),
    measure: (from, to, signal) => log.measure(from, to, signal),
  };
}

function listed(ids: (string | number)[]): string {
  const more = ids.length > MAX_IDS_NAMED ? ` and ${ids.length - MAX_IDS_NAMED} more` : '';
  return `${ids.length === 1 ? 'segment' : 'segments'} ${ids.slice(0, MAX_IDS_NAMED).join(', ')}${more}`;
}

export function pulsarHeads(topic: OpenedTopic): Heads {
  return {
    log: ({ id }) => withRemnant(topic.log(id)),
    pastLog: ({ id }) => withRemnant(topic.log(id), ONLY_NEWEST_KEPT),
    async caveats({ parts }, signal) {
      // Ids are handed out in sequence, and only pruning removes one.
      const ids = new Set(parts.map(({ id }) => Number(id)));
      const pruned = Array.from({ length: Math.max(0, ...ids) }, (_, id) => id).filter((id) => !ids.has(id));
      const children = parts.filter(({ parents }) => parents.some((id) => ids.has(Number(id))));
      const copies = await mapLimited(children, SEGMENTS_AT_ONCE, ({ id }) => copyOf(topic.log(id), signal));
      const trimmed = children
        .filter((_, index) => copies[index] && copies[index].assumedEnd !== FIRST_ENTRY)
        .map(({ id }) => id);
      return [
        pruned.length > 0 &&
          `The broker has pruned ${listed(pruned)}, and with that any key that was last written there.`,
        trimmed.length > 0 &&
          `Only the compacted copy of the start of ${listed(trimmed)} is left. It keeps no deletes, so a key whose head is in a parent may have been deleted there.`,
      ].filter((sentence) => sentence !== false);
    },
  };
}
