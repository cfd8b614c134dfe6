import type { LetterChoice, ReplayOptions, ReplayPreview } from '../../../../shared/model/dead-letter.ts';
import { Log } from '../../../log/log.ts';
import type { Connections } from '../../connections/connections.ts';
import { schemeOf } from '../../connections/identity/address.ts';
import type { Change, ChangeResult, JobControl } from '../../writes/change.ts';
import { required } from '../../connections/capabilities.ts';
import { inChunks } from '../body-file.ts';
import type { TargetName } from '../journal.ts';
import { isReplayed, itemOf, journalId } from '../letter.ts';
import type { Letter } from '../letter.ts';
import type { MessageSet } from '../message-set.ts';
import { topicIfAny } from '../queues.ts';
import { OUTAGE_MS, RetryBudget } from '../../scan/retry-budget.ts';
import { dispatch } from './dispatch.ts';
import { resendRisk, buildReplayPlan, compose, reasonToSkip } from './replay-plan.ts';
import type { ReplayPlan, TargetBatch } from './replay-plan.ts';
import { newTargetWarnings } from './new-target.ts';
import { letterCount, previewOf } from './preview.ts';
import { recover } from './recover.ts';
import { planRedrive, redriveFor } from './redrive.ts';
import { acknowledge, leaseOf, subscriptionExists } from './settle.ts';
import { ReplayTarget } from './target.ts';

const log = new Log('replay');

/**
 * How often the watermark is renewed. A recent one leaves less to search after a crash, and retention is less likely to
 * have removed that range.
 */
const WATERMARK_LIFE_MS = 5000;

/**
 * Opens the target of an interrupted replay, which may have used another connection. Null if its cluster or topic
 * cannot be found.
 */
async function openTarget(
  plan: ReplayPlan,
  all: Connections,
  name: TargetName,
  signal: AbortSignal,
): Promise<ReplayTarget | null> {
  const { scanContext } = plan.messageSet;
  const open = [...plan.targetBatches.map(({ target }) => target.scanContext.connection), scanContext.connection];
  const named = await all.open(name.connection).catch(log.drop('Could not open the connection of an earlier replay'));
  for (const connection of new Set([...open, named ?? scanContext.connection])) {
    const { identity } = connection;
    if (schemeOf(identity.address) !== schemeOf(name.cluster)) continue;
    if (!(await identity.match(await identity.observe(name.topic, signal), signal)).isNamedBy(name)) continue;
    const topic = await topicIfAny(connection, name.topic, signal);
    const target =
      topic && (await ReplayTarget.open({ ...scanContext, connection }, topic, scanContext.connection, signal));
    // A new topic of the name cannot show whether a send reached the old one.
    return target && !target.identity.replaces(name.instance) ? target : null;
  }
  return null;
}

async function sendTargetBatch(
  plan: ReplayPlan,
  targetBatch: TargetBatch,
  letters: Letter[],
  job: JobControl,
): Promise<void> {
  const { target } = targetBatch;
  const { signal } = job;
  await new RetryBudget(() => OUTAGE_MS).persist(() => target.register(signal), signal);
  let watermark = await new RetryBudget(() => OUTAGE_MS).persist(() => target.watermark(signal), signal);
  let askedAt = Date.now();
  await using publisher = required(target.topic, 'publish').open(
    { sendTimeoutMs: OUTAGE_MS, repeatLost: false },
    job.permit,
  );
  const context = {
    messageSet: plan.messageSet,
    target,
    publisher,
    checkConnections: () => job.checkConnections(),
    outage: undefined,
    compose: compose.bind(null, plan, targetBatch),
    uncertainty: (letter: Letter) => resendRisk(letter, plan.options),
    watermark() {
      if (Date.now() - askedAt > WATERMARK_LIFE_MS) {
        askedAt = Date.now();
        // An older watermark is still correct, and only makes the search after a crash longer. So sending does not wait
        // for the new one, and goes on if fetching it fails.
        target.watermark(signal).then(
          (fresh) => (watermark = fresh),
          () => undefined,
        );
      }
      return watermark;
    },
  };
  await dispatch(letters, context, plan.options.rate, job);
}

