import { unescape } from 'node:querystring';
import { hasCode, WeirError } from '../../../../shared/model/errors.ts';
import type { TopicSummary } from '../../../../shared/model/topic.ts';
import { sleep } from '../../../async/flow.ts';
import { classicPath, pathSegment } from '../../../pulsar-client/core/admin-paths.ts';
import type { Admin } from '../../../pulsar-client/core/admin.ts';
import type { PulsarSession } from '../../../pulsar-client/core/session.ts';
import {
  formatTopicName,
  parsePartition,
  parseTopicName,
  partitionName,
} from '../../../pulsar-client/core/topic-name.ts';
import { fetchLayout } from '../../../pulsar-client/core/watches.ts';
import type { Capabilities } from '../../adapter.ts';
import type { Compaction, ManagementCapabilities, Migration, SubscriptionChanges } from '../../management.ts';
import { onSubscription } from '../dead-letters.ts';
import { classicSubscriptionPath } from '../subscription-path.ts';
import { autoScale } from './auto-scale.ts';
import { readProducers, readUsage } from './clients.ts';
import { layoutChanges } from './layout-changes.ts';
import { clearLingeringName } from './lingering-name.ts';
import { readPolicies } from './policies.ts';

const COMPACTION_POLL_MS = 250;
const EARLIEST_ID = { ledgerId: -1, entryId: -1 };
/** A scalable subscription's name is decoded once for its record, and a second time for its segments' cursors. */
const DECODED_TWICE = /\/|%[\da-f]{2}/i;
const CLASSIC_ONLY = 'Only a scalable topic has segments.';

async function deleteScalable(session: PulsarSession, topic: string, signal: AbortSignal): Promise<void> {
  const { segments } = await fetchLayout(session, topic, signal);
  await session.admin.deleteScalableTopic(topic, { force: true, signal });
  await clearLingeringName(session.admin, topic, signal);
  // The broker deletes a migrated topic's partitions, but keeps the record that they exist, and with it the name.
  const partitioned = parsePartition(segments.find(({ legacy }) => legacy)?.topic ?? '')?.topic;
  if (partitioned === undefined) return;
  await session.admin.deleteClassicTopic(partitioned, { force: true, signal }).catch((error: unknown) => {
    if (!hasCode(error, 'TOPIC_NOT_FOUND')) throw error;
  });
}

/** The broker's route covers the active segments and later ones. A consumer that takes nothing covers the sealed. */
async function cover(
  session: PulsarSession,
  topic: string,
  name: string,
  parts: string[],
  signal: AbortSignal,
): Promise<void> {
  await session.admin.createSubscription(topic, name, 'QUEUE', signal).catch((error: unknown) => {
    if (!hasCode(error, 'ALREADY_EXISTS', 'UNSUPPORTED')) throw error;
  });
  const { segments } = await fetchLayout(session, topic, signal);
  for (const segment of segments.filter(({ id }) => parts.includes(String(id)))) {
    await onSubscription({ session, name: segment.topic, managed: segment.legacy }, name, signal);
  }
}

function subscriptionChanges(session: PulsarSession, topic: TopicSummary): SubscriptionChanges {
  const { admin } = session;
  const list: SubscriptionChanges['list'] = async (signal) => (await readUsage(admin, topic, signal)).subscriptions;
  if (topic.kind === 'scalable') {
    return {
      list,
      choices: { types: ['stream', 'queue'], starts: ['earliest'] },
      create: (name, { type }, signal) =>
        admin.createSubscription(topic.name, name, type === 'queue' ? 'QUEUE' : 'STREAM', signal),
      cover: (name, parts, signal) => cover(session, topic.name, name, parts, signal),
      objection: (name) =>
        DECODED_TWICE.test(name)
          ? "Pulsar's admin API garbles a scalable subscription's name that has a slash or a %-escape. A consumer can create it."
          : undefined,
      async remove(name, signal) {
        if (DECODED_TWICE.test(name)) {
          const aliases = [pathSegment(name), unescape(name)].filter((alias) => alias !== name);
          const victim = (await list(signal)).find((other) => aliases.includes(other.name));
          if (victim) throw new WeirError('UNSUPPORTED', `Pulsar's admin API would delete "${victim.name}" with it.`);
          await admin.deleteSubscription(topic.name, pathSegment(name), signal);
        }
        await admin.deleteSubscription(topic.name, name, signal);
      },
    };
  }
  const pathOf = (name: string): string => classicSubscriptionPath(topic.name, name);
  return {
    list,
    choices: { types: [], starts: ['earliest', 'latest'] },
    create: (name, { start }, signal) =>
      admin.request('PUT', pathOf(name), { body: start === 'latest' ? undefined : EARLIEST_ID, signal }),
    remove: (name, signal) => admin.request('DELETE', pathOf(name), { query: { force: true }, signal }),
  };
}

function migration(session: PulsarSession, topic: string): Migration {
  return {
    becomes: formatTopicName({ ...parseTopicName(topic), domain: 'topic' }),
    consequences: [
      'Its partitions are sealed and stay readable. New messages go to new segments.',
      'Only V5 clients can use it afterwards. The broker refuses while classic clients are connected, unless forced.',
    ],
    async migrate(force, signal) {
      await session.admin.migrate(topic, { force, signal });
    },
  };
}

function compaction(admin: Admin, { name, kind }: TopicSummary): Compaction {
  return {
    async compact({ id }, signal) {
      const path = `${classicPath(kind === 'plain' ? name : partitionName(name, Number(id)))}/compaction`;
      const poll = (): Promise<{ status: string; lastError: string }> => admin.request('GET', path, { signal });
      if ((await poll()).status !== 'RUNNING') await admin.request('PUT', path, { signal });
      for (;;) {
        const { status, lastError } = await poll();
        if (status === 'SUCCESS') return;
        if (status !== 'RUNNING') {
          throw new WeirError('BROKER_REFUSED', lastError || 'The broker unloaded the topic during its compaction.');
        }
        await sleep(COMPACTION_POLL_MS, signal);
      }
    },
  };
}

export function pulsarManagement(
  session: PulsarSession,
  topic: TopicSummary,
): Pick<Capabilities, keyof ManagementCapabilities> {
  const { admin } = session;
  const { name } = topic;
  const scalable = topic.kind === 'scalable';
  const { withoutScalableTopics } = session;
  const classicOnly = { absent: withoutScalableTopics ?? CLASSIC_ONLY };
  const noMigration = scalable ? 'It is a scalable topic already.' : withoutScalableTopics;
  return {
    deletion: {
      usage: (signal) => readUsage(admin, topic, signal),
      remove: (signal) =>
        scalable ? deleteScalable(session, name, signal) : admin.deleteClassicTopic(name, { force: true, signal }),
    },
    subscriptionChanges: subscriptionChanges(session, topic),
    layoutChanges: scalable ? layoutChanges(admin, name) : classicOnly,
    autoScale: scalable ? autoScale(admin, name) : classicOnly,
    migration: noMigration ? { absent: noMigration } : migration(session, name),
    compaction: scalable
      ? { absent: "Pulsar compacts a scalable topic only by its namespace's threshold, not on request." }
      : compaction(admin, topic),
    overview: {
      producers: (signal) => readProducers(admin, topic, signal),
      policies: (signal) => readPolicies(admin, name, signal),
    },
  };
}
