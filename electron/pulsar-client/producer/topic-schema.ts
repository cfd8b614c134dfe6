import { scope } from '../../async/flow.ts';
import type { ClientContext } from '../context.ts';
import { followTopic } from '../core/follow-topic.ts';
import type { TopicLayout } from '../core/layout.ts';
import type { Schema } from '../schema/schema.ts';
import type { ProducerOptions } from './options.ts';

/** The producer's schema, after one that follows the topic's own has seen that. */
export async function schemaForTopic<T>(
  { session }: ClientContext,
  { topic, schema, createIfMissing }: ProducerOptions<T>,
): Promise<Schema<T> | undefined> {
  if (!schema?.forTopic) return schema;
  using asking = scope(session.signal);
  let layout: TopicLayout | undefined;
  const follower = { createIfMissing, onLayout: (next: TopicLayout) => void (layout = next), onEnd: () => undefined };
  await followTopic(session, topic, follower, asking.signal);
  // All of a topic's segments share its schemas.
  const latest = await session.getSchema(layout!.segments.at(-1)!.topic, undefined, asking.signal);
  return latest ? schema.forTopic(latest) : schema;
}
