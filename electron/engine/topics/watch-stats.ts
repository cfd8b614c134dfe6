import { isDeepStrictEqual } from 'node:util';
import type { LayoutChange, RateSample, StatsUpdate, TopicStats } from '../../../shared/model/stats.ts';
import type { Watched } from '../../../shared/model/topic.ts';
import type { Stats } from '../../brokers/adapter.ts';
import type { Connection } from '../connections/connection.ts';
import { MAX_PRUNED_PARTS } from './pruned-parts.ts';
import { poll } from '../connections/poll.ts';

const POLL_MS = 2000;
const MAX_SAMPLES = 900;
const MAX_TOPICS_WITH_HISTORY = 20;

/** Recent rates, which all sessions share. They outlive a stream, so that a chart is found as it was left. */
export class RateHistories {
  readonly #byConnection = new WeakMap<Connection, Map<string, RateSample[]>>();

  of(connection: Connection, topic: string): RateSample[] {
    const byTopic = this.#byConnection.get(connection) ?? new Map<string, RateSample[]>();
    this.#byConnection.set(connection, byTopic);
    const history = byTopic.get(topic) ?? [];
    byTopic.delete(topic);
    byTopic.set(topic, history);
    for (const oldest of [...byTopic.keys()].slice(0, -MAX_TOPICS_WITH_HISTORY)) byTopic.delete(oldest);
    return history;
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
  latest: LayoutChange[],
): Promise<LayoutChange[]> {
  const seen = (await connection.notes.get(topic, 'changes')) ?? [];
  const byEpoch = new Map([...seen, ...latest].map((change) => [change.epoch, change]));
  const changes = [...byEpoch.values()].slice(-MAX_PRUNED_PARTS);
  if (!isDeepStrictEqual(changes, seen)) await connection.notes.set(topic, 'changes', changes).catch(() => undefined);
  return changes;
}

export async function* watchStats(
  histories: RateHistories,
  connection: Connection,
  topic: string,
  source: Stats,
  signal: AbortSignal,
): AsyncGenerator<Watched<StatsUpdate>> {
  const history = histories.of(connection, topic);
  let unsent = [...history];
  for await (const event of poll(() => source.sample(signal), POLL_MS, signal)) {
    if ('stale' in event) {
      yield event;
      continue;
    }
    const stats = event.current;
    const sample = toSample(stats);
    history.push(sample);
    if (history.length > MAX_SAMPLES) history.shift();
    const changes = await withEarlierChanges(connection, topic, stats.changes).catch(() => stats.changes);
    yield { current: { stats: { ...stats, changes }, samples: [...unsent, sample] } };
    unsent = [];
  }
}
