import type { Hole } from '../../shared/model/coverage.ts';
import type { Cursor } from '../../shared/model/message.ts';
import { compareOffsets } from '../../shared/model/offset.ts';

/** A range that was removed stays so. Of any other reason, a part has one hole, which the newest answer describes. */
export function identifyHole({ reason, part, from }: Hole): string {
  return JSON.stringify([reason, part, reason === 'removed' && from]);
}

export function addHoles(known: Hole[], found: Hole[]): Hole[] {
  return [...new Map([...known, ...found].map((hole) => [identifyHole(hole), hole])).values()];
}

/** What a transaction held is no hole once reading has got past where it began. */
export function withoutReleased(holes: Hole[], reached: Cursor): Hole[] {
  return holes.filter(({ reason, part, from }) => {
    const cut = part === null ? undefined : reached[part];
    return (
      reason !== 'held' || from === null || cut === undefined || (cut !== 'latest' && compareOffsets(cut, from) <= 0)
    );
  });
}