async function applyPlan(plan: ReplayPlan, connections: Connections, job: JobControl): Promise<ChangeResult> {
  const { messageSet, options, targetBatches, skipped } = plan;
  const { signal } = job;
  job.note('Checking the journal');
  const found = await recover(messageSet, (name) => openTarget(plan, connections, name, signal), signal);
  await messageSet.readJournal();
  job.note(null);

  for (const letter of targetBatches.flatMap(({ letters }) => letters)) {
    const { outcome } = letter.journalState ?? {};
    const wasFound = outcome?.state === 'sent' && found.has(journalId(letter));
    const reason = wasFound ? 'Found in the target' : reasonToSkip(letter, options);
    if (reason !== undefined) skipped.set(letter, reason);
  }
  for (const letters of inChunks(skipped.keys())) {
    await job.report(
      letters.map((letter) => ({ ...itemOf(letter), outcome: 'skipped', reason: skipped.get(letter)! })),
    );
    signal.throwIfAborted();
  }

  const counts = { sent: 0, skipped: skipped.size, failed: 0, unknown: 0, done: 0 };
  const counting: JobControl = {
    id: job.id,
    permit: job.permit,
    signal,
    checkConnections: () => job.checkConnections(),
    holdsLease: () => job.holdsLease(),
    confirmLease: () => job.confirmLease(),
    saveCheckpoint: (checkpoint) => job.saveCheckpoint(checkpoint),
    note: (text) => job.note(text),
    report(results) {
      for (const { outcome } of results) counts[outcome]++;
      return job.report(results);
    },
  };
  for (const targetBatch of targetBatches) {
    const letters = targetBatch.letters.filter((letter) => !skipped.has(letter));
    if (letters.length > 0) await sendTargetBatch(plan, targetBatch, letters, counting);
  }
  const rest = counts.skipped > 0 ? `, and skipped ${counts.skipped.toLocaleString('en')}` : '';
  const note = `Sent ${letterCount(counts.sent)}${rest}.`;
  if (options.acknowledge === undefined) return { note };

  job.note(`Acknowledging on ${options.acknowledge}`);
  await messageSet.readJournal();
  const confirmed = plan.chosen.filter(isReplayed);
  await acknowledge(messageSet, options.acknowledge, confirmed, job);
  const acknowledged = confirmed.length;
  return { note: `${note} Acknowledged ${letterCount(acknowledged)}.`, result: { acknowledged } };
}

export async function planReplay(
  messageSet: MessageSet,
  connections: Connections,
  choice: LetterChoice,
  options: ReplayOptions,
  signal: AbortSignal,
): Promise<Change<ReplayPreview>> {
  await messageSet.checkCluster(signal);
  const redrive = redriveFor(messageSet, options);
  if (redrive) return planRedrive(messageSet, redrive, choice, options, signal);
  const own = messageSet.scanContext.connection;
  const connection = options.targetConnection === undefined ? own : await connections.open(options.targetConnection);
  const preconditions =
    options.acknowledge === undefined ? [] : [await subscriptionExists(messageSet, options.acknowledge, signal)];
  const plan = await buildReplayPlan(messageSet, { ...messageSet.scanContext, connection }, choice, options, signal);
  const preview = await previewOf(plan, signal);
  const { toSend } = preview.detail.counts;
  const [first] = plan.targetBatches;
  let to = '';
  if (plan.targetBatches.length > 1) to = ` to ${plan.targetBatches.length} topics`;
  else if (first) to = ` to ${first.target.topic.summary.shortName}`;
  messageSet.retain();
  return {
    ...preview,
    warnings: [
      ...messageSet.newTopicWarnings(),
      ...(await newTargetWarnings(plan, connection, signal)),
      ...(preview.warnings ?? []),
    ],
    topics: [
      ...plan.targetBatches.map(({ target: { name, identity } }) => ({
        connection,
        name: name.topic,
        instance: identity.instance,
      })),
      ...messageSet.instances,
    ],
    title: `Replay ${letterCount(toSend)}${to}`,
    connection,
    alsoWrites: options.acknowledge === undefined ? [] : [own],
    topic: first?.target.name.topic ?? messageSet.topics[0]!.summary.name,
    total: toSend + plan.skipped.size,
    preconditions,
    unsupported: first && required(first.target.topic, 'publish').unsupported,
    ...leaseOf(messageSet),
    apply: (job) => applyPlan(plan, connections, job),
    dispose: () => messageSet.close(),
  };
}
