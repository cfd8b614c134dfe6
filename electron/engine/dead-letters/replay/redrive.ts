import type { ItemResult } from '../../../../shared/model/change.ts';
import type { LetterChoice, ReplayOptions, ReplayPreview } from '../../../../shared/model/dead-letter.ts';
import { hasCode, toFailure } from '../../../../shared/model/errors.ts';
import { sleep } from '../../../async/flow.ts';
import { offered } from '../../../brokers/adapter.ts';
import type { Redrive } from '../../../brokers/dead-letters.ts';
import type { Change, ChangeResult, JobControl } from '../../writes/change.ts';
import { inChunks } from '../body-file.ts';
import { itemOf, journalId, positionIn } from '../letter.ts';
import type { Letter, Newer } from '../letter.ts';
import { LetterMap, setOfLetters } from '../letter-map.ts';
import { dropSpentEdits } from '../kept-edits.ts';
import type { MessageSet } from '../message-set.ts';
import { countIn } from '../noun.ts';
import { auditedFacts, auditedReplay } from './audited-input.ts';
import { findOvertaking, listOvertaking, overtakingWarnings } from './overtaking.ts';
import { reportSkipped } from './apply-replay.ts';
import { buildReplayPlan, reasonToSkip } from './replay-plan.ts';
import type { ReplayPlan } from './replay-plan.ts';
import { journalCounts, journalWarnings } from './journal-warnings.ts';
import { listSuperseded } from './preview.ts';
import { saveReplay } from './saved-replay.ts';
import { selectionFacts } from './selection-facts.ts';
import { resourcesOf } from './settle.ts';
import type { UndescribedChange } from './settle.ts';
import { withoutSuggestion } from './step-review.ts';
import { trialOrder } from './trial.ts';

const LETTERS_PER_STEP = 500;
const PACED_STEPS_PER_SECOND = 10;
/** Never aborts. A step that has begun must finish, so that its letters get their outcomes. */
const UNINTERRUPTED = new AbortController().signal;

/** The queue's own way of handing letters back, unless the replay sends them elsewhere or changes them. */
export function redriveFor(messageSet: MessageSet, options: ReplayOptions): Redrive | undefined {
  const { topic, targetConnection, edit, subject, steps, acknowledge } = options;
  const isPlain = [topic, targetConnection, edit, subject, acknowledge].every((option) => option === undefined);
  if (!messageSet.isQueue || !isPlain || steps.some(({ kind }) => kind !== 'filter')) return undefined;
  return offered(messageSet.topics[0]!, 'deadLetters')?.redrive;
}

async function findNewer(redrive: Redrive, letters: Letter[], signal: AbortSignal): Promise<LetterMap<Newer>> {
  const newer = new LetterMap<Newer>();
  for (const chunk of inChunks(letters, LETTERS_PER_STEP)) {
    const heads = await redrive.superseded(
      chunk.map(({ offset }) => offset),
      signal,
    );
    for (const letter of chunk) {
      const head = heads.get(letter.offset);
      if (head) newer.set(letter, { ...head, part: letter.part });
    }
  }
  return newer;
}

const NO_LONGER_DEAD = 'No longer dead';

async function step(
  { messageSet, routes }: ReplayPlan,
  redrive: Redrive,
  letters: Letter[],
  job: JobControl,
): Promise<number> {
  const offsets = letters.map(({ offset }) => offset);
  let handedBack: Set<string>;
  while (!job.holdsLease()) await job.confirmLease();
  try {
    handedBack = new Set(await redrive.apply(offsets, UNINTERRUPTED, job.permit));
  } catch (error) {
    const outcome = hasCode(error, 'CONNECTION_LOST') ? 'unknown' : 'failed';
    await job.report(letters.map((letter) => ({ ...itemOf(letter), outcome, error: toFailure(error) })));
    throw error;
  }
  const sent = letters.filter(({ offset }) => handedBack.has(offset));
  const fact = { ...routes.of(letters[0]!)!.destination, state: 'sent' as const, at: Date.now(), job: job.id };
  const resultOf = (letter: Letter): ItemResult =>
    handedBack.has(letter.offset)
      ? { ...itemOf(letter), outcome: 'sent', position: itemOf(letter).item }
      : { ...itemOf(letter), outcome: 'skipped', reason: NO_LONGER_DEAD };
  try {
    await messageSet.journals.get(messageSet.topics[0]!)!.commit(job, [{ fact, letters: sent.map(journalId) }]);
  } finally {
    // They are with their consumer whether or not the journal could record that.
    await job.report(letters.map(resultOf));
  }
  return sent.length;
}

async function applyPlan(plan: ReplayPlan, redrive: Redrive, job: JobControl): Promise<ChangeResult> {
  const { messageSet, skipped, options, earlier } = plan;
  await messageSet.readJournal();
  const planned = plan.targetBatches.flatMap(({ letters }) => letters);
  for (const letter of planned) {
    const reason = reasonToSkip(plan, letter);
    if (reason !== undefined) skipped.set(letter, reason);
  }
  await reportSkipped(plan, job);
  await job.report(
    (earlier?.missing ?? []).map(({ id }) => ({ item: positionIn(id), outcome: 'skipped', reason: NO_LONGER_DEAD })),
  );
  const due = planned.filter((letter) => !skipped.has(letter));
  const rate = options.rate ?? Infinity;
  let [sent, dueAt] = [earlier?.counts.sent ?? 0, 0];
  for (const letters of inChunks(due, Math.min(LETTERS_PER_STEP, Math.ceil(rate / PACED_STEPS_PER_SECOND)))) {
    await sleep(Math.max(0, dueAt - Date.now()), job.signal);
    await job.checkConnections();
    job.signal.throwIfAborted();
    dueAt = Date.now() + (letters.length * 1000) / rate;
    sent += await step(plan, redrive, letters, job);
  }
  return { note: `Handed ${countIn(messageSet, sent)} back to ${redrive.consumer}.` };
}

