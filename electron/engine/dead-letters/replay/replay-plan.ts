import type { LetterChoice, ReplayOptions } from '../../../../shared/model/dead-letter.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import type { Failure } from '../../../../shared/model/errors.ts';
import type { RawRecord } from '../../../brokers/block.ts';
import type { Outgoing } from '../../../brokers/publish.ts';
import { required } from '../../connections/capabilities.ts';
import { choose } from '../choose.ts';
import { examineAll } from '../examine.ts';
import { isOutstanding, isReplayed } from '../letter.ts';
import type { Letter, SchemaRef } from '../letter.ts';
import type { MessageSet } from '../message-set.ts';
import { trace, traceForReplay } from '../trace.ts';
import type { Supersession } from '../trace.ts';
import { SchemaMatcher } from '../../produce/schema-matcher.ts';
import type { ScanContext } from '../../scan/context.ts';
import { checkExpressions } from '../../messages/search/expressions.ts';
import type { PendingSend } from './ordered-sender.ts';
import { inOriginalOrder, repeatsIn } from './order.ts';
import { NOT_VISIBLE, RANGE_GONE } from './recover.ts';
import { Rewriter, withContent } from './rewrite.ts';
import { ReplayTarget } from './target.ts';

/**
 * The most messages of a source that are read only to warn of superseded letters. To skip such letters, all are read.
 */
export const NEWER_MESSAGES_READ = 2_000_000;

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
  options: ReplayOptions;
  chosen: Letter[];
  /** With the reason for each. */
  skipped: Map<Letter, string>;
  targetBatches: TargetBatch[];
  rewriter: Rewriter;
  supersession: Supersession | null;
  filterErrors: number;
}

/** Why the journal rules out sending a letter, if it does. It is checked again when the job starts. */
export function reasonToSkip(letter: Letter, { again, unknown }: ReplayOptions): string | undefined {
  if (unknown === 'skip' && letter.journalState?.outcome?.state === 'unknown') return 'May have been sent before';
  if (again || isOutstanding(letter)) return undefined;
  return isReplayed(letter) ? 'Replayed before' : 'Discarded';
}

export function resendRisk({ journalState }: Letter, { again, unknown }: ReplayOptions): Failure | undefined {
  if (journalState?.unconfirmed) return NOT_VISIBLE;
  return journalState?.outcome?.state === 'unknown' && unknown === 'ask' && !again ? RANGE_GONE : undefined;
}

/** Throws if the letter cannot be sent as planned. */
export function compose(
  { rewriter, options }: ReplayPlan,
  { target, versions }: TargetBatch,
  { letter, record }: PendingSend,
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
  for (const [schema, ofSchema] of Map.groupBy(letters, (letter) => letter.schema)) {
    if (!schema) continue;
    const assumed = ofSchema.filter(({ schemaAssumed }) => schemaAssumed).length;
    const candidates = assumed === 0 ? [] : await matcher.versionsOf(schema.topic, signal);
    if (candidates.length > 1 && plan.options.assumeSchema === undefined) {
      const cause = `The originals of ${assumed.toLocaleString('en')} of the letters are gone, and only they knew their schema version.`;
      const choices = candidates.map(({ version }) => version);
      throw new WeirError('SCHEMA_MISMATCH', cause, { remedy: { kind: 'assumeSchema', versions: choices } });
    }
    versions.set(schema, await matcher.match(schema.topic, schema.version, signal));
  }
  return { target, letters, versions, targetHasSchemas: (await matcher.versionsOf(target.topic, signal)).length > 0 };
}

