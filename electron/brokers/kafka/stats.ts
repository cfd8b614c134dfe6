import { asSentence, messageOf } from '../../../shared/model/errors.ts';
import { distance, reported, scaled, sum, unknown, valueOf } from '../../../shared/model/figure.ts';
import type { Figure } from '../../../shared/model/figure.ts';
import type { TopicStats } from '../../../shared/model/stats.ts';
import { inSample, sharedInSample } from '../../async/sample.ts';
import type { Stats } from '../adapter.ts';
import { loadFigures, toLoad, toSubscriptionStats, totalLoad } from '../figures.ts';
import type { LoadFigures } from '../figures.ts';
import { listOffsets, reachBounds } from './client/offsets.ts';
import type { Bounds } from './client/offsets.ts';
import { partitionSizes } from './client/topic-admin.ts';
import type { ReadSettings, TopicContext } from './context.ts';
import { subscriptionsOf } from './positions.ts';
import { unreachedHoles, whyUnreached } from './unreached.ts';
import { ListOffsets } from './wire/log-apis.ts';

/** A rate over less time than this is mostly noise, and over more it is no longer current. */
const RATE_SPAN_MS = { least: 1000, most: 60_000 };
const UNTOLD = unknown('Kafka tells it only over JMX.');
const TIERED = unknown('Some records are in tiered storage, whose size Kafka tells only over JMX.');
/** The version of ListOffsets that came with tiered storage. */
const LOCAL_START_SINCE = 8;

/** The partitions whose oldest records have left the broker's disk for tiered storage. */
async function tieredPartitions(
  { cluster, topic }: TopicContext,
  bounds: Map<number, Bounds>,
  signal: AbortSignal,
): Promise<number[]> {
  if (((await cluster.entry(signal)).versionOf(ListOffsets) ?? 0) < LOCAL_START_SINCE) return [];
  const local = await listOffsets(cluster, topic, [...bounds.keys()], 'localStart', signal);
  const moved = [...bounds].filter(([partition, { start }]) => local.get(partition)! > start).map(([id]) => id);
  // Retention may have moved the start since it was asked for.
  const starts = await listOffsets(cluster, topic, moved, 'start', signal);
  return moved.filter((partition) => local.get(partition)! > starts.get(partition)!);
}

/** Gives the size of each partition. Sizes take a right on the whole cluster, so a failure costs only them. */
export function sizesOf(context: TopicContext, signal: AbortSignal): Promise<(partition: number) => Figure> {
  const { cluster, topic } = context;
  return sharedInSample(signal, context, 'sizes', async () => {
    try {
      const { bounds } = await reachBounds(cluster, topic, signal);
      const sizes = await partitionSizes(cluster, topic, [...bounds.keys()], signal);
      const tiered = new Set(await tieredPartitions(context, bounds, signal));
      return (partition: number) =>
        tiered.has(partition)
          ? TIERED
          : reported(sizes.get(partition), `The broker did not tell the size of partition ${partition}.`);
    } catch (error) {
      signal.throwIfAborted();
      return () => unknown(asSentence(messageOf(error)));
    }
  });
}

function rateIn(partition: number, now: ReadSettings, earlier: ReadSettings | undefined): Figure {
  const [current, before] = [now.bounds.get(partition), earlier?.bounds.get(partition)];
  if (!earlier || !current || !before) return unknown('A rate takes two samples.');
  const written = distance(before.end, current.end, `The end of partition ${partition} has moved back.`);
  return scaled(written, 1000 / (now.at - earlier.at));
}

/** Kafka tells rates only over JMX, so the one here is how fast the ends move between two samples. */
export function kafkaStats(context: TopicContext): Stats {
  const { cluster, topic } = context;
  async function sample(signal: AbortSignal): Promise<TopicStats> {
    const reached = await reachBounds(cluster, topic, signal);
    const now: ReadSettings = { bounds: reached.bounds, at: Date.now() };
    const readings = (context.readings.get(topic) ?? []).filter(({ at }) => now.at - at < RATE_SPAN_MS.most);
    const earlier = readings.findLast(({ at }) => now.at - at >= RATE_SPAN_MS.least);
    context.readings.set(topic, [...readings.slice(-4), now]);
    const [{ partitions }, offline, sizeOf, { subscriptions, holes }] = await Promise.all([
      cluster.topic(topic, signal),
      unreachedHoles(context, reached.failures, signal),
      sizesOf(context, signal),
      subscriptionsOf(context, signal),
    ]);
    const parts = partitions.map(({ partition }): { load: LoadFigures; offsets: Figure } => {
      const bounds = now.bounds.get(partition);
      const offsets = bounds
        ? distance(bounds.start, bounds.end, 'It ends before it starts.')
        : unknown(whyUnreached(topic, partition, reached.failures));
      if (!bounds) return { load: loadFigures(() => offsets), offsets };
      const rates = {
        messagesInPerSecond: rateIn(partition, now, earlier),
        messagesOutPerSecond: UNTOLD,
        bytesInPerSecond: UNTOLD,
      };
      return { load: { ...rates, sizeBytes: sizeOf(partition) }, offsets };
    });
    return {
      sampledAt: now.at,
      ...totalLoad(parts.map(({ load }) => load)),
      messagesAtMost: valueOf(sum(parts.map(({ offsets }) => offsets))),
      parts: Object.fromEntries(
        parts.map(({ load, offsets }, id) => [id, { ...toLoad(load), messagesAtMost: valueOf(offsets), owner: null }]),
      ),
      subscriptions: subscriptions.map(toSubscriptionStats),
      holes: [...offline, ...holes],
      autoScale: null,
      changes: [],
    };
  }
  return { sample: (signal) => inSample(signal, sample) };
}
