import { copiesExpected } from '../../../../shared/model/dead-letter.ts';
import type { LetterChoice, ReplayOptions, ReplayPreview } from '../../../../shared/model/dead-letter.ts';
import { required } from '../../connections/capabilities.ts';
import type { Connections } from '../../connections/connections.ts';
import type { ScanContext } from '../../scan/context.ts';
import type { Change } from '../../writes/change.ts';
import { dropSpentEdits, listEdits } from '../kept-edits.ts';
import type { MessageSet } from '../message-set.ts';
import { countIn } from '../noun.ts';
import { applyReplay } from './apply-replay.ts';
import { journalWarnings } from './journal-warnings.ts';
import { previewOf } from './preview.ts';
import { planRedrive, redriveFor } from './redrive.ts';
import { buildReplayPlan } from './replay-plan.ts';
import type { ReplayPlan } from './replay-plan.ts';
import { saveReplay } from './saved-replay.ts';
import { resourcesOf, subscriptionExists } from './settle.ts';
import type { UndescribedChange } from './settle.ts';
import { withoutSuggestion } from './step-review.ts';
import { chooseTrial } from './trial.ts';

/** Reaches the connection that a replay sends through. */
export async function targetContext(
  { scanContext }: MessageSet,
  connections: Connections,
  { targetConnection }: ReplayOptions,
): Promise<ScanContext> {
  if (targetConnection === undefined) return scanContext;
  return { ...scanContext, connection: await connections.open(targetConnection) };
}

/** The same for a job's first run and for each later one. It retains the plan's set. */
export async function replayChange(
  plan: ReplayPlan,
  connections: Connections,
  signal: AbortSignal,
): Promise<UndescribedChange> {
  const { messageSet, connection, targetBatches, options } = plan;
  const { acknowledge } = options;
  const preconditions = acknowledge === undefined ? [] : [await subscriptionExists(messageSet, acknowledge, signal)];
  const [first] = targetBatches;
  const targets = targetBatches.map(({ target: { name, identity } }) => {
    return { connection, name: name.topic, instance: identity.instance };
  });
  messageSet.retain();
  return {
    connection,
    alsoWrites: acknowledge === undefined ? [] : [messageSet.scanContext.connection],
    topic: first?.target.name.topic ?? messageSet.topics[0]!.summary.name,
    topics: [...targets, ...messageSet.instances],
    resources: resourcesOf(messageSet, acknowledge),
    preconditions,
    unsupported: first && required(first.target.topic, 'publish').unsupported,
    saveInput: (folder) => saveReplay(plan, false, folder),
    apply: (job) => applyReplay(plan, connections, job).finally(() => dropSpentEdits(messageSet)),
    dispose: () => messageSet.close(),
  };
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
  // A redrive hands back the stored message, so it cannot carry an edit.
  if (redrive && (options.ignoreEdits || (await listEdits(messageSet, choice, signal)).size === 0)) {
    return planRedrive(messageSet, redrive, choice, options, signal);
  }
  const targets = await targetContext(messageSet, connections, options);
  const plan = await buildReplayPlan(
    messageSet,
    targets,
    { choice },
    options,
    signal,
    options.tryOne ? chooseTrial : undefined,
  );
  const preview = await previewOf(plan, choice, signal);
  const { counts } = preview.detail;
  const [first] = plan.targetBatches;
  let to = '';
  if (plan.targetBatches.length > 1) to = ` to ${plan.targetBatches.length} topics`;
  else if (first) to = ` to ${first.target.topic.summary.shortName}`;
  if (preview.detail.targets.some(({ guess }) => guess)) to += ' (guessed)';
  return {
    ...preview,
    title: `Replay ${countIn(messageSet, copiesExpected(counts))}${to}`,
    warnings: [...journalWarnings(plan), ...(preview.warnings ?? [])],
    auditWarning: withoutSuggestion,
    total: counts.toSend + plan.skipped.size,
    ...(await replayChange(plan, connections, signal)),
  };
}
