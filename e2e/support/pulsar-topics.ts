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
export async function startNewLedgers(namespace: string): Promise<void> {
  await rest('PUT', `/admin/v2/namespaces/${namespace}/unload`);
}
