import { z } from 'zod';
import type { PlaceReading } from '../input/place.ts';
import type { ClusterCapabilityReport } from '../model/cluster-capabilities.ts';
import type { Coverage } from '../model/coverage.ts';
import { profileSchema } from '../model/connection.ts';
import type {
  BrokerKind,
  ConnectionListing,
  ConnectionStatus,
  ConnectionSummary,
  SandboxEvent,
  TestStep,
} from '../model/connection.ts';
import { fileSchema } from '../model/granted-file.ts';
import type { Message, MessagePage, MessageRow } from '../model/message.ts';
import { decoderSpecSchema, decodingOverrideSchema } from '../model/schema.ts';
import type { DecodingSuggestion } from '../model/chain.ts';
import type { DecodingOverride, FormatSpec, SchemaVersion } from '../model/schema.ts';
import { criteriaSchema, placeSchema, searchSchema } from '../model/search.ts';
import type {
  ExportProgress,
  FilterProblem,
  SampledField,
  SavedSearch,
  ScanProgress,
  SearchStatus,
  TailUpdate,
} from '../model/search.ts';
import { SECRET_SLOTS } from '../model/secrets.ts';
import { settingsSchema } from '../model/settings.ts';
import type { Settings } from '../model/settings.ts';
import type { StatsUpdate } from '../model/stats.ts';
import type { CatalogEvent, KeyLocation, Layout, TopicDescription, TopicSummary, Watched } from '../model/topic.ts';
import { changeOperations } from './changes.ts';
import { transferOperations } from './connections.ts';
import { checkOperations } from './checks.ts';
import { deadLetterOperations } from './dead-letters.ts';
import { findingOperations } from './findings.ts';
import { gateOperations } from './gate.ts';
import { name, nothing, onConnection, onTopic, zone } from './inputs.ts';
import { call, stream } from './operation.ts';
import { positionOperations } from './positions.ts';
import { requestOperations } from './requests.ts';
import { everything, itsConnection, itsTopic, itsTopics, noResource } from './resources.ts';
import { storeOperations } from './store.ts';
import { supportOperations } from './support.ts';

const onSearch = z.object({ searchId: name });
const cursor = z.record(z.string(), z.string().regex(/^(latest|\d{1,20}(:\d{1,20})*)$/));
/** Also aborted and open messages, and those that an open transaction holds back. */
const uncommitted = z.boolean().optional();
/** The `MessagePage.instance` that came with a cursor, which is refused on a new topic of the same name. */
const instance = name.nullish();
const narrowing = {
  uncommitted,
  key: criteriaSchema.shape.key,
  subject: criteriaSchema.shape.subject,
  parts: z.array(name).max(10_000).optional(),
};

/** `secrets` are those that the profile says are `held`. They only ever travel towards the engine. */
const draftConnection = z.object({
  profile: profileSchema,
  secrets: z.partialRecord(z.enum(SECRET_SLOTS), z.string().min(1).max(65536)).optional(),
  /** The connection that is being edited, whose held secrets are kept unless new ones are given. */
  replaces: name.optional(),
  /** That connection as it was when the edit began. If it has changed since, the edit is refused. */
  basedOn: profileSchema.optional(),
});

