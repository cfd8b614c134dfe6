import type { Hole } from '../../../shared/model/coverage.ts';
import type { WeirError } from '../../../shared/model/errors.ts';
import { compareOffsets, START } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import type { Part } from '../../../shared/model/topic.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { Omission } from '../../brokers/block.ts';

/** An end that is looked up only if the scan gets that far: that of a sealed part, or of one that did not answer. */
export const SEALED_END = 'latest';

/** A range of a part that was not read. The coverage shows it as a `Hole`. */
export interface OmittedRange extends Omission {
  topic: Topic;
  part: Pick<Part, 'id'>;
  from: Offset | null;
  to: Offset | null;
  remedy?: Hole['remedy'];
  /** A follower is waiting for it, and forgets the hole once it has come. */
  isAwaited?: true;
}

/** The range `[from, to)` of one part. Either end can be SEALED_END. */
export interface PartRange {
  topic: Topic;
  part: Part;
  from: Offset;
  to: Offset;
  /** The part still had `from` when the scan was planned, so whatever is gone from there on was removed meanwhile. */
  fixed?: boolean | undefined;
  /** It belongs to a live scan, which never gives up on a broker that is away. */
  followed?: boolean | undefined;
  /**
   * The scan does not read this part. Its empty range is kept so that the merge still knows the part's parents and
   * children.
   */
  excluded?: boolean | undefined;
  /** What planning left out beside the range. */
  omitted?: OmittedRange[] | undefined;
  /** Why the part could not be planned. Reading the range throws it. */
  failure?: WeirError | undefined;
  /** The part failed before a position could be turned into an offset in it, so its range is too wide to retry. */
  isUncut?: boolean | undefined;
}

export type Direction = 'forward' | 'backward';

export function isEmpty({ from, to, failure }: Pick<PartRange, 'from' | 'to' | 'failure'>): boolean {
  if (failure !== undefined) return false;
  if (from === SEALED_END || to === START) return true;
  return to !== SEALED_END && compareOffsets(from, to) >= 0;
}

export function partKey(topic: Topic, partId: string): string {
  return `${partId} ${topic.summary.name}`;
}
