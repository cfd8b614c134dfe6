import { hasCode, isTransient } from '../../../shared/model/errors.ts';
import type { Layout, Part, TopicSummary } from '../../../shared/model/topic.ts';
import { ONE_LOG } from '../adapter.ts';
import type { Absent, Capabilities, Topic } from '../adapter.ts';
import type { Upstream } from '../health.ts';
import { plainPart } from '../plain-part.ts';
import type { RateMeter } from '../rate-meter.ts';
import { BUCKET_PREFIX, keyPrefixOf } from './bucket.ts';
import type { Client } from './client/client.ts';
import { ALL, JetStreamApi } from './client/stream.ts';
import type { StreamConfig, StreamInfo } from './client/stream.ts';
import { PART } from './context.ts';
import type { StreamContext } from './context.ts';
import { natsDeadLetters } from './dead-letters.ts';
import { factsOf } from './facts.ts';
import { natsHeads, natsSubjects } from './heads.ts';
import { natsHealth } from './health.ts';
import { openingInfo } from './opening.ts';
import { originName, upstreamsOf } from './origins.ts';
import { natsPause, natsPositions } from './positions.ts';
import { natsBatches, natsPublish } from './publish.ts';
import { natsReset } from './reset.ts';
import { natsStats } from './stats.ts';
import { streamIdentity } from './stream-identity.ts';
import { StreamLog } from './stream-log.ts';
import { NATS_VOCABULARY } from './vocabulary.ts';

const NO_TRANSACTIONS = { absent: 'A batch is stored whole or not at all, so JetStream has no open transactions.' };

const NEVER = {
  ...ONE_LOG,
  migration: { absent: 'JetStream has one kind of stream.' },
  compaction: { absent: "The server drops a subject's older messages as it goes, by the stream's limit per subject." },
  schemas: { absent: 'NATS keeps no schemas.' },
  checkpoints: { absent: "The server keeps each consumer's position." },
  transactions: NO_TRANSACTIONS,
  transactionAbort: NO_TRANSACTIONS,
  uncommitted: NO_TRANSACTIONS,
  overview: { absent: 'NATS does not tell who publishes to a stream.' },
  deletion: { absent: 'Weir does not delete streams. Use `nats stream rm`.' },
  subscriptionChanges: { absent: "A consumer's settings belong to its service, which creates it." },
};

export function summarise(name: string): TopicSummary {
  return { name, kind: name.startsWith(BUCKET_PREFIX) ? 'bucket' : 'stream', namespace: '', shortName: name };
}

function refusalToPublish({
  sealed,
  mirror,
  sources = [],
  subjects = [],
  no_ack: silent,
}: StreamConfig): Absent | undefined {
  if (sealed) return { absent: 'The stream is sealed.' };
  if (mirror) return { absent: `The stream is a mirror. Publish to ${originName(mirror)}.` };
  const origins = [...new Set(sources.map(originName))].join(' or ') || 'one of its sources';
  if (subjects.length === 0) return { absent: `The stream has no subjects of its own. Publish to ${origins}.` };
  return silent ? { absent: 'The stream acknowledges nothing (no_ack), so no send could be confirmed.' } : undefined;
}

async function capabilitiesOf(context: StreamContext, signal: AbortSignal): Promise<Capabilities> {
  const { config, stream } = context;
  const since = async (minor: number, what: string): Promise<Absent | undefined> =>
    (await stream.client.isAtLeast(2, minor, signal)) ? undefined : { absent: `${what} needs NATS 2.${minor}.` };
  const refusal = refusalToPublish(config);
  const notAtomic = { absent: 'Atomic batches need allow_atomic on the stream, and NATS 2.12.' };
  return {
    ...NEVER,
    subjects: natsSubjects(context),
    heads: natsHeads(context),
    health: natsHealth(context),
    stats: natsStats(context),
    positions: natsPositions(context),
    pause: (await since(11, 'Pausing a consumer')) ?? natsPause(context),
    reset: (await since(14, 'Resetting a consumer')) ?? natsReset(context),
    deadLetters: natsDeadLetters(context),
    publish: refusal ?? natsPublish(context),
    transactionalPublish: refusal ?? (config.allow_atomic ? natsBatches(context) : notAtomic),
  };
}

function toPart(info: StreamInfo, upstreams: Upstream[]): Part {
  return plainPart({
    id: PART,
    instance: info.created,
    createdAt: Date.parse(info.created),
    owner: (info.cluster?.name && info.cluster.leader) ?? null,
    facts: factsOf(info, upstreams),
  });
}

/** A bucket also opens by its own name, where no stream has that. */
async function find(client: Client, name: string, signal: AbortSignal): Promise<StreamInfo> {
  try {
    return await openingInfo(new JetStreamApi(client, name), signal);
  } catch (error) {
    if (!hasCode(error, 'TOPIC_NOT_FOUND', 'NOT_ALLOWED')) throw error;
    return openingInfo(new JetStreamApi(client, BUCKET_PREFIX + name), signal).catch((second: unknown) => {
      // Without an answer about the bucket, the name is not known to be missing.
      throw isTransient(second) ? second : error;
    });
  }
}

export async function openTopic(client: Client, rates: RateMeter, name: string, signal: AbortSignal): Promise<Topic> {
  const opened = await find(client, name, signal);
  const { config, domain } = opened;
  const stream = new JetStreamApi(client, config.name);
  const { maxPayload } = await client.connection(signal);
  const keyPrefix = await keyPrefixOf(stream, opened, signal);
  const context = { stream, config, domain, maxPayload, rates, keyPrefix };
  const summary = summarise(config.name);
  // Each layout has its own part, so scans do not share what their logs remember.
  const logs = new WeakMap<Part, StreamLog>();
  const infos = new WeakMap<Layout, StreamInfo>();
  return {
    summary,
    partNoun: summary.kind,
    vocabulary: NATS_VOCABULARY,
    onePart: true,
    blockFormat: 'nats',
    capabilities: await capabilitiesOf(context, signal),
    async layout(asking) {
      const info = await stream.infoFromAnyReplica(asking);
      const layout = { topic: config.name, epoch: 0, parts: [toPart(info, await upstreamsOf(stream, info, asking))] };
      infos.set(layout, info);
      return layout;
    },
    identify: async (layout, asking) => streamIdentity(infos.get(layout) ?? (await stream.info(asking))),
    log(part) {
      const log = logs.get(part) ?? new StreamLog(context, part, ALL);
      logs.set(part, log);
      return log;
    },
    parseId: (text) => (/^\d{1,15}$/.test(text) ? { part: PART, offset: String(Number(text)) } : undefined),
  };
}
