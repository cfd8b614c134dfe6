import { compareOffsets, START } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import type { Part } from '../../../shared/model/topic.ts';
import type { Topic } from '../../brokers/adapter.ts';

/** The end of a sealed part. It cannot move, so it is looked up only if the scan gets that far. */
export const SEALED_END = 'latest';

/** The range `[from, to)` of one part. Either end can be SEALED_END. */
export interface Lane {
  topic: Topic;
  part: Part;
  from: Offset;
  to: Offset;
}

export type Direction = 'forward' | 'backward';

export function isEmpty({ from, to }: Pick<Lane, 'from' | 'to'>): boolean {
  if (from === SEALED_END || to === START) return true;
  return to !== SEALED_END && compareOffsets(from, to) >= 0;
}

export function laneKey(topic: Topic, partId: string): string {
  return `${partId} ${topic.summary.name}`;
}
