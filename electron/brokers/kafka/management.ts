import { figureOf, toBacklog } from '../../../shared/model/backlog.ts';
import { hasCode, WeirError } from '../../../shared/model/errors.ts';
import type { Policy, ProducerInfo } from '../../../shared/model/management.ts';
import type { Deletion, NewTopic, Overview, TopicCreation } from '../management.ts';
import { isLegalTopicName, topicIdOf } from './client/cluster.ts';
import type { Cluster } from './client/cluster.ts';
import { listBounds } from './client/offsets.ts';
import { createTopic, deleteTopic, topicSettings } from './client/topic-admin.ts';
import { listProducers } from './client/transactions.ts';
import type { ProducerState } from './client/transactions.ts';
import type { TopicContext } from './context.ts';
import { subscriptionsOf } from './positions.ts';
import { parseToken } from './publisher-token.ts';
import { unreachedHoles } from './unreached.ts';

export const TOPIC_KIND = 'partitioned';

const BROKER_DEFAULT = -1;
const SPREAD_MS = 10_000;
/** The broker remembers a producer for a day, whether or not it is connected. */
const ACTIVE_PRODUCER_MS = 60_000;
/** Shown even where they are the broker's defaults. */
const MAIN_SETTINGS =
  /^(cleanup\.policy|compression\.type|max\.message\.bytes|message\.timestamp\.type|min\.insync\.replicas|(delete\.)?retention\.\w+|segment\.(ms|bytes))$/;

/** The controller answers before every broker has heard of the change. */
function untilSeen(cluster: Cluster, name: string, present: boolean, signal: AbortSignal, id?: string): Promise<void> {
  const look = async (): Promise<void> => {
    const found = await listBounds(cluster, name, signal)
      .then(async () => id === undefined || topicIdOf(await cluster.topic(name, signal, true)) === id)
      .catch((error: unknown) => (hasCode(error, 'TOPIC_NOT_FOUND') ? false : Promise.reject(error)));
    if (found !== present) throw new WeirError('TIMEOUT', `The change to ${name} was accepted, but does not show yet.`);
  };
  return cluster.retrying(look, signal, SPREAD_MS);
}

export function kafkaCreation(cluster: Cluster): TopicCreation {
  const create = ({ name, parts }: NewTopic, validateOnly: boolean, signal: AbortSignal): Promise<void> =>
    createTopic(cluster, { name, partitions: parts, replicas: BROKER_DEFAULT }, validateOnly, signal);
  const description = "Its replicas and settings are the cluster's defaults.";
  return {
    kinds: () => Promise.resolve([{ kind: TOPIC_KIND, description, partNoun: 'partition' }]),
    async prepare({ name, kind = TOPIC_KIND, parts = 1 }, signal) {
      if (kind !== TOPIC_KIND)
        throw new WeirError('INVALID_INPUT', `Kafka has only ${TOPIC_KIND} topics, not ${kind} ones.`);
      if (!isLegalTopicName(name)) {
        throw new WeirError('INVALID_INPUT', `"${name}" cannot name a Kafka topic.`, {
          hint: 'Use up to 249 letters, digits, ".", "_" and "-".',
        });
      }
      await create({ name, kind, parts }, true, signal);
      return { name, kind, parts };
    },
    async create(topic, signal) {
      await create(topic, false, signal);
      await untilSeen(cluster, topic.name, true, signal);
    },
  };
}

function describeRecent(states: ProducerState[]): ProducerInfo[] {
  const recent = states.filter(({ lastTime }) => Date.now() - lastTime < ACTIVE_PRODUCER_MS);
  return [...Map.groupBy(recent, ({ producerId }) => producerId)].map(([id, seen]) => ({
    name: `producer ${id}`,
    address: null,
    connectedSince: null,
    client: null,
    messagesPerSecond: null,
    parts: seen
      .map(({ partition }) => partition)
      .sort((one, other) => one - other)
      .map(String),
  }));
}

/** The ids of Weir's own producers that have finished writing to this topic. */
async function finishedProducers(
  { cluster, topic, publishers }: TopicContext,
  signal: AbortSignal,
): Promise<Set<number>> {
  const tokens = ((await publishers?.finished()) ?? []).flatMap((text) => parseToken(text) ?? []);
  if (tokens.length === 0) return new Set();
  const topicId = topicIdOf(await cluster.topic(topic, signal));
  return new Set(tokens.filter((token) => token.topicId === topicId).map(({ producerId }) => producerId));
}

async function recentProducers(context: TopicContext, signal: AbortSignal): ReturnType<Overview['producers']> {
  const { producers, failures } = await listProducers(context.cluster, context.topic, signal);
  const finished = await finishedProducers(context, signal);
  const others = producers.filter(({ producerId }) => !finished.has(producerId));
  return { producers: describeRecent(others), holes: await unreachedHoles(context, failures, signal) };
}

export function kafkaOverview(context: TopicContext): Overview {
  return {
    producers: (signal) => recentProducers(context, signal),
    async policies(signal) {
      const settings = await topicSettings(context.cluster, context.topic, signal).catch((error: unknown) =>
        hasCode(error, 'NOT_ALLOWED') ? error : Promise.reject(error),
      );
      if (settings instanceof WeirError) return [{ name: 'Settings', value: null, note: settings.message }];
      const rank = ({ name, own }: (typeof settings)[number]): number => (own ? 0 : MAIN_SETTINGS.test(name) ? 1 : 2);
      return settings
        .sort((one, other) => rank(one) - rank(other))
        .map(({ name, value, own }): Policy => {
          const note = value === null ? 'The broker keeps it secret.' : own ? 'Set on this topic.' : null;
          return { name, value: value === '' ? '(empty)' : value, note };
        });
    },
  };
}

export function kafkaDeletion(context: TopicContext): Deletion {
  const { cluster, topic } = context;
  return {
    async usage(signal) {
      const [{ producers, holes: unreached }, { subscriptions, holes }] = await Promise.all([
        recentProducers(context, signal),
        subscriptionsOf(context, signal),
      ]);
      return {
        producers: producers.length,
        subscriptions: subscriptions.map((one) => ({
          name: one.name,
          consumers: one.attended ? null : one.members.length,
          ...toBacklog(figureOf(one)),
          unit: one.unit,
        })),
        holes: [...unreached, ...holes],
      };
    },
    async remove(signal, _, previewed) {
      const id = previewed?.parts[0]?.instance;
      await deleteTopic(cluster, topic, id, signal);
      await untilSeen(cluster, topic, false, signal, id);
    },
  };
}
