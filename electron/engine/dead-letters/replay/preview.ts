import { copiesExpected, REPLAY_HEADER } from '../../../../shared/model/dead-letter.ts';
import type { LetterChoice, ReplayPreview, SupersededLetter } from '../../../../shared/model/dead-letter.ts';
import { fromFailure } from '../../../../shared/model/errors.ts';
import { NO_TIME } from '../../../../shared/model/message.ts';
import { withGuess } from '../../../../shared/model/queue-fields.ts';
import { offered } from '../../../brokers/adapter.ts';
import type { RawRecord } from '../../../brokers/block.ts';
import { Log } from '../../../log/log.ts';
import { withContent } from '../../scan/filter/packed.ts';
import type { Change } from '../../writes/change.ts';
import { required } from '../../connections/capabilities.ts';
import { examineAll } from '../examine.ts';
import { isReplayed, positionOf } from '../letter.ts';
import { shownKeys } from '../shown-keys.ts';
import type { Letter } from '../letter.ts';
import { setOfLetters } from '../letter-map.ts';
import { joined } from '../lists.ts';
import { countIn, nounOf } from '../noun.ts';
import { acknowledgeWarnings } from './acknowledge.ts';
import { auditedFacts, auditedReplay } from './audited-input.ts';
import { NEWER_MESSAGES_READ } from './replay-plan.ts';
import type { ReplayPlan, TargetBatch } from './replay-plan.ts';
import { journalCounts } from './journal-warnings.ts';
import { repeatsIn } from './order.ts';
import { findOvertaking, listOvertaking, overtakingWarnings } from './overtaking.ts';
import { awaitsChoice, dryRun, firstFailure, heldBackBy, unsendableWarnings } from './unsendable.ts';
import { listPositions, selectionFacts } from './selection-facts.ts';
import { envelopeFacts, guessOf, sourceWarnings } from './sources.ts';

const log = new Log('dead-letters');

const SAMPLES = 3;
const EDITS_SAMPLED = 10;
const SUPERSEDED_LISTED = 100;

async function samplesOf(plan: ReplayPlan, letters: Letter[], signal: AbortSignal): Promise<ReplayPreview['samples']> {
  const { messageSet, rewriter } = plan;
  const records = await rewriter.records(letters, signal);
  const rewrite = (letter: Letter): RawRecord => {
    const record = records[letters.indexOf(letter)]!;
    return withContent(record, rewriter.copyOf(letter, record));
  };
  // A change can lie anywhere in a value, so one that is changed is shown whole.
  const isSmall = letters.every((letter) => letter.size <= 64 * 1024 || rewriter.edits.has(letter));
  const selection = { criteria: {}, shape: isSmall ? ('whole' as const) : ('row' as const) };
  const before = await examineAll(messageSet, letters, selection, signal);
  const after = await examineAll(messageSet, letters, { ...selection, rewrite }, signal);
  const uncut = { valueSize: null, truncated: false };
  return before.matches.map(({ message }, index) => ({
    before: { ...uncut, ...message },
    after: { ...uncut, ...after.matches[index]!.message },
  }));
}

async function targetWarnings(
  { messageSet }: ReplayPlan,
  targetBatch: TargetBatch,
  signal: AbortSignal,
): Promise<string[]> {
  const { target, letters, targetHasSchemas } = targetBatch;
  const { topic } = target.name;
  const sampling = offered(target.topic, 'stats')?.sample(signal);
  const names = (
    await sampling?.catch(log.drop("Could not name the target's other subscriptions", { topic }))
  )?.subscriptions.map(({ name }) => name);
  const failedIn = new Set(letters.map(({ consumer }) => consumer));
  const others = names?.filter((name) => failedIn.size > 1 || !failedIn.has(name)) ?? [];
  const among = others.length > 0 ? `, among them ${others.slice(0, 10).join(', ')}` : '';
  const bare = targetHasSchemas ? letters.filter(({ schema }) => !schema).length : 0;
  const isUnreadable = await target.isUnreadable(signal).catch(log.drop('Could not try reading the target', { topic }));
  const isOwnQueue = messageSet.isQueue && letters[0]!.storedIn.summary.name === topic;
  return [
    `A replay is a new publish: every other ${target.topic.vocabulary.subscription} of ${topic} gets these messages too${among}.`,
    ...required(target.topic, 'publish').caveats,
    ...(bare > 0 ? [`${topic} has a schema, and ${countIn(messageSet, bare)} will be sent without one.`] : []),
    ...(isUnreadable
      ? [
          `You may not read ${topic}. If a receipt is lost, Weir cannot look for the copy there, and asks you whether to send it again.`,
        ]
      : []),
    ...(isOwnQueue ? ['The target has the name of the queue itself.'] : []),
  ];
}

