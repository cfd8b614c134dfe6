import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode, isTransient } from '../../../shared/model/errors.ts';
import { Log } from '../../log/log.ts';
import { cancelled } from '../../net/abort.ts';
import { classicLayout, type TopicLayout } from './layout.ts';
import type { PulsarSession } from './session.ts';
import { formatTopicName, isClassic, parsePartition, parseTopicName } from './topic-name.ts';
import { type LayoutWatchOptions, watchLayout } from './watches.ts';

const log = new Log('pulsar');

/** Nothing announces new partitions. */
const PARTITION_POLL_MS = 60_000;

async function* pollPartitions(
  session: PulsarSession,
  topic: string,
  createIfMissing: boolean | undefined,
  signal: AbortSignal,
): AsyncGenerator<TopicLayout, void> {
  let known = await session.partitionCount(topic, signal).catch((error: unknown) => {
    if (createIfMissing && hasCode(error, 'TOPIC_NOT_FOUND')) return session.autoCreate(topic, signal);
    throw error;
  });
  yield classicLayout(topic, known);
  // The sleep fails only when the signal aborts, which ends the loop.
  while (known > 0 && (await sleep(PARTITION_POLL_MS, true, { signal, ref: false }).catch(() => false))) {
    const count = await session.partitionCount(topic, signal).catch((error: unknown) => {
      if (!isTransient(error)) throw error;
      log.dropped('Could not count the partitions, and will ask again', error, { topic });
      return known;
    });
    if (count > known) yield classicLayout(topic, (known = count));
  }
}

async function* layoutsOf(
  session: PulsarSession,
  name: string,
  options: LayoutWatchOptions,
  signal: AbortSignal,
): AsyncGenerator<TopicLayout, void> {
  const { supportsScalableTopics } = await session.connect(signal);
  const parsed = parseTopicName(name, supportsScalableTopics ? 'topic' : 'persistent');
  const topic = formatTopicName(parsed);
  const watchable = supportsScalableTopics && parsed.domain === 'persistent' && !parsePartition(topic);
  if (isClassic(topic) && !watchable) return yield* pollPartitions(session, topic, options.createIfMissing, signal);
  // A classic topic is watched too where the broker can, so that its clients follow a migration.
  for await (const event of watchLayout(session, topic, signal, options)) if ('layout' in event) yield event.layout;
}

export interface TopicFollower extends LayoutWatchOptions {
  onLayout(layout: TopicLayout): void;
  /** The topic is gone, or can no longer be watched. */
  onEnd(error: unknown): void;
}

/** Resolves once `onLayout` has had the first layout of a topic of any kind, and goes on until the signal aborts. */
export async function followTopic(
  session: PulsarSession,
  topic: string,
  follower: TopicFollower,
  signal: AbortSignal,
): Promise<void> {
  const layouts = layoutsOf(session, topic, follower, signal);
  const first = await layouts.next();
  if (first.done) throw cancelled(signal);
  const followRest = async (): Promise<void> => {
    for await (const layout of layouts) follower.onLayout(layout);
  };
  followRest().catch((error: unknown) => signal.aborted || follower.onEnd(error));
  follower.onLayout(first.value);
}
