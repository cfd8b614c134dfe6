import type { ResourceRef } from '../../../shared/model/change.ts';
import { describeHoles } from '../../../shared/model/coverage.ts';
import { hasCode, isTransient, toFailure, WeirError } from '../../../shared/model/errors.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Adapter } from '../../brokers/adapter.ts';
import type { Planner } from '../writes/planner.ts';
import { answered, readBack, sameParts, topicResource } from '../writes/topic-facts.ts';
import {
  backlogWarning,
  clientsWarning,
  connectedClients,
  describeLoss,
  gainsNoClient,
  gainsNoMessage,
  inUse,
} from './usage.ts';
import { required, requiredOfCluster } from '../connections/capabilities.ts';
import { openTopic } from '../connections/context.ts';
import { capitalised, counted } from '../text/words.ts';

/** Resolves with false where `attempt` fails with one of `codes`. */
async function succeeds(attempt: Promise<unknown>, ...codes: WeirError['code'][]): Promise<boolean> {
  try {
    await attempt;
    return true;
  } catch (error) {
    if (hasCode(error, ...codes)) return false;
    throw error;
  }
}

function exists(adapter: Adapter, name: string, signal: AbortSignal): Promise<boolean> {
  return succeeds(adapter.openTopic(name, signal), 'TOPIC_NOT_FOUND');
}

export const planCreation: Planner<'topic.create'> = async (input, { connections, signal }) => {
  const connection = await connections.open(input.connection);
  const creation = await requiredOfCluster(connection.adapter, 'creation', signal);
  const wanted = { name: input.topic, kind: input.kind, parts: input.parts };
  const topic = await creation.prepare(wanted, signal);
  const partNoun = (await creation.kinds(signal)).find(({ kind }) => kind === topic.kind)?.partNoun;
  const facts: [string, string][] = [['Kind', topic.kind]];
  if (partNoun) facts.push([capitalised(`${partNoun}s`), String(topic.parts)]);
  const resource: ResourceRef = { kind: 'topic', name: topic.name, instance: null };
  return {
    connection,
    topic: topic.name,
    title: `Create ${topic.name}`,
    facts,
    detail: null,
    resources: [{ ...resource, lease: 'exclusive' }],
    effects: [
      { resource, fact: 'exists', before: false, after: true },
      { resource, fact: 'parts', before: null, after: topic.parts, unit: partNoun ?? 'part' },
    ],
    preconditions: [
      {
        resource,
        fact: 'exists',
        expected: false,
        text: `No ${connection.vocabulary.topic} has this name.`,
        observe: async (now) => !(await succeeds(creation.prepare(wanted, now), 'ALREADY_EXISTS')),
      },
    ],
    async apply(job) {
      await answered(creation.create(topic, job.signal, job.permit));
      connection.forgetTopics();
      const created = { note: `Created ${topic.name}.`, result: { topic: topic.name } };
      return readBack(created, async () => {
        const made = await connection.adapter.openTopic(topic.name, job.signal);
        const { parts } = await made.layout(job.signal);
        return parts.length === topic.parts ? created : `${topic.name} has ${counted(parts.length, made.partNoun)}`;
      });
    },
  };
};

export const planDeletion: Planner<'topic.delete'> = async (input, context) => {
  const { connection, topic } = await openTopic(input, context);
  const { signal } = context;
  const { name, kind } = topic.summary;
  const deletion = required(topic, 'deletion');
  const [usage, layout, stats] = await Promise.all([
    deletion.usage(signal),
    topic.layout(signal),
    offered(topic, 'stats')?.sample(signal),
  ]);
  const words = topic.vocabulary;
  const clients = connectedClients(usage, words);
  const known = new Set(usage.subscriptions.map((subscription) => subscription.name));
  const waiting = usage.subscriptions.filter(({ backlog }) => backlog !== 0);
  const resource = await topicResource('topic', { connection, topic }, signal);
  const isGrowing = input.force || usage.producers > 0;
  const sizeBytes = stats?.sizeBytes ?? null;
  return {
    connection,
    topic: name,
    title: `Delete ${name}`,
    facts: [
      ['Kind', `${kind}, ${counted(layout.parts.length, topic.partNoun)}`],
      ['Stored', sizeBytes === null ? 'unknown' : counted(sizeBytes, 'byte')],
      [capitalised(`${words.subscription}s`), [...known].join(', ') || (usage.holes.length > 0 ? 'unknown' : 'none')],
    ],
    detail: null,
    confirm: name,
    warnings: [
      `Its messages, and the ${words.cursor}s of its ${words.subscription}s, are gone for good.`,
      ...(isGrowing ? ['So is whatever is written to it before this is applied.'] : []),
      ...waiting.map(backlogWarning),
      ...describeHoles(usage.holes).map(({ message }) => `It may have users that Weir cannot see. ${message}`),
      ...(clients ? [clientsWarning(clients, input.force)] : []),
    ],
    resources: [{ ...resource, lease: 'exclusive' }],
    effects: [
      { resource, fact: 'exists', before: true, after: false },
      { resource, fact: 'stored', before: sizeBytes, after: null, unit: 'byte' },
    ],
    preconditions: [
      ...sameParts(topic, layout, resource.instance),
      {
        resource,
        fact: 'newGroups',
        expected: [],
        text: `The ${words.topic} has gained no ${words.subscription}.`,
        observe: async (now) =>
          (await deletion.usage(now)).subscriptions.map((each) => each.name).filter((each) => !known.has(each)),
      },
      ...(input.force && !clients
        ? [gainsNoClient(resource, async (now) => connectedClients(await deletion.usage(now), words))]
        : []),
      ...(isGrowing ? [] : await gainsNoMessage(resource, topic, layout, signal)),
    ],
    before: async (now) => ({ layout, subscriptions: (await deletion.usage(now)).subscriptions }),
    async apply(job) {
      const last = await deletion.usage(job.signal);
      const stillConnected = input.force ? undefined : connectedClients(last, words);
      if (stillConnected) throw inUse(name, stillConnected);
      await answered(deletion.remove(job.signal, job.permit, layout));
      connection.forgetTopics();
      await connection.notes.forgetHistory(name);
      await connection.identity.forgetTopic(name);
      const loss = describeLoss(last.subscriptions);
      const deleted = { note: `Deleted ${name}.${loss}`, result: { subscriptions: last.subscriptions } };
      return readBack(deleted, async () =>
        (await exists(connection.adapter, name, job.signal))
          ? {
              ...deleted,
              note: `${deleted.note} A ${words.topic} of that name exists again, as when a client creates it on demand.`,
            }
          : deleted,
      );
    },
  };
};