async function applyFilters(plan: ReplayPlan, due: Letter[], signal: AbortSignal): Promise<Letter[]> {
  const { messageSet, rewriter, options, skipped } = plan;
  let letters = due;
  for (const [index, step] of options.steps.entries()) {
    if (step.kind !== 'filter') continue;
    // If an earlier step fails on a letter, the letter passes this filter. It then fails when sent and holds back its
    // key, rather than being left out silently.
    const passing = new Set<Letter>();
    const rewrite = (letter: Letter, record: RawRecord): RawRecord => {
      try {
        return withContent(record, rewriter.upTo(index, letter, record));
      } catch {
        // The replay runs the same steps again, and reports the failure with its letter.
        passing.add(letter);
        return record;
      }
    };
    const found = await examineAll(
      messageSet,
      letters,
      { criteria: { where: step.where }, shape: 'cell', rewrite },
      signal,
    );
    for (const { letter } of found.matches) passing.add(letter);
    for (const letter of letters) if (!passing.has(letter)) skipped.set(letter, `Left out by step ${index + 1}`);
    letters = letters.filter((letter) => passing.has(letter));
    plan.filterErrors += found.filterErrors;
  }
  return letters;
}

/** Decides what goes where, and in which order. It only reads. `targets` reaches the targets' connection. */
export async function buildReplayPlan(
  messageSet: MessageSet,
  targets: ScanContext,
  choice: LetterChoice,
  options: ReplayOptions,
  signal: AbortSignal,
): Promise<ReplayPlan> {
  const { topic, steps, edit, superseded, assumeSchema, limit } = options;
  const rewriter = new Rewriter(messageSet, steps, edit);
  for (const step of steps) if (step.kind === 'filter') await checkExpressions({ criteria: step, columns: [] });
  const named = topic === undefined ? undefined : await targets.connection.topic(topic, signal);
  await messageSet.readJournal();
  const { letters: chosen, filterErrors } = await choose(messageSet, choice, signal);
  if (edit !== undefined && chosen.length !== 1) {
    throw new WeirError('INVALID_INPUT', `An edit is for one letter, and ${chosen.length} are chosen.`);
  }
  const skipped = new Map<Letter, string>();
  const plan: ReplayPlan = {
    messageSet,
    options,
    chosen,
    skipped,
    targetBatches: [],
    rewriter,
    supersession: null,
    filterErrors,
  };
  const without = (letters: Letter[], reasonFor: (letter: Letter) => string | undefined): Letter[] =>
    letters.filter((letter) => {
      const reason = reasonFor(letter);
      if (reason !== undefined) skipped.set(letter, reason);
      return reason === undefined;
    });

  let due = without(chosen, (letter) => reasonToSkip(letter, options));
  const budget = { send: NEWER_MESSAGES_READ, skip: Infinity, unchecked: 0 }[superseded];
  const supersession = await traceForReplay(messageSet, due, signal, budget);
  if (superseded !== 'unchecked') plan.supersession = supersession;
  for (const letter of assumeSchema === undefined ? [] : due) {
    if (letter.schemaAssumed) letter.schema = messageSet.schemaOf(letter.schema!.topic, assumeSchema!);
  }
  await rewriter.prepare(due, signal);
  due = await applyFilters(plan, due, signal);
  if (superseded === 'skip') due = without(due, (one) => (supersession.newer.has(one) ? 'Superseded' : undefined));
  due = await inOriginalOrder(messageSet, due, signal);
  if (options.once) {
    const sent = options.again ? [] : messageSet.letters.filter(isReplayed);
    await trace(messageSet, sent, signal);
    const repeats = repeatsIn(due, sent);
    due = without(due, (one) => (repeats.has(one) ? 'Repeats another letter' : undefined));
  }
  due = due.slice(0, limit);

  for (const [name, letters] of Map.groupBy(due, ({ source }) => named?.summary.name ?? source)) {
    if (name === null) {
      throw new WeirError('INVALID_INPUT', `${letters.length.toLocaleString('en')} of the letters name no source.`, {
        hint: 'Name a target, or mark the queue with its source.',
      });
    }
    const to = named ?? (await targets.connection.topic(name, signal));
    const target = await ReplayTarget.open(targets, to, messageSet.scanContext.connection, signal);
    plan.targetBatches.push(await toTargetBatch(plan, target, letters, signal));
  }
  rewriter.setTargets(plan.targetBatches.map(({ target }) => target.topic));
  return plan;
}
