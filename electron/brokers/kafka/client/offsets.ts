import { sharedInSample } from '../../../async/sample.ts';
import { check } from '../wire/errors.ts';
import { ListOffsets } from '../wire/log-apis.ts';
import type { Cluster, Node } from './cluster.ts';

/** `stable` is the first offset of the oldest open transaction, or else the `end`. A number is a time. */
export type Landmark = 'start' | 'stable' | 'end' | number;

const LATEST = -1;
const EARLIEST = -2;

/** By partition. A time that no record has reached gives -1. */
export async function listOffsets(
  cluster: Cluster,
  topic: string,
  partitions: number[],
  landmark: Landmark,
  signal: AbortSignal,
): Promise<Map<number, number>> {
  const time =
    typeof landmark === 'number' ? Math.max(0, Math.ceil(landmark)) : landmark === 'start' ? EARLIEST : LATEST;
  const ask = async (leader: Node, own: number[]): Promise<[number, number][]> => {
    const topics = [{ name: topic, partitions: own.map((partition) => ({ partition, time })) }];
    const answer = await cluster.sender(leader, signal)(ListOffsets, { committedOnly: landmark === 'stable', topics });
    return (answer.topics[0]?.partitions ?? []).map((found) => {
      check(found, `find offsets in partition ${found.partition} of ${topic}`);
      return [found.partition, found.offset];
    });
  };
  return new Map((await cluster.onLeaders(topic, partitions, ask, signal)).flat());
}

export interface Bounds {
  start: number;
  stable: number;
  end: number;
}

/** Of every partition that has a leader, unless some are named. */
export function listBounds(
  cluster: Cluster,
  topic: string,
  signal: AbortSignal,
  only?: number[],
): Promise<Map<number, Bounds>> {
  return sharedInSample(signal, cluster, `bounds ${topic} ${only?.join()}`, () =>
    askBounds(cluster, topic, signal, only),
  );
}

async function askBounds(
  cluster: Cluster,
  topic: string,
  signal: AbortSignal,
  only?: number[],
): Promise<Map<number, Bounds>> {
  const led = only ?? (await cluster.ledPartitions(topic, signal));
  const [start, stable, end] = await Promise.all(
    (['start', 'stable', 'end'] as const).map((landmark) => listOffsets(cluster, topic, led, landmark, signal)),
  );
  return new Map(led.map((id) => [id, { start: start!.get(id)!, stable: stable!.get(id)!, end: end!.get(id)! }]));
}