export const planMigration: Planner<'topic.migrate'> = async (input, context) => {
  const { connection, topic } = await openTopic(input, context);
  const { name } = topic.summary;
  const migration = required(topic, 'migration');
  const { becomes } = migration;
  const isTaken = (signal: AbortSignal): Promise<boolean> => exists(connection.adapter, becomes, signal);
  if (await isTaken(context.signal)) throw new WeirError('ALREADY_EXISTS', `The topic ${becomes} exists already.`);
  const deletion = offered(topic, 'deletion');
  const usage = await deletion?.usage(context.signal);
  const clients = usage && connectedClients(usage, topic.vocabulary);
  const resource = await topicResource('topic', { connection, topic }, context.signal);
  const successor: ResourceRef = { kind: 'topic', name: becomes, instance: null };
  const layout = await topic.layout(context.signal);
  return {
    connection,
    topic: name,
    title: `Migrate ${name}`,
    facts: [
      ['Becomes', becomes],
      ['Seals', counted(layout.parts.length, topic.partNoun)],
      ['Connected', clients ?? (usage?.holes.length === 0 ? 'no clients' : 'unknown')],
    ],
    detail: { becomes },
    confirm: name,
    warnings: ['A migration cannot be undone.', ...migration.consequences],
    resources: [resource, successor].map((each) => ({ ...each, lease: 'exclusive' })),
    effects: [
      { resource, fact: 'name', before: name, after: becomes },
      { resource: successor, fact: 'exists', before: false, after: true },
    ],
    preconditions: [
      { resource: successor, fact: 'exists', expected: false, text: `${becomes} does not exist.`, observe: isTaken },
      ...sameParts(topic, layout, resource.instance),
      ...(input.force && deletion && !clients
        ? [gainsNoClient(resource, async (now) => connectedClients(await deletion.usage(now), topic.vocabulary))]
        : []),
    ],
    before: async () => ({ layout }),
    async apply(job) {
      await answered(migration.migrate(input.force, job.signal, job.permit));
      connection.forgetTopics();
      const migrated = { note: `It is now ${becomes}.`, result: { topic: becomes } };
      return readBack(migrated, async () => ((await isTaken(job.signal)) ? migrated : `${becomes} does not exist`));
    },
  };
};

export const planCompaction: Planner<'topic.compact'> = async (input, context) => {
  const { connection, topic } = await openTopic(input, context);
  const { name } = topic.summary;
  const compaction = required(topic, 'compaction');
  const layout = await topic.layout(context.signal);
  const { parts } = layout;
  const resource = await topicResource('layout', { connection, topic }, context.signal);
  return {
    connection,
    topic: name,
    title: `Compact ${name}`,
    facts: [['Compacts', `${counted(parts.length, topic.partNoun)}, one at a time`]],
    detail: null,
    total: parts.length,
    warnings: [
      "Readers of the compacted view then get only each key's newest value, and nothing for a deleted key.",
      `Cancelling does not stop the ${topic.partNoun} that the broker is working on.`,
    ],
    resources: [{ ...resource, lease: 'exclusive' }],
    effects: [{ resource, fact: 'compacted', before: null, after: parts.map(({ id }) => id) }],
    preconditions: sameParts(topic, layout, resource.instance),
    async apply(job) {
      let compacted = 0;
      for (const part of parts) {
        await job.checkConnections();
        job.signal.throwIfAborted();
        const item = `${topic.partNoun} ${part.id}`;
        job.note(`Compacting ${item}`);
        const result = await compaction.compact(part, job.signal, job.permit).then(
          () => ({ item, outcome: 'done' as const }),
          (error: unknown) => ({
            item,
            outcome: isTransient(error) ? ('unknown' as const) : ('failed' as const),
            error: toFailure(error),
          }),
        );
        job.signal.throwIfAborted();
        if (result.outcome === 'done') compacted++;
        await job.report([result]);
      }
      return { note: `Compacted ${compacted} of the ${counted(parts.length, topic.partNoun)} of ${name}.` };
    },
  };
};
