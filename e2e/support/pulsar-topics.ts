import { expect } from 'vitest';
import { rest, sharedPulsar } from '../servers/pulsar.ts';
import type { PulsarServer } from '../servers/pulsar.ts';

export type Kind = 'scalable' | 'partitioned' | 'plain';

let created = 0;

/** The admin route of a topic whose name needs no escaping. */
export function routeOf(topic: string): string {
  return `/admin/v2/${topic.replace('topic://', 'scalable/').replace('persistent://', 'persistent/')}`;
}

export async function createTopic(
  namespace: string,
  kind: Kind,
  { name = `t${created++}`, parts = kind === 'partitioned' ? 3 : 1, server = sharedPulsar() } = {},
): Promise<string> {
  const path = `${namespace}/${encodeURIComponent(name)}`;
  if (kind === 'scalable') await rest('PUT', `/admin/v2/scalable/${path}?numInitialSegments=${parts}`, {}, server);
  else if (kind === 'partitioned') await rest('PUT', `/admin/v2/persistent/${path}/partitions`, parts, server);
  else await rest('PUT', `/admin/v2/persistent/${path}`, undefined, server);
  return `${kind === 'scalable' ? 'topic' : 'persistent'}://${namespace}/${name}`;
}

/** As in `split/0`, `merge/1/2` or `rebucket/3?bucketCount=1`. */
export async function reshape(topic: string, change: string, server: PulsarServer = sharedPulsar()): Promise<void> {
  await rest('POST', `${routeOf(topic)}/${change}`, undefined, server);
}

/** Closes every topic of the namespace, so that each opens a new ledger. */
export async function startNewLedgers(namespace: string, server = sharedPulsar()): Promise<void> {
  await rest('PUT', `/admin/v2/namespaces/${namespace}/unload`, undefined, server);
}

export async function recreateTopic(topic: string, kind: Kind, server = sharedPulsar()): Promise<void> {
  await rest('DELETE', `${routeOf(topic)}${kind === 'partitioned' ? '/partitions' : ''}?force=true`, undefined, server);
  const [, namespace = '', name] = /\/\/([^/]+\/[^/]+)\/(.*)/.exec(topic) ?? [];
  await createTopic(namespace, kind, { name, server });
}

/** Lets retention take every message of a namespace whose topics have no subscription, as it does of this one. */
export async function removeAll(topic: string, server = sharedPulsar()): Promise<void> {
  const namespace = `/admin/v2/namespaces/${topic.split('/').slice(2, 4).join('/')}`;
  const passing = `${routeOf(topic)}/${topic.startsWith('topic://') ? 'subscriptions' : 'subscription'}/passing`;
  await rest('POST', `${namespace}/retention`, { retentionTimeInMinutes: 0, retentionSizeInMB: 0 }, server);
  await rest('PUT', `${namespace}/unload`, undefined, server);
  const isEmpty = async (): Promise<boolean> => {
    // The broker trims closed ledgers when a subscription goes.
    await rest('PUT', `${passing}?type=QUEUE`, undefined, server);
    await rest('DELETE', passing, undefined, server);
    const route = `${routeOf(topic)}/${await statsRouteOf(topic, server)}`;
    return (await rest<{ storageSize: number }>('GET', route, undefined, server)).storageSize === 0;
  };
  await expect.poll(isEmpty, { timeout: 60_000, interval: 200 }).toBe(true);
  await rest('DELETE', `${namespace}/retention`, undefined, server);
}

async function statsRouteOf(topic: string, server: PulsarServer): Promise<string> {
  if (topic.startsWith('topic://')) return 'segments/0/stats';
  const { partitions } = await rest<{ partitions: number }>('GET', `${routeOf(topic)}/partitions`, undefined, server);
  return partitions > 0 ? 'partitioned-stats' : 'stats';
}

/** What `unload` closes cannot be loaded again until this is disposed: its next ledger needs more bookies than there are. */
export async function breakLoading(namespace: string, unload: () => Promise<void>): Promise<AsyncDisposable> {
  await unload();
  // Every load waits for the namespace's topic of policies, so that one is loaded again first.
  await createTopic(namespace, 'plain');
  const quorum = { bookkeeperEnsemble: 3, bookkeeperWriteQuorum: 3, bookkeeperAckQuorum: 3 };
  const route = `/admin/v2/namespaces/${namespace}/persistence`;
  await rest('POST', route, { ...quorum, managedLedgerMaxMarkDeleteRate: 1 });
  return { [Symbol.asyncDispose]: () => rest('DELETE', route) };
}