/** The same for a job's first run and for each later one. It retains the plan's set. */
export function redriveChange(plan: ReplayPlan, redrive: Redrive): UndescribedChange {
  const { messageSet, connection, targetBatches } = plan;
  messageSet.retain();
  return {
    connection,
    topic: targetBatches[0]?.target.name.topic ?? messageSet.topics[0]!.summary.name,
    topics: messageSet.instances,
    resources: resourcesOf(messageSet, undefined),
    unsupported: redrive.unsupported,
    saveInput: (folder) => saveReplay(plan, true, folder),
    apply: (job) => applyPlan(plan, redrive, job).finally(() => dropSpentEdits(messageSet)),
    dispose: () => messageSet.close(),
  };
}

export async function planRedrive(
  messageSet: MessageSet,
  redrive: Redrive,
  choice: LetterChoice,
  options: ReplayOptions,
  signal: AbortSignal,
): Promise<Change<ReplayPreview>> {
  await redrive.checkWritable(signal);
  // The broker's own heads say what is superseded, and the limit counts only what is left after that.
  const chosenAs = { ...options, superseded: 'unchecked' as const, limit: undefined };
  const plan = await buildReplayPlan(messageSet, messageSet.scanContext, { choice }, chosenAs, signal);
  const { chosen, skipped, targetBatches, filterErrors } = plan;
  const candidates = targetBatches.flatMap(({ letters }) => letters);
  const newer = await findNewer(redrive, options.superseded === 'unchecked' ? [] : candidates, signal);
  for (const letter of candidates) {
    if (letter.original === 'gone') skipped.set(letter, 'Its message is gone');
    else if (options.superseded === 'skip' && newer.has(letter)) skipped.set(letter, 'Superseded');
  }
  const able = candidates.filter((letter) => !skipped.has(letter));
  const due = options.tryOne ? (await trialOrder(plan, able, signal)).slice(0, 1) : able.slice(0, options.limit);
  const superseded = (options.superseded === 'skip' ? candidates : due).filter((letter) => newer.has(letter));
  const isDue = setOfLetters(due);
  for (const batch of targetBatches) batch.letters = batch.letters.filter((letter) => isDue.has(letter));
  const queue = messageSet.topics[0]!.summary.name;
  const counts = { chosen: chosen.length, toSend: due.length, superseded: superseded.length };
  const overtaking = await findOvertaking(plan, due, signal);
  const detail: ReplayPreview = {
    counts: { ...counts, ...journalCounts(plan, due), repeated: 0, unsendable: 0, heldBack: 0 },
    skipped: [...Map.groupBy(skipped.values(), String)].map(([reason, all]) => [reason, all.length]),
    targets: targetBatches.map(({ target }) => ({
      connection: target.name.connection,
      topic: target.name.topic,
      guess: null,
      count: due.length,
    })),
    headersRemoved: [],
    headersAdded: [],
    samples: [],
    superseded: await listSuperseded({ ...plan, supersession: { newer, complete: true } }, superseded, signal),
    overtaking: await listOvertaking(plan, overtaking, signal),
    edited: [],
  };
  const warnings = [
    ...plan.rewriter.warnings,
    ...overtakingWarnings(plan, overtaking),
    ...messageSet.omissions(),
    ...journalWarnings(plan),
    ...redrive.caveats,
    options.superseded === 'send' &&
      superseded.length > 0 &&
      `For ${countIn(messageSet, superseded.length)}, the key has another head by now. The old value may be delivered after the newer one.`,
    filterErrors > 0 &&
      `A filter failed on ${countIn(messageSet, filterErrors)}, which ${filterErrors === 1 ? 'is' : 'are'} left out.`,
  ];
  const facts: Change['facts'] = [
    ['From', queue],
    ...selectionFacts(messageSet.from, choice, options.steps),
    ['To', `${redrive.consumer} alone. No new message is written`],
    ['To send', `${due.length.toLocaleString('en')} of ${countIn(messageSet, chosen.length)} chosen`],
    ...detail.skipped.map(([reason, count]): [string, string] => [reason, `${countIn(messageSet, count)}, skipped`]),
    ['The letters are', 'made ready again, with their attempts counted from zero'],
  ];
  return {
    title: `Redrive ${countIn(messageSet, due.length)} to ${redrive.consumer}`,
    facts,
    auditFacts: auditedFacts(facts, messageSet.from, choice, options.steps),
    detail,
    auditInput: auditedReplay(messageSet.from, choice, options, due, []),
    total: due.length + skipped.size,
    warnings: warnings.filter((warning) => warning !== false),
    auditWarning: withoutSuggestion,
    ...redriveChange(plan, redrive),
  };
}
