import type { DeadLetters, Retention } from '../dead-letters.ts';
import { listBounds, listOffsets } from './client/offsets.ts';
import { settingOf, topicSettings } from './client/topic-admin.ts';
import type { TopicConfigEntry } from './client/topic-admin.ts';
import { hasGaps } from './compaction.ts';
import type { TopicContext } from './context.ts';
import { CONVENTIONS } from './conventions.ts';
import { toNumber } from './partition-log.ts';

/** No group holds messages back from retention. */
function retentionOf(settings: TopicConfigEntry[]): Retention {
  const policy = settingOf(settings, 'cleanup.policy');
  const [ms = -1, bytes = -1] = ['retention.ms', 'retention.bytes'].map((name) => Number(settingOf(settings, name)));
  const risky = (keptMs: number, risk: string): Retention => ({ keptMs, risk, subscriptions: [] });
  if (policy.includes('compact'))
    return risky(0, 'The topic is compacted, so a later letter removes earlier ones with its key.');
  if (bytes >= 0)
    return risky(
      0,
      `A partition drops its oldest letters beyond ${bytes.toLocaleString('en')} bytes (retention.bytes).`,
    );
  if (ms < 0) return { keptMs: Infinity, risk: null, subscriptions: [] };
  const hours = (ms / 3_600_000).toLocaleString('en', { maximumSignificantDigits: 4 });
  return risky(ms, `Letters are deleted after ${hours} h (retention.ms), whether or not anyone has dealt with them.`);
}

export function kafkaDeadLetters(context: TopicContext): DeadLetters {
  const { cluster, topic } = context;
  return {
    conventions: CONVENTIONS,
    retention: async (signal) => retentionOf(await topicSettings(cluster, topic, signal)),
    async isHeldBack(part, signal) {
      const [bounds] = (await listBounds(cluster, topic, signal, [Number(part)])).values();
      return bounds !== undefined && bounds.stable < bounds.end;
    },
    isThinned: (part, from, to, signal) =>
      hasGaps(context, Number(part), { from: toNumber(from), to: toNumber(to) }, signal),
    async floor(part, signal) {
      const [{ id }, starts] = await Promise.all([
        cluster.topic(topic, signal, true),
        listOffsets(cluster, topic, [Number(part)], 'start', signal),
      ]);
      // A topic that is made again under its name counts from zero again.
      return `${id.toString('hex')} ${starts.get(Number(part))}`;
    },
  };
}
