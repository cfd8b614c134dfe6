import type { LetterChoice, ReplayOptions } from '../../../../shared/model/dead-letter.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import type { Failure } from '../../../../shared/model/errors.ts';
import type { Outgoing } from '../../../brokers/publish.ts';
import { required } from '../../connections/capabilities.ts';
import type { Connection } from '../../connections/connection.ts';
import { choose } from '../choose.ts';
import { editsForReplay } from '../kept-edits.ts';
import { isOutstanding, isReplayed, journalId, sendIdOf } from '../letter.ts';
import type { Intent } from '../journal-state.ts';
import type { Letter, SchemaRef } from '../letter.ts';
import { setOfLetters } from '../letter-map.ts';
import { grouped, kept } from '../lists.ts';
import type { MessageSet } from '../message-set.ts';
import { nounOf } from '../noun.ts';
import { trace, traceForReplay } from '../trace.ts';
import type { Supersession } from '../trace.ts';
import { SchemaMatcher } from '../../produce/schema-matcher.ts';
import type { ScanContext } from '../../scan/context.ts';
import type { PendingSend } from './ordered-sender.ts';
import { inOriginalOrder, repeatsIn } from './order.ts';
import { NOT_VISIBLE, RANGE_GONE } from './recover.ts';
import { checkSteps, Rewriter } from './rewrite.ts';
import { findOwnCopies } from './own-copies.ts';
import { LetterRoutes } from './routes.ts';
import type { MissingLetter } from './saved-selection.ts';
import type { ReplayTarget } from './target.ts';

/**
 * The most messages of a source that are read only to warn of superseded letters. To skip such letters, all are read.
 */
export const NEWER_MESSAGES_READ = 2_000_000;

export const SEND_KEY_BYTES = 12;
/** Stands in for a send's key while a plan checks sizes. */
const SAMPLE_SEND_KEY = Buffer.alloc(SEND_KEY_BYTES).toString('base64url');

export const REPLAYED_BEFORE = 'Replayed before';
export const DISCARDED = 'Discarded';

/** The letters for one target, in the order of sending. */
export interface TargetBatch {
  target: ReplayTarget;
  letters: Letter[];
  /** The target's own version for each schema of the letters. */
  versions: Map<SchemaRef | null, string | undefined>;
  targetHasSchemas: boolean;
}

/** All that a replay has decided, which its plan shows and its job carries out. */
export interface ReplayPlan {
  messageSet: MessageSet;
  /** The one that it sends through. */
  connection: Connection;
  options: ReplayOptions;
  chosen: Letter[];
  /** With the reason for each. */
  skipped: Map<Letter, string>;
  /** Those of `skipped` that the target has already, and is now named as the final home of. */
  madeFinal: Letter[];
  routes: LetterRoutes;
  targetBatches: TargetBatch[];
  rewriter: Rewriter;
  supersession: Supersession | null;
  filterErrors: number;
  /** For a resumed job: what its earlier runs did, and the letters that are left to do but gone. */
  earlier?: { counts: { sent: number; skipped: number }; missing: MissingLetter[] };
}

type Consulted = Pick<ReplayPlan, 'routes' | 'options'>;

/** Whether this replay's target has a copy, or the letter is settled and this replay would only settle it again. */
export function wasSent({ routes }: Consulted, letter: Letter): boolean {
  if (!letter.journalState && !letter.cameBack) return false;
  return routes.historyOf(letter).arrivals.length > 0 || (routes.of(letter)?.settles !== false && isReplayed(letter));
}

/** Whether one of these jobs stored or found the copy that this replay would send. */
export function wasSentBy(jobs: readonly string[], { routes }: Consulted, letter: Letter): boolean {
  return routes.historyOf(letter).arrivals.some((delivery) => delivery.jobs.some((job) => jobs.includes(job)));
}

