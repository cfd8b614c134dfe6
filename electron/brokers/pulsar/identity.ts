import type { TopicFingerprint } from '../../../shared/model/cluster.ts';
import type { Part } from '../../../shared/model/topic.ts';
import { Log } from '../../log/log.ts';
import { classicPath } from '../../pulsar-client/core/admin.ts';
import { offered } from '../adapter.ts';
import type { Topic } from '../adapter.ts';
import type { Identification } from '../identity.ts';
import { oldestMessageMarks } from '../oldest-message.ts';
import type { PulsarContext } from './context.ts';
import { unpack } from './unpack.ts';

const SEGMENTS_MARKED = 16;

const log = new Log('pulsar');

/** Each segment has its own time of creation. The first one's is the topic's, until that segment is pruned. */
function scalableFingerprint(parts: Part[]): TopicFingerprint {
  const dated = parts.filter(({ createdAt }) => createdAt !== null);
  const createdAt = dated.find(({ id }) => id === '0')?.createdAt ?? null;
  const marks = dated.slice(-SEGMENTS_MARKED).map((part) => `segment ${part.id} ${part.createdAt}`);
  return { origin: createdAt === null ? null : String(createdAt), marks, createdAt };
}

/** The background watch identifies topics too, so this reads nothing where a reader would keep another client out. */
async function marksWithoutLockout(topic: Topic, signal: AbortSignal): Promise<string[]> {
  const lockout = await offered(topic, 'health')?.lockout?.(signal);
  return lockout === undefined ? oldestMessageMarks(topic, unpack, signal) : [];
}

async function classicFingerprint(
  { session, creationTimes }: PulsarContext,
  topic: Topic,
  signal: AbortSignal,
): Promise<TopicFingerprint> {
  const { name, kind } = topic.summary;
  const physical = kind === 'partitioned' ? `${name}-partition-0` : name;
  // The admin URL is a guess unless it was given, so anything may answer there. The oldest message needs no admin API.
  const withoutAdmin = (error: unknown): undefined => {
    signal.throwIfAborted();
    log.dropped('The admin API gave no evidence of its cluster', error, { topic: name });
  };
  const createdAt = await creationTimes.read(physical, signal).catch(withoutAdmin);
  if (createdAt) return { origin: String(createdAt), marks: [], createdAt };

  // Older brokers give no time of creation. That of the open ledger marks even an empty topic, until the next ledger.
  const [internal, marks] = await Promise.all([
    createdAt === undefined
      ? undefined
      : session.admin
          .request<{ lastLedgerCreatedTimestamp?: string }>('GET', `${classicPath(physical)}/internalStats`, { signal })
          .catch(withoutAdmin),
    marksWithoutLockout(topic, signal),
  ]);
  const opened = internal?.lastLedgerCreatedTimestamp;
  return { origin: null, marks: opened ? [...marks, `ledger ${opened}`] : marks, createdAt: null };
}

/**
 * Pulsar has no cluster id. Its name is "standalone" or "pulsar" on most, its addresses are alike behind port-forwards,
 * and only a super-user may ask for either. So a cluster is known by its topics alone.
 */
export function pulsarIdentification(
  context: PulsarContext,
  openTopic: (name: string, signal: AbortSignal) => Promise<Topic>,
): Identification {
  return {
    describe: () => Promise.resolve({ traits: {}, marks: [] }),
    async fingerprint(name, signal) {
      const topic = await openTopic(name, signal);
      if (topic.summary.kind === 'scalable') return scalableFingerprint((await topic.layout(signal)).parts);
      return classicFingerprint(context, topic, signal);
    },
  };
}
