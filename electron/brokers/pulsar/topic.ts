import { hasCode, toFailure, WeirError } from '../../../shared/model/errors.ts';
import type { KeyLocation, Layout, Part, TopicSummary, Watched } from '../../../shared/model/topic.ts';
import { sharedInSample } from '../../async/sample.ts';
import { classicLayout, isClassicLayout, keyHash } from '../../pulsar-client/core/layout.ts';
import type { Segment, TopicLayout } from '../../pulsar-client/core/layout.ts';
import { UnlistedTopic } from '../../pulsar-client/core/old-partition-counts.ts';
import type { PulsarSession } from '../../pulsar-client/core/session.ts';
import { formatTopicName, parseTopicName } from '../../pulsar-client/core/topic-name.ts';
import { fetchLayout, watchLayout } from '../../pulsar-client/core/watches.ts';
import type { Capabilities, Topic } from '../adapter.ts';
import type { TopicIdentity } from '../topic-identity.ts';
import type { Density } from './block-reader.ts';
import type { PulsarContext } from './context.ts';
import { pulsarDeadLetters } from './dead-letters.ts';
import { pulsarManagement } from './management/capabilities.ts';
import { parseMessageId } from './offsets.ts';
import { PulsarLog } from './part-log.ts';
import { pulsarPositions } from './positions/capabilities.ts';
import { pulsarPublishing } from './publish.ts';
import { pulsarSchemas } from './schemas.ts';
import { autoScaleLimits, classicStats, scalableStats } from './stats.ts';
import { classicIdentity, identityWithoutStats, PARTITIONS_LISTED, scalableIdentity } from './topic-identity.ts';
import { PULSAR_VOCABULARY } from './vocabulary.ts';

type PulsarTopicKind = 'scalable' | 'partitioned' | 'plain';

export function summarise(name: string, kind: PulsarTopicKind): TopicSummary {
  const { namespace, local } = parseTopicName(name);
  return { name, kind, namespace, shortName: local };
}

function kindOf(layout: TopicLayout): PulsarTopicKind {
  if (!isClassicLayout(layout)) return 'scalable';
  return layout.segments[0]?.topic === layout.topic ? 'plain' : 'partitioned';
}