/** Why the journal rules out sending a letter, if it does. It is checked again when the job starts. */
export function reasonToSkip(plan: Consulted, letter: Letter): string | undefined {
  const { again, discarded, unknown, after } = plan.options;
  if (!letter.journalState && !letter.cameBack) return undefined;
  const isSent = wasSent(plan, letter);
  if (isSent && !again) return REPLAYED_BEFORE;
  if (letter.journalState?.isDiscarded && !discarded) return DISCARDED;
  if (isSent && wasSentBy(after, plan, letter)) return 'Sent by the job before';
  const isUnknown = plan.routes.historyOf(letter).unknown !== undefined;
  return unknown === 'skip' && isUnknown ? 'May have been sent before' : undefined;
}

/** Why sending the letter now could store it twice against the operator's wish. */
export function resendRisk({ routes, options }: Consulted, letter: Letter): Failure | undefined {
  if (!letter.journalState) return undefined;
  const { intents, unknown } = routes.historyOf(letter);
  const isRepeatable = ({ isAbsent, repeatBy = 0 }: Intent): boolean => isAbsent === true || Date.now() < repeatBy;
  if (!intents.every(isRepeatable)) return NOT_VISIBLE;
  if (!unknown) return undefined;
  // What the operator chose before a job began does not cover that job's own lost receipts.
  const isDecided = options.unknown !== 'ask' || options.again;
  const isOwn = unknown.job !== undefined && options.after.includes(unknown.job);
  return isDecided && !isOwn ? undefined : (unknown.error ?? RANGE_GONE);
}

/** Throws if the letter cannot be sent as planned. */
export function compose(
  { rewriter, options }: ReplayPlan,
  { target, versions }: TargetBatch,
  { letter, record }: PendingSend,
  sendId = sendIdOf(SAMPLE_SEND_KEY, journalId(letter)),
): Outgoing {
  if (letter.isPointer && letter.original !== 'found') {
    throw new WeirError('MESSAGE_NOT_FOUND', 'It only points to its original, which is gone.');
  }
  if (record.unreadable !== undefined) throw new WeirError('CORRUPT_DATA', `It cannot be read. ${record.unreadable}`);
  const { value, headers } = rewriter.copyOf(letter, record);
  const isOwnSource = target.name.topic === letter.source && !target.isOtherCluster;
  return {
    key: record.key,
    value,
    headers,
    eventAt: record.eventAt,
    orderingKey: record.orderingKey,
    binaryKey: record.details.keyType === 'binary',
    schemaVersion: versions.get(letter.schema),
    subject: options.subject ?? record.subject,
    rank: record.rank,
    details: record.details,
    sendId,
    formerPart: isOwnSource ? (letter.originPart ?? undefined) : undefined,
  };
}

async function toTargetBatch(
  plan: ReplayPlan,
  target: ReplayTarget,
  letters: Letter[],
  signal: AbortSignal,
): Promise<TargetBatch> {
  required(target.topic, 'publish');
  if (plan.options.subject !== undefined) required(target.topic, 'subjects');
  const matcher = new SchemaMatcher(target.topic);
  const versions: TargetBatch['versions'] = new Map();
  for (const [schema, ofSchema] of grouped(letters, (letter) => letter.schema)) {
    if (!schema) continue;
    const assumed = ofSchema.filter(({ schemaAssumed }) => schemaAssumed).length;
    const candidates = assumed === 0 ? [] : await matcher.versionsOf(schema.topic, signal);
    if (candidates.length > 1 && plan.options.assumeSchema === undefined) {
      const cause = `The originals of ${assumed.toLocaleString('en')} of the ${nounOf(plan.messageSet)}s are gone or may not be read, and only they knew their schema version.`;
      const choices = candidates.map(({ version }) => version);
      throw new WeirError('SCHEMA_MISMATCH', cause, { remedy: { kind: 'assumeSchema', versions: choices } });
    }
    versions.set(schema, await matcher.match(schema.topic, schema.version, signal));
  }
  return { target, letters, versions, targetHasSchemas: (await matcher.versionsOf(target.topic, signal)).length > 0 };
}

/** Also sets the plan's rewriter to these targets. */
export async function toTargetBatches(plan: ReplayPlan, due: Letter[], signal: AbortSignal): Promise<TargetBatch[]> {
  const batches: TargetBatch[] = [];
  for (const [target, letters] of plan.routes.byTarget(due))
    batches.push(await toTargetBatch(plan, target, letters, signal));
  plan.rewriter.setTargets(batches.map(({ target }) => target.topic));
  return batches;
}

