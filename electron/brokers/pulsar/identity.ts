import type { TopicFingerprint } from '../../../shared/model/cluster.ts';
import { hasCode, isTransient } from '../../../shared/model/errors.ts';
import type { Part } from '../../../shared/model/topic.ts';
import { classicPath } from '../../pulsar-client/core/admin.ts';
import type { PulsarSession } from '../../pulsar-client/core/session.ts';
import type { Topic } from '../adapter.ts';
import type { Identification } from '../identity.ts';
import { oldestMessageMarks } from '../oldest-message.ts';
import { unpack } from './unpack.ts';

const SEGMENTS_MARKED = 16;

/** Each segment has its own time of creation. The first one's is the topic's, until that segment is pruned. */
function scalableFingerprint(parts: Part[]): TopicFingerprint {
  const dated = parts.filter(({ createdAt }) => createdAt !== null);
  const createdAt = dated.find(({ id }) => id === '0')?.createdAt ?? null;
  const marks = dated.slice(-SEGMENTS_MARKED).map((part) => `segment ${part.id} ${part.createdAt}`);
  return { origin: createdAt === null ? null : String(createdAt), marks, createdAt };
}

/** Undefined where the admin API is out of reach or refuses. A role that may consume may ask. */
async function askAdmin<T>({ admin }: PulsarSession, path: string, signal: AbortSignal): Promise<T | undefined> {
  try {
    return await admin.request<T>('GET', path, { signal });
  } catch (error) {
    const isUnanswered = hasCode(error, 'NOT_ALLOWED', 'AUTHENTICATION_FAILED', 'WRONG_PROTOCOL', 'TLS_FAILED');
    // The topic is known to exist, but a partition that was never written may not.
    if (isUnanswered || isTransient(error) || hasCode(error, 'TOPIC_NOT_FOUND')) return undefined;
    throw error;
  }
}

async function classicFingerprint(
  session: PulsarSession,
  topic: Topic,
  signal: AbortSignal,
): Promise<TopicFingerprint> {
  const { name, kind } = topic.summary;
  const path = classicPath(kind === 'partitioned' ? `${name}-partition-0` : name);
  const stats = await askAdmin<{ topicCreationTimeStamp?: number }>(session, `${path}/stats`, signal);
  const createdAt = stats?.topicCreationTimeStamp;
  if (createdAt) return { origin: String(createdAt), marks: [], createdAt };

  // Older brokers give no time of creation. That of the open ledger marks even an empty topic, until the next ledger.
  const [internal, marks] = await Promise.all([
    stats && askAdmin<{ lastLedgerCreatedTimestamp?: string }>(session, `${path}/internalStats`, signal),
    oldestMessageMarks(topic, unpack, signal),
  ]);
  const opened = internal?.lastLedgerCreatedTimestamp;
  return { origin: null, marks: opened ? [...marks, `ledger ${opened}`] : marks, createdAt: null };
}

/**
 * Pulsar has no cluster id. Its name is "standalone" or "pulsar" on most, its addresses are alike behind port-forwards,
 * and only a super-user may ask for either. So a cluster is known by its topics alone.
 */
export function pulsarIdentification(
  session: PulsarSession,
  openTopic: (name: string, signal: AbortSignal) => Promise<Topic>,
): Identification {
  return {
    describe: () => Promise.resolve({ traits: {}, marks: [] }),
    async fingerprint(name, signal) {
      const topic = await openTopic(name, signal);
      if (topic.summary.kind === 'scalable') return scalableFingerprint((await topic.layout(signal)).parts);
      return classicFingerprint(session, topic, signal);
    },
  };
}
