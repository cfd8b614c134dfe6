import type { Unsearched } from '../../../shared/model/coverage.ts';
import type { ReplayStep } from '../../../shared/model/dead-letter.ts';
import type { Failure } from '../../../shared/model/errors.ts';
import type { WantedKey } from '../../../shared/model/keys.ts';
import type { Message, MessageRow } from '../../../shared/model/message.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import type { Decoding, DecodingOverride } from '../../../shared/model/schema.ts';
import type { Criteria } from '../../../shared/model/search.ts';
import type { Block, Omission } from '../../brokers/block.ts';

/** Keys are their bytes read as Latin-1, which keeps both their identity and their order. */
export interface Fold {
  part: string;
  block: Block;
  keys: string[];
  /** For each key, how many records it has here, and which record of the block is its last. */
  versions: number[];
  ordinals: number[];
  /** The slots in `keys` whose last record is a tombstone. */
  tombstones: Set<number>;
  keyless: number;
  /** Records whose key is out of reach. */
  hidden: number;
}

export interface Keyed {
  part: string;
  key: string | null;
  deletes: boolean;
  decodedKey: string | undefined;
  /** Its producer gave the key as bytes, where the broker tells that from text. */
  isBinary: boolean;
  schemaVersion: string | undefined;
  /** See `Decoder.typeOf`. */
  keyType: string | undefined;
}

/** A message as JSON text. */
export interface Picked {
  json: string;
  deletes: boolean;
}

/** The lines of one block, in columns, which cross between threads far faster than an object for each line does. */
export interface PackedLines {
  /** Owns its whole ArrayBuffer, which is moved. */
  bytes: Uint8Array<ArrayBuffer>;
  /** The columns of numbers share one ArrayBuffer, which is moved too. */
  times: Float64Array<ArrayBuffer>;
  /** Where each line ends in `bytes`. */
  ends: Float64Array;
  /** As numbers, or joined by commas. */
  offsets: Float64Array | string;
}

export interface Line {
  readonly bytes: Uint8Array<ArrayBuffer>;
  readonly start: number;
  readonly end: number;
}

/** A field or header that a message lacks. */
export interface MissingName {
  /** As in `value.customer`, or `headers`. */
  parent: string;
  name: string | number;
  /** What `parent` has instead. A name is given once for each block. */
  others: string[];
}

/** A step, by its index, that worked on a message but may not have done what was meant. */
export interface StepNote {
  step: number;
  missing?: MissingName;
  overwrites?: true;
}

/** What a replay's edit and steps made of one message. */
export interface Mended {
  /** Packed, one character to a byte. A review gives none. */
  copy?: string;
  /** Where it failed, or without a `failure` where a filter left it out. */
  stop?: { step: number | 'edit'; failure?: Failure; missing?: MissingName | undefined };
  notes: StepNote[];
  /** Ends the sentence `The edit …`. */
  editProblem?: string | undefined;
}

export interface Mending {
  steps: ReplayStep[];
  /** New values, by offset. */
  edits: Record<Offset, string>;
  /** Asks how the steps fit, and not for the copies. */
  isReview: boolean;
}

export interface HitShapes {
  whole: Message;
  row: MessageRow;
  /** A line of an export. Text crosses between threads several times faster than objects do. */
  jsonl: string;
  csv: string;
  /** A JSON line that is safe for a terminal. It is never a string, which makes it several times faster still. */
  jsonBytes: Line;
  /** What `pack` makes. An envelope has only the keys, headers, times and schema version. */
  packed: Line;
  envelope: Line;
  /** No hits, for a caller that wants only `scanned`. Batches are counted without being opened. */
  count: never;
  /** The first column alone. */
  cell: string | null;
  /** One hit for a whole block. It keeps the block's bytes, so that chosen records can be built later. */
  fold: Fold;
  key: Keyed;
  picked: Picked;
  mended: Mended;
}
export type HitShape = keyof HitShapes;

/** Which messages a scan wants, and in what form. */
export interface Selection<S extends HitShape = HitShape> {
  criteria: Criteria;
  /** Inclusive bounds on the publish time. */
  notBefore?: number | undefined;
  notAfter?: number | undefined;
  shape: S;
  columns?: string[];
  /** For `picked`, in place of the criteria: records by their ordinal in the block, or by their key. */
  picks?: number[];
  key?: WantedKey;
  /** For `mended`. */
  mending?: Mending;
}

export interface FilterTask {
  blockFormat: string;
  block: Block;
  topic: string;
  part: string;
  selection: Selection;
  /** By schema version. */
  decodings: Record<string, Decoding>;
  override: DecodingOverride | null;
  /** This many messages are decoded and tested even if their bytes rule them out, so that their faults are counted. */
  thoroughMessages: number;
  problemsWanted: number;
}

export interface Hit<S extends HitShape = HitShape> {
  offset: Offset;
  time: number;
  message: HitShapes[S];
}

export interface ScanCounts {
  scanned: number;
  ruledOut: number;
  undecodable: number;
  filterErrors: number;
}

/** The result of filtering one block. */
export interface Run<S extends HitShape = HitShape> extends ScanCounts {
  from: Offset;
  to: Offset;
  units: number;
  hits: Hit<S>[];
  /** For the shapes that are a `Line`, these stand in for `hits`. `allHits` and `hitAt` give either. */
  lines?: PackedLines | undefined;
  problems: MessageRow[];
  unsearched?: Unsearched;
  /** The publish times of what was scanned; null for a block without messages. */
  times: { earliest: number; latest: number } | null;
  /** About how much memory the hits take, in bytes. */
  weight: number;
  /**
   * The schema versions found in a block that `hidesSchemas`. If the task lacked the decoding for one, the run is
   * incomplete and must be repeated.
   */
  schemaVersions?: string[];
  /** The size of its block, with the messages outside the range of time. */
  fetched?: { messages: number; bytes: number };
  /** Why its range was not read, or, if it has hits, why some of it was not. */
  omitted?: Omission;
}

export type FilterReply = { run: Run; buffer: ArrayBuffer } | { failure: Failure };

/** Tasks, which get a reply each, or a format to load the code for, which gets an empty list of replies. */
export type WorkerRequest = FilterTask[] | { blockFormat: string };
