import { z } from 'zod';
import type { ItemResult } from '../../../../shared/model/change.ts';
import type { LetterChoice } from '../../../../shared/model/dead-letter.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import type { Topic } from '../../../brokers/adapter.ts';
import type { Change, ChangeResource, Precondition } from '../../writes/change.ts';
import { required } from '../../connections/capabilities.ts';
import type { ScanCallContext } from '../../scan/context.ts';
import type { StoppedJob } from '../../writes/planner.ts';
import { choose } from '../choose.ts';
import { isOutstanding, isReplayed, itemOf, journalId, positionIn, rehearsalsOf } from '../letter.ts';
import type { Letter } from '../letter.ts';
import { dropSpentEdits } from '../kept-edits.ts';
import type { MessageSet } from '../message-set.ts';
import { countIn } from '../noun.ts';
import { checkPrefix } from '../protect.ts';
import { acknowledge, acknowledgeWarnings, describeIgnored, inSteps } from './acknowledge.ts';
import type { IgnoredLetters } from './acknowledge.ts';
import { auditedChoice, auditedFacts } from './audited-input.ts';
import { selectionFacts } from './selection-facts.ts';
import { savedSelectionSchema, saveSelection, withSelection } from './saved-selection.ts';

/** What a change does, without the words that a plan shows. */
export type UndescribedChange = Omit<Change, 'title' | 'facts' | 'detail'>;

const settlingSchema = z.object({ kind: z.enum(['acknowledge', 'discard']), subscription: z.string().optional() });
type Settling = z.infer<typeof settlingSchema>;

/** Jobs that write a topic's journal exclude each other, whichever cluster they send to and whatever else they read. */
export function resourcesOf(messageSet: MessageSet, subscription: string | undefined): ChangeResource[] {
  const { instances, journals, scanContext } = messageSet;
  const { connection } = scanContext;
  return [...journals.values()].flatMap(({ topic, evidence }): ChangeResource[] => {
    const { instance } = instances.find(({ name }) => name === topic)!;
    const held = { lease: 'exclusive' as const, connection, evidence };
    const journal: ChangeResource = { kind: 'journal', name: topic, instance, ...held };
    if (subscription === undefined) return [journal];
    return [journal, { kind: 'group', name: subscription, topic, instance: null, ...held }];
  });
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
): Promise<Precondition> {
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
  checkPrefix(queue, name, (await capability.requiredPrefix?.(signal)) ?? '');
  return {
    resource: { kind: 'group', name, topic: queue.summary.name, instance: null },
    fact: 'exists',
    expected: true,
    text: `The queue has the ${noun} ${name}.`,
    observe: async (checking) => (await capability.retention(checking)).subscriptions.includes(name),
  };
}

/**
 * The same for a job's first run and for each later one. It retains the set. `gone` are the positions of letters that
 * the queue no longer holds, as it may not once they are acknowledged. Each run goes through the whole list, since
 * acknowledging or discarding a letter twice does no harm.
 */
async function settlingChange(
  messageSet: MessageSet,
  { kind, subscription }: Settling,
  { letters, gone }: { letters: Letter[]; gone: string[] },
  signal: AbortSignal,
): Promise<UndescribedChange> {
  const queue = queueOf(messageSet);
  const { name } = queue.summary;
  const preconditions = subscription === undefined ? [] : [await subscriptionExists(messageSet, subscription, signal)];
  messageSet.retain();
  return {
    connection: messageSet.scanContext.connection,
    topic: name,
    topics: messageSet.instances,
    resources: resourcesOf(messageSet, subscription),
    preconditions,
    saveInput: async (folder) => ({
      kind,
      subscription,
      selection: await saveSelection(messageSet, [letters], folder),
    }),
    async apply(job) {
      await job.report(gone.map((item) => ({ item, topic: name, outcome: 'done' })));
      const ignored: IgnoredLetters = new Map();
      const resultOf = (letter: Letter): ItemResult =>
        kind === 'acknowledge' && ignored.has(letter)
          ? { ...itemOf(letter), outcome: 'failed', error: { code: 'UNSUPPORTED', message: ignored.get(letter)! } }
          : { ...itemOf(letter), outcome: 'done' };
      for (const chunk of inSteps(messageSet, letters)) {
        job.signal.throwIfAborted();
        // The journal comes first. A letter that is acknowledged and still outstanding would be replayed after a kill.
        const entry = { fact: { state: 'discarded' as const, at: Date.now() }, letters: chunk.map(journalId) };
        if (kind === 'discard') await messageSet.journals.get(queue)!.commit(job, [entry]);
        if (subscription !== undefined)
          for (const left of await acknowledge(messageSet, subscription, chunk, job)) ignored.set(...left);
        await job.report(chunk.map(resultOf));
      }
      await dropSpentEdits(messageSet);
      const count = letters.length + gone.length;
      const done =
        kind === 'discard'
          ? `Discarded ${countIn(messageSet, count)}.`
          : `Acknowledged ${countIn(messageSet, count - ignored.size)}.`;
      return { note: [done, ...describeIgnored(messageSet, ignored)].join(' ') };
    },
    dispose: () => messageSet.close(),
  };
}

