import type { Topic } from '../adapter.ts';
import type { Heads } from '../positions.ts';
import { listBounds } from './client/offsets.ts';
import { settingOf, topicSettings } from './client/topic-admin.ts';
import type { TopicContext } from './context.ts';
import { javaPartition } from './partitioners.ts';

/** Compaction rewrites the log in place, so the log itself has every head. */
export function kafkaHeads({ cluster, topic }: TopicContext, log: Topic['log']): Heads {
  return {
    log,
    likelyPart: ({ parts }, key) => ({ id: String(javaPartition(key, parts.length)), chosenBy: "Java's producer" }),
    async caveats(_, signal) {
      const [bounds, settings] = await Promise.all([
        listBounds(cluster, topic, signal),
        topicSettings(cluster, topic, signal).catch(() => undefined),
      ]);
      const policy = settings && settingOf(settings, 'cleanup.policy');
      const cut = [...bounds].flatMap(([partition, { start }]) => (start > 0 ? [partition] : [])).join(', ');
      return [
        cut &&
          `Old messages have been removed from partition ${cut}, and with them any key that was not written since.`,
        policy === undefined &&
          "The topic's settings could not be read, so compaction may have removed earlier versions.",
        policy?.includes('compact') && 'Compaction removes earlier versions, and in time the tombstones too.',
      ].filter((caveat): caveat is string => Boolean(caveat));
    },
  };
}
