import { freshNamespace, rest, sharedPulsar } from '../servers/pulsar.ts';
import type { PulsarServer } from '../servers/pulsar.ts';

export interface ScalableTopic {
  name: string;
  /** Posts to one of its routes, such as `split/0` or `merge/1/2`. */
  change(route: string): Promise<unknown>;
  subscribe(name: string): Promise<unknown>;
  remove(): Promise<unknown>;
}

export async function createTopic(
  namespace: string,
  shortName: string,
  segments = 1,
  server: PulsarServer = sharedPulsar(),
): Promise<ScalableTopic> {
  const path = `/admin/v2/scalable/${namespace}/${shortName}`;
  await rest('PUT', `${path}?numInitialSegments=${segments}`, {}, server);
  return {
    name: `topic://${namespace}/${shortName}`,
    change: (route) => rest('POST', `${path}/${route}`, undefined, server),
    subscribe: (name) => rest('PUT', `${path}/subscriptions/${name}?type=STREAM`, undefined, server),
    remove: () => rest('DELETE', `${path}?force=true`, undefined, server),
  };
}

/** Without retention, the broker prunes a sealed segment that no subscription needs within a minute. */
export async function retainingNamespace(server: PulsarServer = sharedPulsar()): Promise<string> {
  const namespace = await freshNamespace(server);
  const retention = { retentionTimeInMinutes: 120, retentionSizeInMB: -1 };
  await rest('POST', `/admin/v2/namespaces/${namespace}/retention`, retention, server);
  return namespace;
}

/** Merges neighbours of a new topic and splits them again until enough are sealed. Gives the newest segment's id. */
export async function churn(topic: ScalableTopic, segments: number, sealed: number): Promise<number> {
  const inRangeOrder = Array.from({ length: segments }, (_, id) => id);
  let newest = segments - 1;
  for (let round = 0; round * 3 < sealed; round++) {
    const place = ((round * 11) % Math.floor(segments / 2)) * 2;
    await topic.change(`merge/${inRangeOrder[place]}/${inRangeOrder[place + 1]}`);
    await topic.change(`split/${newest + 1}`);
    inRangeOrder.splice(place, 2, newest + 2, newest + 3);
    newest += 3;
  }
  return newest;
}