/** Everything that the window and the command line can ask of the engine. */
export const operations = {
  ...gateOperations,
  ...transferOperations,
  ...deadLetterOperations,
  ...findingOperations,
  ...positionOperations,
  ...changeOperations,
  ...checkOperations,
  ...requestOperations,
  ...storeOperations,
  ...supportOperations,
  'settings.get': call<Settings>()({ needs: 'inspect', on: noResource, host: 'none' }, nothing),
  'settings.set': call<Settings>()({ needs: 'configure', on: everything, host: 'none' }, settingsSchema.partial()),

  'brokers.list': call<BrokerKind[]>()({ needs: 'inspect', on: noResource, host: 'none' }, nothing),
  'connections.list': call<ConnectionSummary[]>()({ needs: 'inspect', on: noResource, host: 'none' }, nothing),
  'connections.watchList': stream<ConnectionListing>()({ needs: 'inspect', on: noResource, host: 'none' }, nothing),
  'connections.save': call<ConnectionSummary>()({ needs: 'configure', on: everything, host: 'full' }, draftConnection),
  /** Adds a connection that lasts until exit. */
  'connections.attach': call<ConnectionSummary>()(
    { needs: 'configure', on: everything, host: 'full' },
    draftConnection,
  ),
  'connections.remove': call<null>()({ needs: 'configure', on: everything, host: 'full' }, onConnection),
  'connections.test': call<TestStep[]>()({ needs: 'configure', on: everything, host: 'full' }, draftConnection),
  'connections.watch': stream<ConnectionStatus>()({ needs: 'inspect', on: itsConnection, host: 'none' }, onConnection),
  /** What the looks that are under way cost a broker's other clients, in sentences. */
  'costs.watch': stream<string[]>()({ needs: 'inspect', on: everything, host: 'none' }, nothing),
  /** Whether a held secret outlives this process. */
  'secrets.keychain': call<{ available: boolean }>()({ needs: 'configure', on: everything, host: 'full' }, nothing),

  /** Ends with the sandbox's connection. The server runs until `sandbox.stop`, or until the engine closes. */
  'sandbox.start': stream<SandboxEvent>()({ needs: 'configure', on: everything, host: 'full' }, nothing),
  'sandbox.stop': call<null>()({ needs: 'configure', on: everything, host: 'full' }, nothing),

  'cluster.describe': call<ClusterCapabilityReport>()(
    { needs: 'inspect', on: itsConnection, host: 'none' },
    onConnection,
  ),
  /** `incomplete` names what could not be listed. */
  'topics.list': call<{ topics: TopicSummary[]; incomplete: string[] }>()(
    { needs: 'inspect', on: itsConnection, host: 'none' },
    onConnection.extend({ text: z.string().optional(), namespaces: z.array(name).optional() }),
  ),
  'topics.watch': stream<CatalogEvent>()({ needs: 'inspect', on: itsConnection, host: 'none' }, onConnection),
  /** Also turns a short name into the full one. */
  'topic.describe': call<TopicDescription>()({ needs: 'inspect', on: itsTopic, host: 'none' }, onTopic),

  'layout.get': call<Layout>()({ needs: 'inspect', on: itsTopic, host: 'none' }, onTopic),
  /** Polls where the broker has no watch. With `prunedParts`, pruned parts that Weir has seen are included. */
  'layout.watch': stream<Watched<Layout>>()(
    { needs: 'inspect', on: itsTopic, host: 'none' },
    onTopic.extend({ prunedParts: z.boolean().default(false) }),
  ),
  'stats.watch': stream<Watched<StatsUpdate>>()({ needs: 'inspect', on: itsTopic, host: 'none' }, onTopic, 'stats'),
  'key.locate': call<KeyLocation>()(
    { needs: 'inspect', on: itsTopic, host: 'none' },
    onTopic.extend({ key: z.string().max(65536) }),
    'keyRouting',
  ),

  /** How a typed place reads: in two ways if it is both a time and a message's id. `start` is that of its range. */
  'place.read': call<PlaceReading[]>()(
    { needs: 'inspect', on: itsTopic, host: 'none' },
    onTopic.extend({ text: placeSchema, zone, start: placeSchema.optional() }),
  ),
  /** A place that names a message includes it, whichever the direction. */
  'messages.page': call<MessagePage>()(
    { needs: 'read', on: itsTopic, host: 'none' },
    onTopic.extend({
      ...narrowing,
      from: z.union([placeSchema, cursor]),
      instance,
      direction: z.enum(['older', 'newer']),
      exact: searchSchema.shape.exact,
      limit: z.number().int().min(1).max(1000),
    }),
  ),
  'messages.get': call<Message>()(
    { needs: 'read', on: itsTopic, host: 'none' },
    onTopic.extend({
      position: placeSchema,
      uncommitted,
      /** That of the row which was listed. A message with another time has only taken its position. */
      publishedAt: z.string().nullish(),
    }),
  ),
  'messages.tail': stream<TailUpdate>()(
    { needs: 'read', on: itsTopic, host: 'none' },
    onTopic.extend({ ...narrowing, from: cursor.optional(), instance }),
  ),
  /** Whole messages, oldest first. A read that is cut short ends with `resume`, which stands for what is left. */
  'messages.read': stream<{
    messages: Message[];
    lines: string[];
    bytes?: Uint8Array<ArrayBuffer>;
    progress: ScanProgress;
    resume?: string;
  }>()(
    { needs: 'read', on: itsTopics, host: 'none' },
    onConnection.extend({
      ...searchSchema.omit({ order: true }).shape,
      last: z.number().int().min(0).optional(),
      limit: z.number().int().min(0).optional(),
      follow: z.boolean().default(false),
      uncommitted,
      resume: z.string().min(1).optional(),
      /** How long to wait for a part that does not answer, before going on without it. */
      waitMs: z.number().min(0).optional(),
      /** Gives `lines` of that export format instead of `messages`. `jsonBytes` gives JSON lines as `bytes`. */
      format: z.enum(['jsonl', 'csv', 'jsonBytes']).optional(),
    }),
  ),

  /** The engine keeps a search's rows on disk until `search.close`, or until its caller goes away. */
  'search.open': call<{ searchId: string }>()(
    { needs: 'read', on: ({ connection, search }) => itsTopics({ connection, ...search }), host: 'none' },
    onConnection.extend({ search: searchSchema }),
  ),
  /** Cancelling the stream stops the search; running it again continues it. */
  'search.run': stream<SearchStatus>()({ needs: 'read', on: noResource, host: 'none' }, onSearch),
  /** Waits for a cancelled run to settle, so that it tells exactly what was covered. */
  'search.status': call<SearchStatus>()({ needs: 'read', on: noResource, host: 'none' }, onSearch),
  /** `problems` are the first thousand records that could not be decoded or filtered. */
  'search.rows': call<MessageRow[]>()(
    { needs: 'read', on: noResource, host: 'none' },
    onSearch.extend({
      list: z.enum(['matches', 'problems']).default('matches'),
      start: z.number().int().min(0),
      count: z.number().int().min(1).max(1000),
    }),
  ),
  /** Writes the whole messages of what the search has covered so far. */
  'search.export': stream<ExportProgress>()(
    { needs: 'read', on: noResource, host: 'handles' },
    onSearch.extend({ file: fileSchema, format: z.enum(['jsonl', 'csv']) }),
  ),
  'search.close': call<null>()({ needs: 'read', on: noResource, host: 'none' }, onSearch),
  'searches.list': call<SavedSearch[]>()({ needs: 'read', on: everything, host: 'none' }, nothing),
  'searches.save': call<null>()(
    { needs: 'annotate', on: everything, host: 'none' },
    z.object({ name: z.string().trim().min(1).max(200), search: searchSchema, connection: name.optional() }),
  ),
  'searches.remove': call<null>()({ needs: 'annotate', on: everything, host: 'none' }, z.object({ name })),
  'filter.check': call<FilterProblem[]>()(
    { needs: 'inspect', on: noResource, host: 'none' },
    z.object({ where: z.string().max(16384), role: z.enum(['filter', 'value']).default('filter') }),
  ),
  'fields.sample': call<{ fields: SampledField[]; coverage: Coverage }>()(
    { needs: 'read', on: itsTopic, host: 'none' },
    onTopic,
  ),

  /** Oldest first; empty for a topic without a schema. */
  'schemas.list': call<SchemaVersion[]>()({ needs: 'inspect', on: itsTopic, host: 'none' }, onTopic, 'schemas'),
  'decoding.get': call<DecodingOverride | null>()({ needs: 'inspect', on: itsTopic, host: 'none' }, onTopic),
  'decoding.set': call<null>()(
    { needs: 'annotate', on: itsTopic, host: 'none' },
    onTopic.extend({ override: decodingOverrideSchema.nullable() }),
  ),
  /** A chain for keys and one for values, from the newest messages. It changes nothing. */
  'decoding.suggest': call<DecodingSuggestion>()({ needs: 'read', on: itsTopic, host: 'none' }, onTopic),
  /** The message types that a stored Protobuf spec can decode as. */
  'decoding.types': call<string[]>()(
    { needs: 'inspect', on: noResource, host: 'none' },
    z.object({ spec: decoderSpecSchema }),
  ),
  /** Reads a descriptor, an Avro schema, or a .proto and the files it imports. For Protobuf, choose one of `messageTypes`. */
  'decoding.load': call<{ spec: FormatSpec; messageTypes: string[] }>()(
    { needs: 'annotate', on: noResource, host: ({ format }) => (format === 'protobuf' ? 'full' : 'handles') },
    z.object({ format: z.enum(['avro', 'protobuf']), file: fileSchema }),
  ),
};
