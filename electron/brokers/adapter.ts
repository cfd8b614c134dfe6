import type { ClusterCapabilityName } from '../../shared/model/cluster-capabilities.ts';
import type { Profile, ServerInfo } from '../../shared/model/connection.ts';
import type { WeirError } from '../../shared/model/errors.ts';
import type { Offset } from '../../shared/model/offset.ts';
import type { Decoding, DecodingOverride, SchemaVersion } from '../../shared/model/schema.ts';
import type { TopicStats } from '../../shared/model/stats.ts';
import { CAPABILITY_NAMES } from '../../shared/model/topic.ts';
import type { CapabilityName, KeyLocation, Layout, Part, TopicSummary, Watched } from '../../shared/model/topic.ts';
import type { Vocabulary } from '../../shared/model/vocabulary.ts';
import type { Login, TokenProvider } from '../net/credentials.ts';
import type { Dialer } from '../net/dialer.ts';
import type { Absent } from './absent.ts';
import type { RawRecord } from './block.ts';
import type { ClusterCapabilities, ClusterCapabilityTypes, Endpoint } from './cluster-capabilities.ts';
import type { DeadLetters } from './dead-letters.ts';
import type { Health } from './health.ts';
import type { Identification } from './identity.ts';
import type { ManagementCapabilities } from './management.ts';
import type { PartLog } from './part-log.ts';
import type { Pause, PositionCapabilities } from './positions.ts';
import type { FinishedPublishers, Publish, TransactionalPublish } from './publish.ts';
import type { Subjects } from './subjects.ts';
import type { TopicIdentity } from './topic-identity.ts';

export type { Absent } from './absent.ts';
export type { ClusterCapabilities, Endpoint } from './cluster-capabilities.ts';
export type { Extent, PartLog, Prefilter, ReadAhead } from './part-log.ts';

/** One kind of broker. */
export interface Broker {
  /** Where the profile leads, as `scheme://seed,seed` in one spelling. Throws INVALID_INPUT for a bad address. */
  addressOf(profile: Profile): string;
  /** Every address that the profile names. */
  endpointsOf(profile: Profile): Endpoint[];
  /** Opens no socket until it is used. */
  open(profile: Profile, network: Network): Adapter;
}

export interface Network {
  dialer: Dialer;
  /** OAuth2 and AWS IAM arrive as a token too. */
  token: TokenProvider | undefined;
  /** What to check when the broker refuses that token, where its source knows better than the broker. */
  tokenHint?: string | undefined;
  saslExtensions?: Record<string, string> | undefined;
  /** Also a user and password that were in the URL: `profile.url` holds neither. */
  login: Login | undefined;
  /** For the schema registry, instead of `dialer`. */
  registryDialer?: Dialer | undefined;
  registryPassword?: TokenProvider | undefined;
  registryToken?: TokenProvider | undefined;
  /** Call it before a look that costs other clients something, as by taking the last place for a consumer. */
  onCost?: ((message: string, until?: Promise<unknown>) => void) | undefined;
  publishers?: FinishedPublishers | undefined;
}

/** One cluster. Only a method that takes a `WritePermit` may change anything on the broker. */
export interface Adapter {
  /** Fails at once, without retrying. `lost` resolves when the connection drops. */
  connect(signal: AbortSignal): Promise<{ server: ServerInfo; lost: Promise<WeirError> }>;
  readonly identification: Identification;
  /** What "test connection" tries, in order. */
  checks(): ConnectionCheck[];
  /** Tried when `listNamespaces` is refused. */
  readonly wellKnownNamespaces: string[];
  /** Where requests about many topics travel together: how many the engine is to ask about at the same moment. */
  readonly topicsAtOnce?: number;
  listNamespaces(signal: AbortSignal): Promise<string[]>;
  listTopics(namespace: string, signal: AbortSignal): Promise<TopicSummary[]>;
  /** The topics of this short name, each asked for by its name. For a user who may not list the namespace. */
  findTopics?(namespace: string, shortName: string, signal: AbortSignal): Promise<TopicSummary[]>;
  /** It connects only where the answer depends on the server. */
  capabilities(signal: AbortSignal): Promise<ClusterCapabilities>;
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
  /** How it is decoded where the operator chose nothing, for a topic whose format the broker itself fixes. */
  readonly decoding?: DecodingOverride | undefined;
  readonly capabilities: Capabilities;
  layout(signal: AbortSignal): Promise<Layout>;
  /** Needed only where the parts have no `instance`. A refusal or an outage gives an unknown identity, not an error. */
  identify?(layout: Layout, signal: AbortSignal): Promise<TopicIdentity>;
  log(part: Part): PartLog;
  /** Reads an id as the broker's own client prints it. Some ids do not name their part. */
  parseId(text: string): { part: string | undefined; offset: Offset } | undefined;
}

export interface LayoutWatch {
  /** The current layout, then every change. Throws TOPIC_NOT_FOUND when the topic is deleted. */
  watch(signal: AbortSignal): AsyncIterable<Watched<Layout>>;
}

export interface KeyRouting {
  /** A broker may place the same bytes elsewhere when their producer gave them as `binary`, and not as text. */
  locate(layout: Layout, key: string | Buffer, form?: 'text' | 'binary'): KeyLocation;
}

export interface Stats {
  sample(signal: AbortSignal): Promise<TopicStats>;
}

/** A version is a pair of ids, for the key and for the value. The empty text is no id. */
export interface SchemaIds {
  versionOf(record: Pick<RawRecord, 'key' | 'value' | 'headers'>): string | undefined;
  split(version: string | undefined): Record<'key' | 'value', string>;
  join(ids: Record<'key' | 'value', string>): string | undefined;
  /** The headers that a message of this version must have. */
  headersFor(version: string): RawRecord['headers'];
  /** The names of all headers that can tell of one side's schema. */
  headerNames(side: 'key' | 'value'): string[];
}

export interface Schemas {
  /** A message names its schemas in its own bytes or headers, which mean the same on every topic of the cluster. */
  readonly idsInBytes?: SchemaIds;
  /** False if no version decodes keys. Without it, any may. */
  decodesKeys?(signal: AbortSignal): Promise<boolean>;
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

export type Capabilities = { [Name in CapabilityName]: CapabilityTypes[Name] | Absent };

/** A base to spread an adapter's own capabilities over. */
export function everyCapability(absent: string): Capabilities {
  return Object.fromEntries(CAPABILITY_NAMES.map((name): [string, Absent] => [name, { absent }])) as Capabilities;
}

export function offered<Name extends CapabilityName>(topic: Topic, name: Name): CapabilityTypes[Name] | undefined {
  const capability: CapabilityTypes[Name] | Absent = topic.capabilities[name];
  return 'absent' in capability ? undefined : capability;
}

export async function offeredByCluster<Name extends ClusterCapabilityName>(
  adapter: Adapter,
  name: Name,
  signal: AbortSignal,
): Promise<ClusterCapabilityTypes[Name] | undefined> {
  const capability: ClusterCapabilityTypes[Name] | Absent = (await adapter.capabilities(signal))[name];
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
