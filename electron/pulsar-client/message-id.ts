import { messageOf, WeirError } from '../../shared/model/errors.ts';
import {
  comparePositions,
  EARLIEST,
  formatPosition,
  int32Bytes,
  int64Bytes,
  LATEST,
  type MessagePosition,
  positionBytes,
  PositionReader,
  type SegmentPositions,
  segmentPositionsBytes,
  sizedBytes,
} from './position.ts';

/** Where a consumer stood when it handed a message over. The messages of one entry share it. */
export interface IdContext {
  /** Set by consumers of a whole namespace. Otherwise `positions` has one topic, under the empty name. */
  topic?: string | undefined;
  /** By topic. The message's own segment may be behind or missing: its id is the position there. */
  positions?: ReadonlyMap<string, SegmentPositions> | undefined;
}

const ABSENT = -1;

export class MessageId implements MessagePosition {
  /** Compares as before every other id. */
  static readonly earliest: MessageId = new MessageId(ABSENT, EARLIEST);
  /** Compares as after every other id. */
  static readonly latest: MessageId = new MessageId(ABSENT, LATEST);

  /** The segment's id, or for a classic topic the partition's index. */
  readonly segment: number;
  readonly ledger: number;
  readonly entry: number;
  readonly batchIndex: number | undefined;
  readonly batchSize: number | undefined;
  readonly #context: IdContext | undefined;

  constructor(segment: number, entry: MessagePosition, batchIndex?: number, batchSize?: number, context?: IdContext) {
    this.segment = segment;
    this.ledger = entry.ledger;
    this.entry = entry.entry;
    this.batchIndex = batchIndex;
    this.batchSize = batchSize;
    this.#context = context;
  }

  /** Reads what `toBytes` or Java's `toByteArray` wrote. */
  static fromBytes(bytes: Uint8Array): MessageId {
    try {
      const reader = new PositionReader(bytes);
      const segment = reader.int64();
      const position = reader.position();
      const own = reader.done ? new Map() : reader.segmentPositions();
      const nameLength = reader.done ? ABSENT : reader.int32();
      const topic = nameLength === ABSENT ? undefined : reader.take(nameLength).toString();
      const positions = new Map<string, SegmentPositions>(own.size > 0 ? [[topic ?? '', own]] : []);
      for (let left = reader.done ? 0 : reader.int32(); left > 0; left--) {
        positions.set(reader.take(reader.int32()).toString(), reader.segmentPositions());
      }
      const context = { topic, positions: positions.size > 0 ? positions : undefined };
      return new MessageId(segment, position, position.batchIndex, position.batchSize, context);
    } catch (error) {
      throw new WeirError('INVALID_INPUT', `These bytes are not a message id: ${messageOf(error)}`, { cause: error });
    }
  }

  /** Which topic of a namespace it is from, when its consumer follows one. */
  get topic(): string | undefined {
    return this.#context?.topic;
  }

  /** The broker had this sequence id already, so it stored nothing and gave no position. */
  get isDuplicate(): boolean {
    return this.ledger < 0 && this.segment !== ABSENT;
  }

  /** What a cumulative acknowledgement of this message covers, by topic and segment. */
  coverage(): ReadonlyMap<string, SegmentPositions> {
    const topic = this.topic ?? '';
    const positions = new Map(this.#context?.positions);
    return positions.set(topic, new Map(positions.get(topic)).set(this.segment, this));
  }

  /** Orders by segment and then by position, which for one key is the order of writing. */
  compare(other: MessageId): number {
    const isLatest = (id: MessageId): number => Number(id.ledger === LATEST.ledger);
    return isLatest(this) - isLatest(other) || this.segment - other.segment || comparePositions(this, other);
  }

  toBytes(): Buffer {
    const { topic } = this;
    const coverage = this.#context?.positions && this.coverage();
    const topics =
      coverage && topic !== undefined
        ? [...coverage].flatMap(([name, positions]) => [
            sizedBytes(Buffer.from(name)),
            segmentPositionsBytes(positions),
          ])
        : undefined;
    return Buffer.concat([
      int64Bytes(this.segment),
      positionBytes(this),
      segmentPositionsBytes(coverage?.get(topic ?? '') ?? new Map()),
      topic === undefined ? int32Bytes(ABSENT) : sizedBytes(Buffer.from(topic)),
      int32Bytes(topics ? topics.length / 2 : ABSENT),
      ...(topics ?? []),
    ]);
  }

  /** `segment:ledger:entry`, and `:batchIndex` within a batch. */
  toString(): string {
    if (this.segment === ABSENT && this.ledger === LATEST.ledger) return 'latest';
    if (this.segment === ABSENT && this.ledger === EARLIEST.ledger) return 'earliest';
    return formatPosition(this.segment, this);
  }
}