/**
 * `acknowledge` takes only letters that have arrived in their source. `discard` takes any, so the operator must type the
 * queue's name.
 */
export async function planSettling(
  messageSet: MessageSet,
  kind: Settling['kind'],
  { choice, subscription }: { choice: LetterChoice; subscription?: string | undefined },
  signal: AbortSignal,
): Promise<Change> {
  const queue = queueOf(messageSet);
  const { name, shortName } = queue.summary;
  await messageSet.checkCluster(signal);
  await messageSet.readJournal();
  const { letters: chosen } = await choose(messageSet, choice, signal);
  const discards = kind === 'discard';
  const letters = discards ? chosen : chosen.filter(isReplayed);
  const unsent = chosen.filter(isOutstanding);
  const rehearsed = unsent.filter((letter) => letter.journalState && rehearsalsOf(letter).length > 0);
  const guessed = discards ? [] : letters.filter(({ sourceGuess }) => sourceGuess);
  const warnings = [
    ...messageSet.omissions(),
    ...messageSet.newTopicWarnings(),
    unsent.length > 0 &&
      `${countIn(messageSet, unsent.length)} never replayed will be ${discards ? 'discarded' : unsent.length === 1 ? 'left as it is' : 'left as they are'}.`,
    rehearsed.length > 0 &&
      `Of those, ${rehearsed.length.toLocaleString('en')} went to ${[...new Set(rehearsed.flatMap(rehearsalsOf))].join(', ')}, which is not known to be their source.`,
    guessed.length > 0 &&
      `The source of ${countIn(messageSet, guessed.length)} is only guessed. If the guess is wrong, ${guessed.length === 1 ? 'it has' : 'they have'} not been replayed.`,
    ...(subscription === undefined ? [] : await acknowledgeWarnings(messageSet, letters, signal)),
    subscription !== undefined &&
      `${subscription} will not get these letters again, and the broker may delete them once no ${queue.vocabulary.subscription} holds them.`,
  ];
  const facts: Change['facts'] = [
    ['Queue', name],
    ...selectionFacts(messageSet.from, choice, []),
    ['Letters', `${letters.length.toLocaleString('en')} of ${countIn(messageSet, chosen.length)} chosen`],
    ['On the broker', subscription === undefined ? 'nothing changes' : `acknowledged on ${subscription}`],
    ['In Weir', discards ? 'replays skip them from now on' : 'nothing changes'],
  ];
  return {
    title: `${discards ? 'Discard' : 'Acknowledge'} ${countIn(messageSet, letters.length)} of ${shortName}`,
    facts,
    auditFacts: auditedFacts(facts, messageSet.from, choice, []),
    detail: null,
    auditInput: { queue: name, choice: auditedChoice(choice), subscription },
    total: letters.length,
    warnings: warnings.filter((warning) => warning !== false),
    confirm: discards ? name : undefined,
    ...(await settlingChange(messageSet, { kind, subscription }, { letters, gone: [] }, signal)),
  };
}

export function resumeSettling({ job, input, folder }: StoppedJob, context: ScanCallContext): Promise<Change> {
  const { selection, ...settling } = settlingSchema.extend({ selection: savedSelectionSchema }).parse(input);
  return withSelection(selection, folder, context, async (messageSet, [list]) => {
    const rest = { letters: list!.letters, gone: list!.missing.map(({ id }) => positionIn(id)) };
    const change = await settlingChange(messageSet, settling, rest, context.signal);
    return { ...change, title: job.title, facts: [], detail: null, earlierCounts: {} };
  });
}
