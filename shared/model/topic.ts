import type { Failure } from './errors.ts';
import type { Vocabulary } from './vocabulary.ts';

export interface TopicSummary {
  /** The full name, which every operation accepts. */
  name: string;
  /** The broker's word for it, such as `scalable`, `partitioned` or `plain`. */
  kind: string;
  /** Levels are separated by `/`, as in `public/shop`. Empty on a broker that has none. */
  namespace: string;
  shortName: string;
}

export const CAPABILITY_NAMES = [
  'layoutWatch',
  'keyRouting',
  'stats',
  'schemas',
  'readLimits',
  'publish',
  'transactionalPublish',
  'deadLetters',
  'deletion',
  'subscriptionChanges',
  'layoutChanges',
  'autoScale',
  'migration',
  'compaction',
  'overview',
  'heads',
  'positions',
  'reset',
  'checkpoints',
  'transactions',
  'transactionAbort',
  'uncommitted',
  'health',
  'subjects',
  'pause',
] as const;
export type CapabilityName = (typeof CAPABILITY_NAMES)[number];

export type OwnField = 'subject' | 'rank' | 'schemaVersion';

export interface TopicDescription extends TopicSummary {
  /** What the broker calls a part of this topic, in lower case: `segment` or `partition`. */
  partNoun: string;
  vocabulary: Vocabulary;
  /** What a producer states on this broker, in place of headers and an event time. */
  ownFields?: OwnField[];
  /** It is one log and always will be, so there is no part to choose or to draw. */
  onePart: boolean;
  /** `Subject` where a message's key is its subject. */
  keyNoun: 'Key' | 'Subject';
  /** Null where the capability is present, and otherwise the reason that it is not. */
  absent: Record<CapabilityName, string | null>;
}

/** One ordered log of a topic: a segment or a partition. Times are milliseconds since 1970. */
export interface Part {
  id: string;
  state: 'active' | 'sealed';
  /** The inclusive range of key hashes, or null where keys are not placed by range. */
  hashStart: number | null;
  hashEnd: number | null;
  parents: string[];
  children: string[];
  createdEpoch: number;
  sealedEpoch: number | null;
  createdAt: number | null;
  sealedAt: number | null;
  /** The address of the broker that serves it, where known. */
  owner: string | null;
  buckets: number | null;
  /** Differs when a topic of the same name is made again and its offsets start over. */
  instance?: string;
  /** Why the broker says that it cannot be read now. It follows the part's name, as in `has no leader`. */
  offline?: string;
  /** What else the broker tells of it, such as its replicas, as labels and values that are ready to show. */
  facts?: [label: string, value: string][];
  /** It was a classic topic before a migration, so its range says nothing about its keys. */
  legacy?: true;
  /** The broker has removed it. Only Weir remembers it, and it cannot be read. */
  pruned?: true;
  /** It exists only in the preview of a change. */
  proposed?: true;
}

export interface Layout {
  topic: string;
  epoch: number;
  /** Parents come before their children. */
  parts: Part[];
}

/** A watch keeps going when its connection is lost: it says so, and sends the current value on recovery. */
export type Watched<T> = { current: T } | { stale: Failure };

export interface KeyLocation {
  hash: number;
  /** The parts that can hold the key, oldest first. */
  parts: string[];
}

export interface NamespaceTopics {
  namespace: string;
  /** Null while they are loading, or when they could not be listed. */
  topics: TopicSummary[] | null;
  failure: Failure | null;
}

export type CatalogEvent =
  /** Every namespace there is. `unlisted` says why only the typed ones are known. */
  | { namespaces: string[]; unlisted: Failure | null }
  /** All the topics of one namespace, replacing what was sent before. */
  | NamespaceTopics
  /** The connection is lost, or with null is back. */
  | { stale: Failure | null };
