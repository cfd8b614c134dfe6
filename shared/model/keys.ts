import { z } from 'zod';
import type { Coverage } from './coverage.ts';
import type { Failure } from './errors.ts';
import type { Bytes, Message, MessageRow } from './message.ts';
import type { ScanProgress } from './search.ts';

export interface HeadFacts {
  /** Its newest message is a tombstone. */
  deleted: boolean;
  /** How many of its messages the broker still has. Null where the heads come from the broker's index. */
  versions: number | null;
  /** Deleted, but an earlier part ends with a value for it, which a reader of the compacted topic would be given. */
  resurrects: boolean;
}

export type Head = Message & HeadFacts;
export type HeadRow = MessageRow & HeadFacts;

export const headsQuerySchema = z.object({
  show: z.enum(['live', 'deleted', 'resurrecting', 'all']).default('live'),
  /** Occurs in the key or in the current value, in any case of ASCII letters. */
  contains: z.string().min(1).max(4096).optional(),
  sort: z.enum(['key', 'versions', 'time']).default('key'),
  descending: z.boolean().default(false),
});
export type HeadsQuery = z.infer<typeof headsQuerySchema>;

export interface HeadCounts {
  /** Deleted ones included. */
  keys: number;
  deleted: number;
  resurrecting: number;
}

export interface HeadsStatus extends HeadCounts {
  state: 'reading' | 'complete' | 'following' | 'failed';
  failure: Failure | null;
  progress: ScanProgress;
  /** Rises whenever the table changes. */
  revision: number;
  /** What the table cannot know, in sentences. */
  caveats: string[];
  /** False where the heads come from the broker's index. */
  countsVersions: boolean;
}

/** A key, or its bytes where they are not text. */
export const keySchema = z.union([z.string().max(65536), z.object({ base64: z.base64().max(100_000) })]);
export type WantedKey = z.infer<typeof keySchema>;

export interface KeyHistory {
  /** Newest first, to append to those sent before. */
  messages: Message[];
  /** The positions of those among them that delete the key. */
  tombstones: string[];
  progress: ScanProgress;
  /** The parts that can hold the key, and how many the topic has. */
  lineage: string[];
  partCount: number;
  /** On a topic of several parts whose producers place keys as they like, the part that a quick look reads. */
  likelyPart: string | null;
  /** The broker's own index names the head, which need not be the newest message. Null if the key has none. */
  head?: string | null;
  /** What a quick look has left out. */
  caveat?: string;
  /** Where the key has no message up to the place that was asked about: its first one after that. */
  firstLater?: Pick<Message, 'position' | 'publishedAt'>;
}

/** Follows the key, as the subject of a sentence. `time` is that of its oldest message, in the reader's zone. */
export function describeLaterKey(position: string, time: string | null): string {
  return `has no message up to that place. Its oldest was written later, ${time === null ? '' : `at ${time}, `}as ${position}`;
}

export interface KeyShare {
  key: Bytes;
  decodedKey?: string;
  messages: number;
}

/** The keys of the newest messages of a topic, or of one part. */
export interface KeyLoad {
  messages: number;
  distinctKeys: number;
  keyless: number;
  tombstones: number;
  busiest: KeyShare[];
  parts: { id: string; messages: number; busiest: KeyShare[] }[];
  /** Java's `hashCode` of each keyed message's key, oldest first. */
  hashes: number[];
  coverage: Coverage;
}
