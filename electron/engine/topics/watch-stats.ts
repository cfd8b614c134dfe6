import { isDeepStrictEqual } from 'node:util';
import type { LayoutChange, RateSample, StatsUpdate, TopicStats } from '../../../shared/model/stats.ts';
import type { Watched } from '../../../shared/model/topic.ts';
import type { Stats } from '../../brokers/adapter.ts';
import type { TopicIdentity } from '../../brokers/topic-identity.ts';
import { Log } from '../../log/log.ts';
import type { Connection } from '../connections/connection.ts';
import { MAX_PRUNED_PARTS } from './pruned-parts.ts';
import { pollTopic } from '../connections/poll-topic.ts';

const log = new Log('topics');

const POLL_MS = 2000;
const MAX_SAMPLES = 900;
const MAX_TOPICS_WITH_HISTORY = 20;

interface RateHistory {
  instance: string | null;
  samples: RateSample[];
}

/** Recent rates, which all sessions share. They outlive a stream, so that a chart is found as it was left. */
export class RateHistories {
  readonly #byConnection = new WeakMap<Connection, Map<string, RateHistory>>();

  of(connection: Connection, topic: string, identity: TopicIdentity): RateSample[] {
    const byTopic = this.#byConnection.get(connection) ?? new Map<string, RateHistory>();
    this.#byConnection.set(connection, byTopic);
    const kept = byTopic.get(topic);
    const samples = kept && !identity.replaces(kept.instance) ? kept.samples : [];
    byTopic.delete(topic);
    byTopic.set(topic, { instance: identity.instance, samples });
    for (const oldest of [...byTopic.keys()].slice(0, -MAX_TOPICS_WITH_HISTORY)) byTopic.delete(oldest);
    return samples;
  }
}

function toSample(stats: TopicStats): RateSample {
  const parts: Record<string, number> = {};
  for (const [id, { messagesInPerSecond }] of Object.entries(stats.parts)) {
    if (messagesInPerSecond !== null) parts[id] = messagesInPerSecond;
  }
  return { at: stats.sampledAt, total: stats.messagesInPerSecond, parts };
}

async function withEarlierChanges(
  connection: Connection,
  topic: string,
  identity: TopicIdentity,
  latest: LayoutChange[],
): Promise<LayoutChange[]> {
  const seen = (await connection.notes.history(topic, 'changes', identity)).value ?? [];
  const byEpoch = new Map([...seen, ...latest].map((change) => [change.epoch, change]));
  const changes = [...byEpoch.values()].slice(-MAX_PRUNED_PARTS);
  if (!isDeepStrictEqual(changes, seen))
    await connection.notes
      .setHistory(topic, 'changes', identity, changes)
      .catch(log.drop('Could not save layout changes'));
  return changes;
}

export async function* watchStats(
  histories: RateHistories,
  connection: Connection,
  topic: string,
  source: Stats,
  signal: AbortSignal,
): AsyncGenerator<Watched<StatsUpdate>> {
  let isFirst = true;
  for await (const event of pollTopic(connection, topic, (sample) => source.sample(sample), POLL_MS, signal)) {
    if ('stale' in event) {
      yield event;
      continue;
    }
    const { answer: stats, identity } = event.current;
    const history = histories.of(connection, topic, identity);
    const sample = toSample(stats);
    history.push(sample);
    if (history.length > MAX_SAMPLES) history.shift();
    const changes = await withEarlierChanges(connection, topic, identity, stats.changes).catch(
      log.fallBack('Could not read earlier layout changes', stats.changes),
    );
    yield { current: { stats: { ...stats, changes }, samples: isFirst ? [...history] : [sample] } };
    isFirst = false;
  }
}
