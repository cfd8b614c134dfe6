import { isTransient, WeirError } from '../../../../shared/model/errors.ts';
import { sharedInSample } from '../../../async/sample.ts';
import { check } from '../wire/errors.ts';
import type { Cluster } from './cluster.ts';
import type { FoundOffset, Landmark } from './offset-batcher.ts';
import type { Node, TopicPartition } from './routing.ts';

/** Concurrent calls share one request to each broker. A time that no record has reached gives the offset -1. */
export function findOffset(
  cluster: Cluster,
  place: TopicPartition,
  landmark: Landmark,
  signal: AbortSignal,
): Promise<FoundOffset> {
  const { topic, partition } = place;
  const isTime = typeof landmark === 'number';
  const ask = async (leader: Node): Promise<FoundOffset> => {
    const kind = `${leader.id} ${leader.host} ${leader.port} ${isTime ? 'time' : landmark}`;
    const found = await cluster.offsetBatcher.ask(kind, { topic, partition, leader, landmark });
    const action = `find offsets in partition ${partition} of ${topic}`;
    if (found) check(found, action);
    if (found && (found.offset >= 0 || isTime || landmark === 'newest')) return found;
    throw new WeirError('BROKER_UNAVAILABLE', `Cannot ${action}: the broker gave none.`);
  };
  return cluster.onLeader(place, ask, signal);
}

/** By partition. A time that no record has reached gives -1. */
export async function listOffsets(
  cluster: Cluster,
  topic: string,
  partitions: number[],
  landmark: Landmark,
  signal: AbortSignal,
): Promise<Map<number, number>> {
  const found = partitions.map((partition) => findOffset(cluster, { topic, partition }, landmark, signal));
  return new Map((await Promise.all(found)).map(({ partition, offset }) => [partition, offset]));
}

export interface Bounds {
  start: number;
  stable: number;
  end: number;
}

/** `stable` is below `end` only where a transaction is open. The epoch is that of the leader that told it. */
export async function findBounds(
  cluster: Cluster,
  place: TopicPartition,
  signal: AbortSignal,
): Promise<{ bounds: Bounds; leaderEpoch: number }> {
  const find = (landmark: Landmark): Promise<FoundOffset> => findOffset(cluster, place, landmark, signal);
  const [start, end] = await Promise.all([find('start'), find('end')]);
  // Asked any sooner, it would make records that arrive between the two questions look held back.
  const { offset: stable, leaderEpoch } = await find('stable');
  return { bounds: { start: start.offset, stable, end: Math.max(end.offset, stable) }, leaderEpoch };
}

export interface ReachedBounds {
  bounds: Map<number, Bounds>;
  /** By partition, why its leader did not answer. A partition without a leader is in neither. */
  failures: Map<number, WeirError>;
}

/** A leader that is listed and does not answer costs only its own partitions. */
export function reachBounds(cluster: Cluster, topic: string, signal: AbortSignal): Promise<ReachedBounds> {
  return sharedInSample(signal, cluster, `reached bounds ${topic}`, async () => {
    const led = await cluster.ledPartitions(topic, signal);
    const answers = await Promise.allSettled(led.map((partition) => findBounds(cluster, { topic, partition }, signal)));
    signal.throwIfAborted();
    const reached: ReachedBounds = { bounds: new Map(), failures: new Map() };
    for (const [index, answer] of answers.entries()) {
      if (answer.status === 'fulfilled') reached.bounds.set(led[index]!, answer.value.bounds);
      else if (isTransient(answer.reason)) reached.failures.set(led[index]!, answer.reason);
      else throw answer.reason;
    }
    return reached;
  });
}

/** Of every partition that has a leader, unless some are named. It fails if one of them does. */
export function listBounds(
  cluster: Cluster,
  topic: string,
  signal: AbortSignal,
  only?: number[],
): Promise<Map<number, Bounds>> {
  return sharedInSample(signal, cluster, `bounds ${topic} ${only?.join()}`, async () => {
    const led = only ?? (await cluster.ledPartitions(topic, signal));
    const found = await Promise.all(led.map((partition) => findBounds(cluster, { topic, partition }, signal)));
    return new Map(found.map(({ bounds }, index) => [led[index]!, bounds]));
  });
}