/** The letters that will have reached their source or their final home, in the queue's order. */
function toBeSettled({ chosen, routes, madeFinal }: ReplayPlan, sendable: Letter[]): Letter[] {
  const settling = setOfLetters(
    sendable.filter((letter) => routes.of(letter)!.settles),
    madeFinal,
  );
  return chosen.filter((letter) => settling.has(letter) || isReplayed(letter));
}

export async function listSuperseded(
  { messageSet, supersession }: ReplayPlan,
  letters: Letter[],
  signal: AbortSignal,
): Promise<SupersededLetter[]> {
  const listed = letters.slice(0, SUPERSEDED_LISTED);
  const keyOf = await shownKeys(messageSet, listed, signal);
  return listed.map((letter) => {
    const newer = supersession!.newer.get(letter)!;
    return {
      position: positionOf(letter),
      key: keyOf(letter),
      newer: {
        topic: letter.source!,
        position: positionOf(newer),
        publishedAt: newer.time === NO_TIME ? null : (new Date(newer.time).toJSON() ?? ''),
      },
    };
  });
}

function warningsOf(plan: ReplayPlan, { counts }: ReplayPreview, due: Letter[]): string[] {
  const { messageSet, options, supersession, filterErrors } = plan;
  const assumed = due.filter(({ schemaAssumed }) => schemaAssumed);
  const limit = NEWER_MESSAGES_READ.toLocaleString('en');
  const warnings = [
    options.superseded === 'send' &&
      counts.superseded > 0 &&
      `For ${countIn(messageSet, counts.superseded)}, the key has had a newer message since. A replay makes the old value the newest again.`,
    due.length > 0 &&
      supersession?.complete === false &&
      `Not every newer message was seen: a source is gone, could not be read in full, or has had over ${limit} since.`,
    counts.repeated > 0 &&
      `Some messages were dead-lettered more than once, so ${countIn(messageSet, counts.repeated)} will repeat another, unless you send each original once.`,
    counts.unconfirmed > 0 &&
      `An earlier replay left ${countIn(messageSet, counts.unconfirmed)} unconfirmed. Weir looks in the target first, and sends only what is not there.`,
    counts.unknown > 0 &&
      (options.unknown === 'ask' && !options.again
        ? `${countIn(messageSet, counts.unknown)} may have been sent before, and the target cannot tell. Until you choose to send or skip ${counts.unknown === 1 ? 'it, its key is' : 'them, their keys are'} held back.`
        : `${countIn(messageSet, counts.unknown)} may have been sent before, and will be sent again.`),
    assumed[0] &&
      `For ${countIn(messageSet, assumed.length)} without an original, schema version ${assumed[0].schema?.version} is assumed.`,
    filterErrors > 0 &&
      `A filter failed on ${countIn(messageSet, filterErrors)}, as it does where a field is missing or a value is not decoded. ${filterErrors === 1 ? 'It is' : 'They are'} left out.`,
  ];
  return warnings.filter((warning) => typeof warning === 'string');
}

/** `copies` says how many each target will get. */
function factsOf(
  { messageSet, options }: ReplayPlan,
  choice: LetterChoice,
  preview: ReplayPreview,
  copies: number[],
): Change['facts'] {
  const { counts, skipped, targets, headersRemoved, headersAdded, edited } = preview;
  const elsewhere = (name: string): string =>
    name === messageSet.scanContext.connection.profile.name ? '' : ` on ${name}`;
  const afterwards = options.acknowledge
    ? `acknowledged on ${options.acknowledge} once they have reached their ${options.final ? 'final home' : 'source'}`
    : 'left in place';
  const facts: (Change['facts'][number] | false)[] = [
    ['From', messageSet.topics.map(({ summary }) => summary.name).join(', ')],
    ...targets.map(({ connection, topic, guess }, index): [string, string] => [
      'To',
      withGuess(topic + elsewhere(connection), guess) +
        (targets.length > 1 ? ` (${countIn(messageSet, copies[index]!)})` : ''),
    ]),
    options.subject !== undefined && ['Subject', options.subject],
    ...envelopeFacts(messageSet),
    ...selectionFacts(messageSet.from, choice, options.steps),
    edited.length > 0 && ['Edited by hand', listPositions(edited)],
    ['To send', `${copiesExpected(counts).toLocaleString('en')} of ${countIn(messageSet, counts.chosen)} chosen`],
    counts.unsendable > 0 && ['Will fail', countIn(messageSet, counts.unsendable)],
    counts.heldBack > 0 && ['Held back', countIn(messageSet, counts.heldBack)],
    ...skipped.map(([reason, count]): [string, string] => [reason, `${countIn(messageSet, count)}, skipped`]),
    ['Headers removed', headersRemoved.join(', ') || 'none'],
    ['Headers added', headersAdded.join(', ') || 'none'],
    counts.madeFinal > 0 && ['Settled without sending', countIn(messageSet, counts.madeFinal)],
    options.rate !== undefined && ['Rate', `at most ${options.rate.toLocaleString('en')} a second`],
    [`The ${nounOf(messageSet)}s are`, afterwards],
  ];
  return facts.filter((fact) => fact !== false);
}

