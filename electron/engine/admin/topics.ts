import { describeBacklog } from '../../../shared/model/consumers.ts';
import { describeHoles } from '../../../shared/model/coverage.ts';
import { hasCode, toFailure, WeirError } from '../../../shared/model/errors.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Usage } from '../../brokers/management.ts';
import type { Planner } from '../writes/planner.ts';
import { required, requiredOfCluster } from '../connections/capabilities.ts';
import { openTopic } from '../connections/context.ts';
import { capitalised, counted } from '../text/words.ts';
import type { Vocabulary } from '../../../shared/model/vocabulary.ts';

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

export const planCreation: Planner<'topic.create'> = async (input, { connections, signal }) => {
  const connection = await connections.open(input.connection);
  const creation = await requiredOfCluster(connection.adapter, 'creation', signal);
  const wanted = { name: input.topic, kind: input.kind, parts: input.parts };
  const topic = await creation.prepare(wanted, signal);
  const partNoun = (await creation.kinds(signal)).find(({ kind }) => kind === topic.kind)?.partNoun;
  const facts: [string, string][] = [['Kind', topic.kind]];
  if (partNoun) facts.push([capitalised(`${partNoun}s`), String(topic.parts)]);
  return {
    connection,
    topic: topic.name,
    title: `Create ${topic.name}`,
    facts,
    detail: null,
    preconditions: [
      {
        text: `No ${connection.vocabulary.topic} has this name.`,
        holds: (now) => succeeds(creation.prepare(wanted, now), 'ALREADY_EXISTS'),
      },
    ],
    async apply(job) {
      await creation.create(topic, job.signal, job.permit);
      connection.forgetTopics();
      return { note: `Created ${topic.name}.`, result: { topic: topic.name } };
    },
  };
};

export function connectedConsumers(subscriptions: Usage['subscriptions'], words: Vocabulary): string | undefined {
  const listed = subscriptions.flatMap(({ consumers }) => consumers ?? []).reduce((sum, count) => sum + count, 0);
  const unlisted = subscriptions.filter(({ consumers }) => consumers === null).map(({ name }) => name);
  const groups = [
    listed > 0 && counted(listed, words.consumer),
    unlisted.length > 0 && `any ${words.consumer}s of ${unlisted.join(', ')}`,
  ];
  return groups.filter(Boolean).join(' and ') || undefined;
}

function connectedClients({ producers, subscriptions }: Usage, words: Vocabulary): string | undefined {
  const groups = [producers > 0 && counted(producers, 'producer'), connectedConsumers(subscriptions, words)];
  return groups.filter(Boolean).join(' and ') || undefined;
}

function backlogWarning(subscription: Usage['subscriptions'][number]): string {
  const { name, unit, backlogUnknown } = subscription;
  return backlogUnknown === undefined
    ? `${name} has yet to consume ${describeBacklog(subscription, unit)}.`
    : `What ${name} has yet to consume is unknown. ${backlogUnknown}`;
}

export function clientsWarning(clients: string, force: boolean): string {
  return force
    ? `This disconnects ${clients}. A client that reconnects may create it again.`
    : `It is in use by ${clients}, so this is refused unless it is forced.`;
}

export function inUse(subject: string, clients: string): WeirError {
  return new WeirError('IN_USE', `${subject} is in use by ${clients}.`, {
    remedy: { kind: 'force' },
  });
}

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
  return {
    connection,
    topic: name,
    title: `Delete ${name}`,
    facts: [
      ['Kind', `${kind}, ${counted(layout.parts.length, topic.partNoun)}`],
      ['Stored', typeof stats?.sizeBytes === 'number' ? counted(stats.sizeBytes, 'byte') : 'unknown'],
      [capitalised(`${words.subscription}s`), [...known].join(', ') || (usage.holes.length > 0 ? 'unknown' : 'none')],
    ],
    detail: null,
    confirm: name,
    warnings: [
      `Its messages, and the ${words.cursor}s of its ${words.subscription}s, are gone for good.`,
      ...waiting.map(backlogWarning),
      ...describeHoles(usage.holes).map(({ message }) => `It may have users that Weir cannot see. ${message}`),
      ...(clients ? [clientsWarning(clients, input.force)] : []),
    ],
    preconditions: [
      {
        text: `The ${words.topic} has gained no ${words.subscription}.`,
        holds: async (now) => (await deletion.usage(now)).subscriptions.every((each) => known.has(each.name)),
      },
    ],
    before: async () => ({ layout, subscriptions: usage.subscriptions }),
    async apply(job) {
      const stillConnected = input.force ? undefined : connectedClients(await deletion.usage(job.signal), words);
      if (stillConnected) throw inUse(name, stillConnected);
      await deletion.remove(job.signal, job.permit);
      connection.forgetTopics();
      await connection.notes.forgetHistory(name);
      await connection.identity.forgetTopic(name);
      return { note: `Deleted ${name}.` };
    },
  };
};

export const planMigration: Planner<'topic.migrate'> = async (input, context) => {
  const { connection, topic } = await openTopic(input, context);
  const { name } = topic.summary;
  const migration = required(topic, 'migration');
  const { becomes } = migration;
  const isFree = async (signal: AbortSignal): Promise<boolean> =>
    !(await succeeds(connection.adapter.openTopic(becomes, signal), 'TOPIC_NOT_FOUND'));
  if (!(await isFree(context.signal))) throw new WeirError('ALREADY_EXISTS', `The topic ${becomes} exists already.`);
  const usage = await offered(topic, 'deletion')?.usage(context.signal);
  const layout = await topic.layout(context.signal);
  return {
    connection,
    topic: name,
    title: `Migrate ${name}`,
    facts: [
      ['Becomes', becomes],
      ['Seals', counted(layout.parts.length, topic.partNoun)],
      [
        'Connected',
        (usage && connectedClients(usage, topic.vocabulary)) ?? (usage?.holes.length === 0 ? 'no clients' : 'unknown'),
      ],
    ],
    detail: { becomes },
    confirm: name,
    warnings: ['A migration cannot be undone.', ...migration.consequences],
    preconditions: [{ text: `${becomes} does not exist.`, holds: isFree }],
    before: async () => ({ layout }),
    async apply(job) {
      await migration.migrate(input.force, job.signal, job.permit);
      connection.forgetTopics();
      return { note: `It is now ${becomes}.`, result: { topic: becomes } };
    },
  };
};

export const planCompaction: Planner<'topic.compact'> = async (input, context) => {
  const { connection, topic } = await openTopic(input, context);
  const { name } = topic.summary;
  const compaction = required(topic, 'compaction');
  const { parts } = await topic.layout(context.signal);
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
    async apply(job) {
      for (const part of parts) {
        await job.checkConnections();
        job.signal.throwIfAborted();
        const item = `${topic.partNoun} ${part.id}`;
        job.note(`Compacting ${item}`);
        const result = await compaction.compact(part, job.signal, job.permit).then(
          () => ({ item, outcome: 'done' as const }),
          (error: unknown) => ({ item, outcome: 'failed' as const, error: toFailure(error) }),
        );
        job.signal.throwIfAborted();
        await job.report([result]);
      }
      return { note: `Compaction of ${name} has ended.` };
    },
  };
};
