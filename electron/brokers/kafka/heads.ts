import { Log } from '../../log/log.ts';
import type { Topic } from '../adapter.ts';
import type { Heads } from '../positions.ts';
import { reachBounds } from './client/offsets.ts';
import { settingOf, topicSettings } from './client/topic-admin.ts';
import type { TopicContext } from './context.ts';
import { javaPartition } from './partitioners.ts';
import { pastLog } from './past-log.ts';

const log = new Log('kafka');

/** Compaction rewrites the log in place, so the log itself has every head. */
export function kafkaHeads({ cluster, topic }: TopicContext, logOf: Topic['log']): Heads {
  const mayBeCompacted = async (signal: AbortSignal): Promise<boolean> => {
    const settings = await topicSettings(cluster, topic, signal).catch(
      log.drop('Could not read the settings, so the topic counts as compacted', { topic }),
    );
    return (settings && settingOf(settings, 'cleanup.policy'))?.includes('compact') ?? true;
  };
  return {
    log: logOf,
    pastLog(part) {
      let answer: Promise<boolean> | undefined;
      return pastLog(logOf(part), (signal) => (answer ??= mayBeCompacted(signal)));
    },
    likelyPart: ({ parts }, key) => ({ id: String(javaPartition(key, parts.length)), chosenBy: "Java's producer" }),
    async caveats(_, signal) {
      const [{ bounds, failures }, settings] = await Promise.all([
        reachBounds(cluster, topic, signal),
        topicSettings(cluster, topic, signal).catch(log.drop("Could not read the topic's settings", { topic })),
      ]);
      const policy = settings && settingOf(settings, 'cleanup.policy');
      const cut = [...bounds].flatMap(([partition, { start }]) => (start > 0 ? [partition] : [])).join(', ');
      return [
        cut &&
          `Old messages have been removed from partition ${cut}, and with them any key that was not written since.`,
        failures.size > 0 &&
          `Whether old messages have been removed from partition ${[...failures.keys()].join(', ')} is unknown, because its leader did not answer.`,
        policy === undefined &&
          "The topic's settings could not be read, so compaction may have removed earlier versions.",
        policy?.includes('compact') && 'Compaction removes earlier versions, and in time the tombstones too.',
      ].filter((caveat): caveat is string => Boolean(caveat));
    },
  };
}
