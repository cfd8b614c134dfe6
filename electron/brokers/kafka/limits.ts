import { hasCode } from '../../../shared/model/errors.ts';
import { Log } from '../../log/log.ts';
import { sizeObjection } from '../publish.ts';
import type { Objection, PublishLimits } from '../publish.ts';
import type { Cluster } from './client/cluster.ts';
import { settingOf, topicSettings } from './client/topic-admin.ts';
import type { TopicConfigEntry } from './client/topic-admin.ts';
import { sizeAlone } from './wire/batch.ts';

const log = new Log('kafka');

/** Infinity for a setting that this broker lacks. */
function limitOf(settings: TopicConfigEntry[], name: string): number {
  return Number(settingOf(settings, name) || Infinity);
}

function timeObjection(settings: TopicConfigEntry[]): Objection {
  if (settingOf(settings, 'message.timestamp.type') === 'LogAppendTime') return () => undefined;
  const [before, after, either] = ['before', 'after', 'difference'].map((side) => {
    const name = `message.timestamp.${side}.max.ms`;
    return { name, ms: limitOf(settings, name) };
  });
  return ({ eventAt }) => {
    if (eventAt === null) return undefined;
    const aheadMs = eventAt - Date.now();
    const broken = [aheadMs > 0 ? after! : before!, either!].find(({ ms }) => Math.abs(aheadMs) > ms);
    return broken && `Its event time is further from now than ${broken.name} allows, which is ${broken.ms}.`;
  };
}

/** What the topic's settings refuse. A user who may not read them learns of a limit when a send fails. */
export async function kafkaLimits(cluster: Cluster, topic: string, signal: AbortSignal): Promise<PublishLimits> {
  const settings = await topicSettings(cluster, topic, signal).catch((error: unknown) => {
    if (!hasCode(error, 'NOT_ALLOWED')) throw error;
    log.dropped("Could not read the topic's limits", error);
    return [];
  });
  const needsKey = settingOf(settings, 'cleanup.policy').includes('compact');
  const maxBytes = limitOf(settings, 'max.message.bytes');
  const ofTime = timeObjection(settings);
  const objection: Objection = (message) => {
    if (needsKey && message.key === null) return 'It has no key, and the topic is compacted.';
    return sizeObjection(sizeAlone(message), maxBytes, "the topic's max.message.bytes") ?? ofTime(message);
  };
  return { objection, maxBytes };
}
