import type { Profile, ServerInfo } from '../../shared/model/connection.ts';
import type { WeirError } from '../../shared/model/errors.ts';
import type { Offset } from '../../shared/model/offset.ts';
import type { Decoding, SchemaVersion } from '../../shared/model/schema.ts';
import type { TopicStats } from '../../shared/model/stats.ts';
import { CAPABILITY_NAMES } from '../../shared/model/topic.ts';
import type { CapabilityName, KeyLocation, Layout, Part, TopicSummary, Watched } from '../../shared/model/topic.ts';
import type { Vocabulary } from '../../shared/model/vocabulary.ts';
import type { Login, TokenProvider } from '../net/credentials.ts';
import type { Address, Dialer } from '../net/dialer.ts';
import type { Block, Omission } from './block.ts';
import type { Convention, DeadLetters, LetterCapture } from './dead-letters.ts';
import type { Health } from './health.ts';
import type { ManagementCapabilities, TopicCreation } from './management.ts';
import type { Pause, PositionCapabilities } from './positions.ts';
import type { Consuming, ScratchTopics } from './probing.ts';
import type { Publish, TransactionalPublish } from './publish.ts';
import type { RequestReply } from './requests.ts';
import type { Subjects } from './subjects.ts';

export type Endpoint = Pick<Address, 'host' | 'port'>;

/** One kind of broker. */
export interface Broker {
  /** Identifies the cluster, whatever the connection is called. Throws INVALID_INPUT for a bad address. */
  clusterOf(profile: Profile): string;
  /** Every address that the profile names. Profiles that share one reach the same cluster. */
  endpointsOf(profile: Profile): Endpoint[];
  /** Opens no socket until it is used. */
  open(profile: Profile, network: Network): Adapter;
}

export interface Network {
  dialer: Dialer;
  /** OAuth2 arrives as a token too. */
  token: TokenProvider | undefined;
  /** Also a user and password that were in the URL: `profile.url` holds neither. */
  login: Login | undefined;
  registryPassword?: TokenProvider | undefined;
  /** Call it before a look that costs other clients something, as by taking the last place for a consumer. */
  onCost?: ((message: string, until?: Promise<unknown>) => void) | undefined;
}

/** One cluster. Only what the write gate calls from a plan's `apply` may change anything on the broker. */
export interface Adapter {
  /** Fails at once, without retrying. `lost` resolves when the connection drops. */
  connect(signal: AbortSignal): Promise<{ server: ServerInfo; lost: Promise<WeirError> }>;
  /** What "test connection" tries, in order. */
  checks(): ConnectionCheck[];
  /** Tried when `listNamespaces` is refused. */
  readonly wellKnownNamespaces: string[];
  /** Where requests about many topics travel together: how many the engine is to ask about at the same moment. */
  readonly topicsAtOnce?: number;
  listNamespaces(signal: AbortSignal): Promise<string[]>;
  listTopics(namespace: string, signal: AbortSignal): Promise<TopicSummary[]>;
  /** Yields when the topics may have changed. It need not tell every change: the engine polls as well. */
  topicChanges?(namespace: string, signal: AbortSignal): AsyncIterable<unknown>;
  /** The addresses that the cluster gives for itself and its brokers. */
  advertisedEndpoints?(signal: AbortSignal): Promise<Endpoint[]>;
  readonly creation?: TopicCreation;
  /** With it, the end-to-end probe also tries a split, each type of consumer, a dead letter and transactions. */
  readonly consuming?: Consuming;
  readonly scratchTopics?: ScratchTopics;
  /** Those of its topics, so that the inbox can go by names without opening every topic. */
  readonly letterConventions?: readonly Convention[];
  /** Where dead letters are not kept in topics: the queues of a namespace. Each opens as a topic, and no other is one. */
  listQueues?(namespace: string, signal: AbortSignal): Promise<TopicSummary[]>;
  readonly letterCapture?: LetterCapture;
  readonly requests?: RequestReply;
  isFullName(name: string): boolean;
  /** Takes a full name. Throws TOPIC_NOT_FOUND. */
  openTopic(name: string, signal: AbortSignal): Promise<Topic>;
  close(): Promise<void>;
}

export interface ConnectionCheck {
  name: string;
  /** What is lost if this fails. Without it, a failure means that the connection is of no use. */
  withoutIt?: string;
  /** Resolves with what it found. */
  run(signal: AbortSignal): Promise<string>;
}

export interface Topic {
  readonly summary: TopicSummary;
  readonly partNoun: string;
  readonly vocabulary: Vocabulary;
  /** It is one log, and can never have more. */
  readonly onePart?: true;
  /** The unpacker for its blocks. */
  readonly blockFormat: string;
  readonly capabilities: Capabilities;
  layout(signal: AbortSignal): Promise<Layout>;
  log(part: Part): PartLog;
  /** Reads an id as the broker's own client prints it. Some ids do not name their part. */
  parseId(text: string): { part: string | undefined; offset: Offset } | undefined;
}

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

export interface LayoutWatch {
  /** The current layout, then every change. Throws TOPIC_NOT_FOUND when the topic is deleted. */
  watch(signal: AbortSignal): AsyncIterable<Watched<Layout>>;
}

export interface KeyRouting {
  /** A broker may place the same bytes elsewhere when their producer gave them as `binary`, and not as text. */
  locate(layout: Layout, key: string, form?: 'text' | 'binary'): KeyLocation;
}

export interface Stats {
  sample(signal: AbortSignal): Promise<TopicStats>;
}

export interface Schemas {
  /** A message names its schema in its own bytes, which mean the same on every topic of the cluster. */
  readonly idsInBytes?: true;
  list(signal: AbortSignal): Promise<SchemaVersion[]>;
  decoding(version: string, signal: AbortSignal): Promise<Decoding>;
}

export interface ReadRate {
  messagesPerSecond: number;
  bytesPerSecond: number;
}

export interface ReadLimits {
  /** The rate at which reads of a part would start to change the layout, or null if they cannot. Never fails. */
  headroom(signal: AbortSignal): Promise<(part: string) => ReadRate | null>;
}

interface CapabilityTypes extends PositionCapabilities, ManagementCapabilities {
  layoutWatch: LayoutWatch;
  keyRouting: KeyRouting;
  subjects: Subjects;
  pause: Pause;
  stats: Stats;
  health: Health;
  schemas: Schemas;
  readLimits: ReadLimits;
  publish: Publish;
  deadLetters: DeadLetters;
  transactionalPublish: TransactionalPublish;
}

export interface Absent {
  absent: string;
}

export type Capabilities = { [Name in CapabilityName]: CapabilityTypes[Name] | Absent };

/** A base to spread an adapter's own capabilities over. */
export function everyCapability(absent: string): Capabilities {
  return Object.fromEntries(CAPABILITY_NAMES.map((name): [string, Absent] => [name, { absent }])) as Capabilities;
}

export function offered<Name extends CapabilityName>(topic: Topic, name: Name): CapabilityTypes[Name] | undefined {
  const capability: CapabilityTypes[Name] | Absent = topic.capabilities[name];
  return 'absent' in capability ? undefined : capability;
}

const NEVER_SPLIT = { absent: 'A stream is one log, which is never split.' };

/** What a topic lacks for being a single log. */
export const ONE_LOG = {
  layoutWatch: NEVER_SPLIT,
  keyRouting: NEVER_SPLIT,
  layoutChanges: NEVER_SPLIT,
  autoScale: NEVER_SPLIT,
  readLimits: NEVER_SPLIT,
};