function toPart(segment: Segment, scalable: boolean): Part {
  return {
    id: String(segment.id),
    state: segment.state,
    hashStart: scalable ? segment.range.start : null,
    hashEnd: scalable ? segment.range.end : null,
    parents: segment.parents.map(String),
    children: segment.children.map(String),
    createdEpoch: segment.createdAtEpoch,
    sealedEpoch: segment.sealedAtEpoch ?? null,
    createdAt: segment.createdAt ?? null,
    sealedAt: segment.sealedAt ?? null,
    owner: segment.ownerUrl?.replace(/^[\w+]+:\/\//, '') ?? null,
    buckets: scalable ? segment.bucketSplits.length + 1 : null,
    ...(scalable && segment.legacy && { legacy: true }),
  };
}

function locate(layout: Layout, key: string | Buffer, form?: 'text' | 'binary'): KeyLocation {
  const hash = keyHash(Buffer.from(form === 'binary' ? Buffer.from(key).toString('base64') : key)).segment;
  const canHold = ({ legacy, hashStart, hashEnd }: Part): boolean =>
    legacy === true || ((hashStart ?? 0) <= hash && hash <= (hashEnd ?? hash));
  return { hash, parts: layout.parts.filter(canHold).map(({ id }) => id) };
}

function notFound(name: string, cause: unknown, hint = 'Check its name, tenant and namespace.'): WeirError {
  return new WeirError('TOPIC_NOT_FOUND', `The topic ${name} does not exist.`, { hint, cause });
}

/** The broker has several ways of saying that there is no such topic. */
function explained(name: string, error: unknown): unknown {
  if (error instanceof UnlistedTopic) return error;
  if (hasCode(error, 'NAMESPACE_NOT_FOUND')) {
    return notFound(name, error, `Nor does its namespace, ${parseTopicName(name).namespace}.`);
  }
  return hasCode(error, 'TOPIC_NOT_FOUND') ? notFound(name, error) : error;
}

async function fetchAny(session: PulsarSession, name: string, signal: AbortSignal): Promise<TopicLayout> {
  try {
    if (parseTopicName(name).domain === 'topic') return await fetchLayout(session, name, signal);
    return classicLayout(name, await session.partitionCount(name, signal));
  } catch (error) {
    throw explained(name, error);
  }
}

class PulsarTopic implements Topic {
  readonly blockFormat = 'pulsar';
  readonly summary: TopicSummary;
  readonly partNoun: string;
  readonly vocabulary = PULSAR_VOCABULARY;
  readonly capabilities: Capabilities;
  readonly #context: PulsarContext;
  readonly #density: Density = { messagesPerEntry: undefined };
  readonly #logs = new Map<string, PulsarLog>();
  /** Set once the admin API has timed out, so that each read does not wait for it again. */
  #unanswered: TopicIdentity | undefined;

  constructor(context: PulsarContext, first: TopicLayout, kind: PulsarTopicKind) {
    const name = first.topic;
    const { session, transactionCounter } = context;
    this.#context = context;
    this.summary = summarise(name, kind);
    this.partNoun = kind === 'scalable' ? 'segment' : 'partition';
    const anyPart = first.segments.at(-1)?.topic ?? name;
    const schemas = pulsarSchemas(session, name, anyPart);
    const writes = {
      ...pulsarPublishing({ session, summary: this.summary, anyPart }),
      ...pulsarManagement(session, this.summary),
      subjects: { absent: 'Pulsar messages have no subject.' },
      pause: { absent: 'Only its own client can pause a Pulsar consumer.' },
      deadLetters: pulsarDeadLetters({ session, topic: this }),
      ...pulsarPositions({
        session,
        transactionCounter,
        summary: this.summary,
        log: (id) => this.log({ id }),
        logs: async (signal) => (await this.layout(signal)).parts.map((part) => [part.id, this.log(part)]),
      }),
    };
    this.capabilities =
      kind === 'scalable'
        ? {
            ...writes,
            schemas,
            layoutWatch: { watch: (signal) => this.#watch(signal) },
            keyRouting: { locate },
            stats: scalableStats(session, name),
            readLimits: autoScaleLimits(session, name),
          }
        : {
            ...writes,
            schemas,
            layoutWatch: { absent: 'The broker does not announce new partitions.' },
            keyRouting: { absent: 'On a classic topic each producer chooses its own way to place keys.' },
            stats: classicStats(session, name, kind === 'partitioned'),
            readLimits: { absent: 'A classic topic does not scale by itself.' },
          };
  }

  async layout(signal: AbortSignal): Promise<Layout> {
    const fetch = (): Promise<TopicLayout> => fetchAny(this.#context.session, this.summary.name, signal);
    const layout = await sharedInSample(signal, this, 'layout', fetch);
    const { name, kind } = this.summary;
    if (kindOf(layout) !== kind) {
      throw new WeirError('TOPIC_NOT_FOUND', `${name} is new: the ${kind} topic of that name was deleted.`);
    }
    return this.#adopt(layout);
  }

  async identify(layout: Layout, signal: AbortSignal): Promise<TopicIdentity> {
    const { kind } = this.summary;
    if (kind === 'scalable') return scalableIdentity(layout);
    if (this.#unanswered) return this.#unanswered;
    const physical = layout.parts.slice(0, PARTITIONS_LISTED).map((part) => this.log(part).topic.name);
    try {
      return await classicIdentity(this.#context.creationTimes, physical, kind === 'partitioned', signal);
    } catch (error) {
      signal.throwIfAborted();
      const identity = identityWithoutStats(error);
      if (hasCode(error, 'TIMEOUT')) this.#unanswered = identity;
      return identity;
    }
  }

  log({ id }: Pick<Part, 'id'>): PulsarLog {
    const log = this.#logs.get(id);
    if (!log) throw new WeirError('NOT_FOUND', `${this.summary.name} has no ${this.partNoun} ${id}.`);
    return log;
  }

  parseId(text: string): ReturnType<Topic['parseId']> {
    return parseMessageId(text, this.summary.kind === 'partitioned');
  }

  async *#watch(signal: AbortSignal): AsyncGenerator<Watched<Layout>> {
    try {
      for await (const event of watchLayout(this.#context.session, this.summary.name, signal)) {
        yield 'lost' in event ? { stale: toFailure(event.lost) } : { current: this.#adopt(event.layout) };
      }
    } catch (error) {
      throw explained(this.summary.name, error);
    }
  }

  #adopt({ epoch, segments }: TopicLayout): Layout {
    const scalable = this.summary.kind === 'scalable';
    for (const { id, topic: name, legacy } of segments) {
      if (this.#logs.get(String(id))?.topic.name === name) continue;
      const physical = { ...this.#context, name, managed: legacy, known: {} };
      this.#logs.set(String(id), new PulsarLog(physical, this.#density, (signal) => this.layout(signal)));
    }
    return { topic: this.summary.name, epoch, parts: segments.map((segment) => toPart(segment, scalable)) };
  }
}

export async function openTopic(context: PulsarContext, fullName: string, signal: AbortSignal): Promise<Topic> {
  const parsed = parseTopicName(fullName);
  if (parsed.domain === 'non-persistent') {
    throw new WeirError('UNSUPPORTED', 'A non-persistent topic stores no messages, so there is nothing to look at.');
  }
  if (parsed.domain === 'segment') {
    const whole = formatTopicName({ ...parsed, domain: 'topic', local: parsed.local.replace(/\/[^/]*$/, '') });
    throw new WeirError('INVALID_INPUT', `${fullName} is a segment.`, { hint: `Name its topic, ${whole}.` });
  }
  const layout = await fetchAny(context.session, formatTopicName(parsed), signal);
  return new PulsarTopic(context, layout, kindOf(layout));
}
