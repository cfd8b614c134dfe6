import { setTimeout as sleep } from 'node:timers/promises';
import { freshNamespace, rest, sharedPulsar } from '../servers/pulsar.ts';
import type { PulsarServer } from '../servers/pulsar.ts';
import type { FailRequest, Witness } from '../witnesses/pulsar.ts';
import { routeOf } from './pulsar-topics.ts';

interface Stats {
  subscriptions: Record<string, { msgBacklog: number } | undefined>;
}

export async function backlogOf(topic: string, subscription: string, server = sharedPulsar()): Promise<number> {
  const ask = (route: string) => rest<Stats>('GET', `${routeOf(topic)}/${route}`, undefined, server);
  const stats = await ask('stats').catch(() => ask('partitioned-stats'));
  return stats.subscriptions[subscription]?.msgBacklog ?? NaN;
}

/** Has Java's consumer work through a topic and dead-letter what it fails on. Gives the queue's name. */
export async function deadLetter(
  witness: Witness,
  { subscription = 'billing', ...request }: Omit<FailRequest, 'subscription'> & { subscription?: string },
  server: PulsarServer = sharedPulsar(),
): Promise<string> {
  const { topic, queue, retry } = request;
  await witness.startFailing({ ...request, subscription });
  // The consumer acknowledges a message only once its letter is stored.
  for (const consumed of [topic, ...(retry ? [`${topic}-${subscription}-RETRY`] : [])]) {
    while ((await backlogOf(consumed, subscription, server)) !== 0) await sleep(100);
  }
  await witness.stopFailing({ topic });
  return queue ?? (topic.startsWith('topic://') ? `${topic}-DLQ` : `${topic}-${subscription}-DLQ`);
}

/** The test brokers keep everything unless told otherwise. */
export async function namespaceWithoutRetention(server = sharedPulsar()): Promise<string> {
  const namespace = await freshNamespace(server);
  const policy = { retentionTimeInMinutes: 0, retentionSizeInMB: 0 };
  await rest('POST', `/admin/v2/namespaces/${namespace}/retention`, policy, server);
  return namespace;
}
