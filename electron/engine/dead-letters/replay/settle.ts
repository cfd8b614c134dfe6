import type { LetterChoice } from '../../../../shared/model/dead-letter.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import type { Topic } from '../../../brokers/adapter.ts';
import type { Connection } from '../../connections/connection.ts';
import type { Change, JobControl, UntypedPrecondition } from '../../writes/change.ts';
import { required } from '../../connections/capabilities.ts';
import { inChunks } from '../body-file.ts';
import { choose } from '../choose.ts';
import { isOutstanding, isReplayed, itemOf, journalId } from '../letter.ts';
import type { Letter } from '../letter.ts';
import type { MessageSet } from '../message-set.ts';
import { letterCount } from './preview.ts';

const LETTERS_PER_STEP = 5000;

/** The lease on a queue's journal. Jobs that write the journal exclude each other, whichever cluster they send to. */
export function leaseOf({ topics, journals, scanContext }: MessageSet): Pick<Change, 'lease' | 'leaseOn'> {
  const names = topics.map(({ summary }) => summary.name).sort();
  const { evidence } = journals.get(topics[0]!)!;
  return { lease: `letters ${names.join(' ')}`, leaseOn: { connection: scanContext.connection, evidence } };
}

function queueOf(messageSet: MessageSet): Topic {
  if (messageSet.isQueue) return messageSet.topics[0]!;
  throw new WeirError(
    'INVALID_INPUT',
    "Only a queue's letters can be acknowledged or discarded, not a search's results.",
  );
}

/** Throws unless it exists now. */
export async function subscriptionExists(
  messageSet: MessageSet,
  name: string,
  signal: AbortSignal,
): Promise<UntypedPrecondition> {
  const queue = queueOf(messageSet);
  const noun = queue.vocabulary.subscription;
  const capability = required(queue, 'deadLetters');
  if (!capability.acknowledge) throw new WeirError('UNSUPPORTED', 'This broker cannot acknowledge single letters.');
  const { subscriptions } = await capability.retention(signal);
  if (!subscriptions.includes(name)) {
    throw new WeirError('NOT_FOUND', `${queue.summary.name} has no ${noun} "${name}".`, {
      hint: subscriptions.length > 0 ? `It has ${subscriptions.join(', ')}.` : 'It has none.',
    });
  }
  return {
    text: `The queue has the ${noun} ${name}.`,
    holds: async (checking) => (await capability.retention(checking)).subscriptions.includes(name),
  };
}

export async function acknowledge(
  messageSet: MessageSet,
  name: string,
  letters: Letter[],
  job: JobControl,
): Promise<void> {
  const capability = required(queueOf(messageSet), 'deadLetters');
  for (const chunk of inChunks(letters, LETTERS_PER_STEP)) {
    const addresses = (await messageSet.records(chunk)).map(({ details }, index) => {
      const { part, offset } = chunk[index]!;
      return { part, offset, details };
    });
    await job.checkConnections();
    job.signal.throwIfAborted();
    await capability.acknowledge?.(name, addresses, job.signal, job.permit);
  }
}

/**
 * `acknowledge` takes only letters whose replay is confirmed. `discard` takes any, so the operator must type the
 * queue's name.
 */
export async function planSettling(
  messageSet: MessageSet,
  kind: 'acknowledge' | 'discard',
  { choice, subscription }: { choice: LetterChoice; subscription?: string | undefined },
  signal: AbortSignal,
): Promise<Change> {
  const queue = queueOf(messageSet);
  const { name, shortName } = queue.summary;
  const preconditions = subscription === undefined ? [] : [await subscriptionExists(messageSet, subscription, signal)];
  await messageSet.checkCluster(signal);
  await messageSet.readJournal();
  const { letters: chosen } = await choose(messageSet, choice, signal);
  const discards = kind === 'discard';
  const letters = discards ? chosen : chosen.filter(isReplayed);
  const unsent = chosen.filter(isOutstanding).length;
  const warnings = [
    ...messageSet.omissions(),
    ...messageSet.newTopicWarnings(),
    unsent > 0 && `${letterCount(unsent)} never replayed will be ${discards ? 'discarded' : 'left as they are'}.`,
    subscription !== undefined &&
      `${subscription} will not get these letters again, and the broker may delete them once no ${queue.vocabulary.subscription} holds them.`,
  ];
  messageSet.retain();
  return {
    title: `${discards ? 'Discard' : 'Acknowledge'} ${letterCount(letters.length)} of ${shortName}`,
    connection: messageSet.scanContext.connection,
    topic: name,
    facts: [
      ['Queue', name],
      ['Letters', `${letters.length.toLocaleString('en')} of ${letterCount(chosen.length)} chosen`],
      ['On the broker', subscription === undefined ? 'nothing changes' : `acknowledged on ${subscription}`],
      ['In Weir', discards ? 'replays skip them from now on' : 'nothing changes'],
    ],
    detail: null,
    total: letters.length,
    warnings: warnings.filter((warning) => warning !== false),
    preconditions,
    topics: messageSet.instances,
    confirm: discards ? name : undefined,
    ...leaseOf(messageSet),
    async apply(job) {
      for (const chunk of inChunks(letters, LETTERS_PER_STEP)) {
        job.signal.throwIfAborted();
        if (subscription !== undefined) await acknowledge(messageSet, subscription, chunk, job);
        const entry = { fact: { state: 'discarded' as const, at: Date.now() }, letters: chunk.map(journalId) };
        if (discards) await messageSet.journals.get(queue)!.commit([entry]);
        await job.report(chunk.map((letter) => ({ ...itemOf(letter), outcome: 'done' })));
      }
      return { note: `${discards ? 'Discarded' : 'Acknowledged'} ${letterCount(letters.length)}.` };
    },
    dispose: () => messageSet.close(),
  };
}

export async function planProtection(
  connection: Connection,
  queue: Topic,
  subscription: string,
  signal: AbortSignal,
): Promise<Change> {
  const { name, shortName } = queue.summary;
  const capability = required(queue, 'deadLetters');
  const noun = queue.vocabulary.subscription;
  if (!capability.protect) throw new WeirError('UNSUPPORTED', `On this broker no ${noun} holds messages back.`);
  const { risk, subscriptions } = await capability.retention(signal);
  if (subscriptions.includes(subscription)) {
    throw new WeirError('ALREADY_EXISTS', `${name} has the ${noun} "${subscription}" already.`);
  }
  return {
    title: `Keep the letters of ${shortName}`,
    connection,
    topic: name,
    facts: [
      ['Queue', name],
      ['Now', risk ?? 'Its letters are kept already.'],
      [`New ${noun}`, `${subscription}, from the oldest letter`],
    ],
    detail: null,
    warnings: ['The queue then grows until its letters are acknowledged, and that backlog counts towards any quota.'],
    async apply(job) {
      await capability.protect?.(subscription, job.signal, job.permit);
      return { note: `The ${noun} ${subscription} now holds the letters of ${shortName}.` };
    },
  };
}
