import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import {
  comparePositions,
  formatPosition,
  type MessagePosition,
  PositionReader,
  type SegmentPositions,
  segmentPositionsBytes,
} from '../position.ts';

const POSITIONS = 0;
const EARLIEST = 1;
const LATEST = 2;

/** How far a consumer has read a topic. Reading resumes after each position, and from the start of any other segment. */
export class Checkpoint {
  static readonly earliest: Checkpoint = new Checkpoint(new Map());
  /** Whatever is the end when a consumer starts from it. */
  static readonly latest: Checkpoint = new Checkpoint(new Map());

  readonly positions: SegmentPositions;

  constructor(positions: SegmentPositions) {
    this.positions = positions;
  }

  /** Reads what `toBytes` or Java's `toByteArray` wrote. */
  static fromBytes(bytes: Uint8Array): Checkpoint {
    try {
      const reader = new PositionReader(bytes);
      const kind = reader.take(1)[0];
      const checkpoint =
        kind === POSITIONS
          ? new Checkpoint(reader.segmentPositions())
          : kind === EARLIEST
            ? Checkpoint.earliest
            : Checkpoint.latest;
      if (kind! > LATEST || !reader.done) throw new Error('the format is unknown');
      return checkpoint;
    } catch (error) {
      throw new WeirError('INVALID_INPUT', `These bytes are not a checkpoint: ${messageOf(error)}`, { cause: error });
    }
  }

  /** The furthest position in each segment, such as over the members of a group. */
  static merge(...checkpoints: Checkpoint[]): Checkpoint {
    if (checkpoints.includes(Checkpoint.latest)) return Checkpoint.latest;
    const furthest = new Map<number, MessagePosition>();
    for (const [segment, position] of checkpoints.flatMap(({ positions }) => [...positions])) {
      if (comparePositions(position, furthest.get(segment) ?? position) >= 0) furthest.set(segment, position);
    }
    return new Checkpoint(furthest);
  }

  /** `earliest`, `latest`, or each segment's position as a message id prints, divided by commas. */
  toString(): string {
    if (this === Checkpoint.latest) return 'latest';
    const bySegment = [...this.positions].sort(([a], [b]) => a - b);
    return bySegment.map(([segment, position]) => formatPosition(segment, position)).join() || 'earliest';
  }

  toBytes(): Buffer {
    if (this === Checkpoint.earliest) return Buffer.of(EARLIEST);
    if (this === Checkpoint.latest) return Buffer.of(LATEST);
    return Buffer.concat([Buffer.of(POSITIONS), segmentPositionsBytes(this.positions)]);
  }
}
