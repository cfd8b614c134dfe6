import type { ResourceRef } from '../../../shared/model/change.ts';
import { compareOffsets, earlierOffset, laterOffset } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import type { Layout, Part } from '../../../shared/model/topic.ts';
import { mapLimited } from '../../async/flow.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { Location } from '../../brokers/positions.ts';
import { required } from '../connections/capabilities.ts';
import type { Precondition } from '../writes/change.ts';
import { PARTS_AT_ONCE } from './position.ts';

/** Two cuts are one place if no message lies between them, as at the end of a ledger and the start of the next. */
async function isSamePlace(
  topic: Topic,
  part: Part,
  one: Offset,
  other: Offset,
  signal: AbortSignal,
): Promise<boolean> {
  const between = await required(topic, 'reset').countMessages?.(
    part,
    earlierOffset(one, other),
    laterOffset(one, other),
    signal,
  );
  return between?.kind === 'known' && between.value === 0;
}

/** A subscription that is being read may go forward, or it could never be moved. The result has the true counts. */
export function standsAsPreviewed(
  { topic, layout }: { topic: Topic; layout: Layout },
  { resource, location, mayAdvance }: { resource: ResourceRef; location: Location; mayAdvance: boolean },
): Precondition {
  const { name } = resource;
  const isDisplaced = async (part: Part, now: Location, signal: AbortSignal): Promise<boolean> => {
    const [earlier, cut] = [location.cuts[part.id], now.cuts[part.id]];
    if (earlier === undefined || cut === undefined) return earlier !== cut;
    const order = compareOffsets(earlier, cut);
    if (order === 0 || location.isUnsteady || now.isUnsteady || (mayAdvance && order < 0)) return false;
    return !(await isSamePlace(topic, part, earlier, cut, signal));
  };
  return {
    resource,
    fact: 'displacedParts',
    expected: [],
    text: mayAdvance ? `${name} has not gone back.` : `${name} has not moved.`,
    async observe(signal) {
      const now = await required(topic, 'positions').locate(name, signal);
      const displaced = await mapLimited(layout.parts, PARTS_AT_ONCE, (part) => isDisplaced(part, now, signal));
      return layout.parts.filter((_, index) => displaced[index]).map(({ id }) => id);
    },
  };
}
