import type { Offset } from '../../shared/model/offset.ts';
import type { Block, Omission } from './block.ts';

/** What a part holds at one moment. */
export interface Extent {
  /** The cut before its oldest message: a read from here meets no range that was removed already. */
  start: Offset;
  /** As `PartLog.end` gives it. */
  end: Offset;
  /** What is stored from `end` on and cannot be read, as behind an open transaction. */
  withheld?: (Omission & { to: Offset | null }) | undefined;
}

/** The messages of one part. A part that has been pruned is empty. */
export interface PartLog {
  /**
   * How far `offsetAt` can be trusted. `rising`: the broker stamps the times, in order. `indexed`: nothing before the
   * cut has reached the time, though what follows may be earlier. Without it, any message can have any time.
   */
  readonly timeOrder?: 'rising' | 'indexed' | undefined;
  /** A later topic of the same name never has an offset that this one had. */
  readonly hasUniqueOffsets?: boolean | undefined;
  /** About how many messages one unit of `measure` holds, where that is not one. */
  readonly messagesPerUnit?: number | undefined;
  /** Where a log can be truncated and grow again: the generation of a cut, which a later read of it is told to expect. */
  readonly epochs?: { at(cut: Offset): number | undefined; expect(cut: Offset, epoch: number): void } | undefined;
  extent(signal: AbortSignal): Promise<Extent>;
  /** The cut after its newest readable message, or START if it has none. */
  end(signal: AbortSignal): Promise<Offset>;
  /**
   * Blocks that cover `[from, to)` in order, each starting where the last ended. With a null `to` it never ends.
   * It does not reconnect: the engine reads again from where the last block ended. A range that it cannot read, as
   * one before the log's start, is an `omittedBlock`. It throws TOPIC_NOT_FOUND once its topic is deleted or made again.
   * Where a log is truncated under an endless read, an `omittedBlock` leads back: its `to` is before its `from`.
   */
  read(from: Offset, to: Offset | null, readAhead: () => ReadAhead, signal: AbortSignal): AsyncIterable<Block>;
  /** A cut about `count` messages before `offset`, and always earlier than it. Null when no message is before it. */
  before(offset: Offset, count: number, signal: AbortSignal): Promise<Offset | null>;
  /** The cut between messages published before `time` and the rest, taking publish times to rise along the part. */
  offsetAt(time: number, signal: AbortSignal): Promise<Offset>;
  /** Estimates the size of a range, in the same units as a block's `units`. */
  measure(from: Offset, to: Offset, signal: AbortSignal): Promise<number>;
}

/** How far a read may fetch ahead of its reader. */
export interface ReadAhead {
  bytes: number;
  messages: number;
  /** While this is given, an adapter may leave out messages that fail it, and count them in `passedOver`. */
  prefilter?: Prefilter | undefined;
}

/** What every wanted message satisfies. Each field that is given holds. */
export interface Prefilter {
  key?: string | undefined;
  /** Of each list, one text is in the key, the value or a header: as stored, or once JSON's escapes are undone. */
  texts: { text: string; ignoreCase: boolean }[][];
}