/** What a plan starts from: a choice, or the letters that a stopped job chose and, in their order, has yet to send. */
export type PlanSelection = { choice: LetterChoice } | { chosen: Letter[]; rest: Letter[]; edits: Map<Letter, string> };

/**
 * Decides what goes where, and in which order. It only reads. `targets` reaches the targets' connection. `narrow` has
 * the last word on which letters go, in place of the limit.
 */
export async function buildReplayPlan(
  messageSet: MessageSet,
  targets: ScanContext,
  selection: PlanSelection,
  options: ReplayOptions,
  signal: AbortSignal,
  narrow?: (plan: ReplayPlan, due: Letter[], signal: AbortSignal) => Promise<Letter[]>,
): Promise<ReplayPlan> {
  const { steps, superseded, assumeSchema, limit } = options;
  await checkSteps(steps);
  await messageSet.readJournal();
  const choice = 'choice' in selection ? selection.choice : undefined;
  const { letters: chosen, filterErrors } =
    'rest' in selection
      ? { letters: selection.chosen, filterErrors: 0 }
      : await choose(messageSet, selection.choice, signal);
  const edits = 'rest' in selection ? selection.edits : await editsForReplay(messageSet, chosen, options);
  const rewriter = new Rewriter(messageSet, steps, edits);
  const skipped = new Map<Letter, string>();
  const plan: ReplayPlan = {
    messageSet,
    connection: targets.connection,
    options,
    chosen,
    skipped,
    madeFinal: [],
    routes: await LetterRoutes.open(messageSet, targets, chosen, options, signal),
    targetBatches: [],
    rewriter,
    supersession: null,
    filterErrors,
  };
  const without = (letters: Letter[], reasonFor: (letter: Letter) => string | undefined): Letter[] =>
    kept(letters, (letter) => {
      const reason = reasonFor(letter);
      if (reason !== undefined) skipped.set(letter, reason);
      return reason === undefined;
    });

  // A copy that the operator names by its position is meant.
  const copies = choice && !choice.positions ? await findOwnCopies(messageSet, chosen, signal) : undefined;
  let due = without(
    'rest' in selection ? selection.rest : chosen,
    (letter) => copies?.get(letter) ?? reasonToSkip(plan, letter),
  );
  if (options.final) {
    const isRehearsed = (letter: Letter): boolean => wasSent(plan, letter) && isOutstanding(letter);
    const toSend = setOfLetters(due);
    plan.madeFinal = chosen.filter((letter) => isRehearsed(letter) && !toSend.has(letter));
  }
  const budget = { send: NEWER_MESSAGES_READ, skip: Infinity, unchecked: 0 }[superseded];
  const supersession = await traceForReplay(messageSet, due, signal, budget);
  if (superseded !== 'unchecked') plan.supersession = supersession;
  for (const letter of assumeSchema === undefined ? [] : due) {
    if (letter.schemaAssumed) letter.schema = messageSet.schemaOf(letter.schema!.topic, assumeSchema!);
  }
  // The letters of a resumed job have passed its filters.
  const leftOut = choice && (await rewriter.review(due, signal));
  if (leftOut?.size) due = without(due, (letter) => leftOut.get(letter));
  if (superseded === 'skip') due = without(due, (one) => (supersession.newer.has(one) ? 'Superseded' : undefined));
  if (choice) due = await inOriginalOrder(messageSet, due, signal);
  if (options.once) {
    const counts = (letter: Letter): boolean =>
      options.again ? wasSentBy(options.after, plan, letter) : wasSent(plan, letter);
    const sent = messageSet.letters.filter(counts);
    await trace(messageSet, sent, signal);
    const repeats = repeatsIn(due, sent);
    due = without(due, (one) => (repeats.has(one) ? `Repeats another ${nounOf(messageSet)}` : undefined));
  }
  due = narrow ? await narrow(plan, due, signal) : due.slice(0, limit);
  plan.targetBatches = await toTargetBatches(plan, due, signal);
  return plan;
}