export async function previewOf(
  plan: ReplayPlan,
  choice: LetterChoice,
  signal: AbortSignal,
): Promise<Pick<Change<ReplayPreview>, 'facts' | 'auditFacts' | 'effects' | 'warnings' | 'detail' | 'auditInput'>> {
  const { messageSet, targetBatches, options, rewriter, skipped, supersession } = plan;
  const due = joined(targetBatches.map(({ letters }) => letters));
  const failures = await dryRun(plan, signal);
  const failure = firstFailure(failures);
  const ofJournal = journalCounts(plan, due);
  const stopped = new Set([
    ...failures.keys(),
    ...(ofJournal.unknown > 0 ? due.filter((letter) => awaitsChoice(plan, letter)) : []),
  ]);
  const staying = stopped.union(heldBackBy(plan, stopped));
  const changesValues = options.edit !== undefined || options.steps.some((step) => 'path' in step);
  if (failure && changesValues && failures.size === due.length) throw fromFailure(failure);
  const superseded = (options.superseded === 'skip' ? [...skipped.keys()] : due).filter((letter) =>
    supersession?.newer.has(letter),
  );
  const lastStepOn = new Map(
    options.steps.flatMap((step) => ('name' in step ? [[step.name, step.kind] as const] : [])),
  );
  const edited = rewriter.edits.size === 0 ? [] : due.filter((letter) => rewriter.edits.has(letter));
  const isSendable = (letter: Letter): boolean => !staying.has(letter);
  const sampled = new Set([...edited.filter(isSendable), ...due.values().filter(isSendable).take(SAMPLES)]);
  const [samples, ofTargets, overtaking] = await Promise.all([
    samplesOf(plan, [...sampled].slice(0, Math.max(SAMPLES, Math.min(edited.length, EDITS_SAMPLED))), signal),
    Promise.all(targetBatches.map((targetBatch) => targetWarnings(plan, targetBatch, signal))),
    findOvertaking(plan, due, signal),
  ]);
  const isMarked = !targetBatches.some(({ target }) => required(target.topic, 'publish').unmarked);
  const idHeaders = targetBatches.flatMap(({ target }) => {
    const { deduplicates } = required(target.topic, 'publish');
    return typeof deduplicates === 'object' ? [deduplicates.header] : [];
  });
  const detail: ReplayPreview = {
    counts: {
      chosen: plan.chosen.length,
      toSend: due.length,
      superseded: superseded.length,
      repeated: repeatsIn(due).size,
      ...ofJournal,
      unsendable: failures.size,
      heldBack: staying.size - failures.size,
    },
    skipped: [...Map.groupBy(skipped.values(), (reason) => reason)].map(([reason, all]) => [reason, all.length]),
    targets: targetBatches.map(({ target: { name }, letters }) => {
      const guess = guessOf(letters, options.topic);
      return { connection: name.connection, topic: name.topic, count: letters.length, guess };
    }),
    headersRemoved: [...messageSet.headerNames]
      .filter((name) => rewriter.removes(name) || lastStepOn.get(name) === 'removeHeader')
      .sort(),
    headersAdded: [
      ...new Set([
        ...lastStepOn.keys().filter((name) => lastStepOn.get(name) !== 'removeHeader'),
        ...(isMarked ? [REPLAY_HEADER] : []),
        ...idHeaders,
      ]),
    ],
    samples,
    superseded: await listSuperseded(plan, superseded, signal),
    overtaking: await listOvertaking(plan, overtaking, signal),
    edited: edited.map(positionOf),
  };
  const warnings = [
    ...sourceWarnings(messageSet, due, options),
    ...rewriter.warnings,
    ...unsendableWarnings(plan, failures),
    ...overtakingWarnings(plan, overtaking),
    ...(options.acknowledge === undefined
      ? []
      : await acknowledgeWarnings(messageSet, toBeSettled(plan, due.filter(isSendable)), signal)),
    ...messageSet.omissions(),
    ...ofTargets.flat(),
    ...warningsOf(plan, detail, due),
  ];
  const auditInput = auditedReplay(messageSet.from, choice, options, due, detail.edited);
  const copies = targetBatches.map(({ letters }) => (staying.size === 0 ? letters : letters.filter(isSendable)).length);
  const effects = targetBatches.map(({ target: { name, identity } }, index) => {
    const resource = { kind: 'topic' as const, name: name.topic, instance: identity.instance };
    return { resource, fact: 'copies added', before: 0, after: copies[index]!, unit: 'message' };
  });
  const facts = factsOf(plan, choice, detail, copies);
  const auditFacts = auditedFacts(facts, messageSet.from, choice, options.steps);
  return { facts, auditFacts, effects, warnings, detail, auditInput };
}
