import type { ReplayOptions } from '../../../../shared/model/dead-letter.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import type { ScanCallContext } from '../../scan/context.ts';
import type { Change } from '../../writes/change.ts';
import type { StoppedJob } from '../../writes/planner.ts';
import type { Letter } from '../letter.ts';
import { joined } from '../lists.ts';
import type { MessageSet } from '../message-set.ts';
import { redriveChange, redriveFor } from './redrive.ts';
import { buildReplayPlan } from './replay-plan.ts';
import type { ReplayPlan } from './replay-plan.ts';
import { replayChange, targetContext } from './replay.ts';
import { savedEditsOf, savedReplaySchema, sentByJob } from './saved-replay.ts';
import type { SavedReplay } from './saved-replay.ts';
import { withSelection } from './saved-selection.ts';
import type { RestoredList } from './saved-selection.ts';

/** A letter's source can be changed by a mark, and the job must not follow it. */
function checkTargets({ routes }: ReplayPlan, { targets }: SavedReplay, lists: Letter[][]): void {
  for (const [index, target] of targets.entries()) {
    const stray = lists[index]!.find((letter) => routes.of(letter)?.target.name.topic !== target);
    if (!stray) continue;
    throw new WeirError('PLAN_STALE', `The job sent to ${target}, which is no longer the source of its messages.`, {
      hint: 'Nothing was changed. Plan the rest again.',
    });
  }
}

async function planRest(
  messageSet: MessageSet,
  lists: RestoredList[],
  saved: SavedReplay,
  { job }: StoppedJob,
  { connections, signal }: ScanCallContext,
): Promise<Change<unknown>> {
  const sent = await sentByJob(messageSet, job);
  const due = lists.slice(0, -1);
  const unsent = due.map(({ letters }) => letters.filter((letter) => !sent.letters.has(letter)));
  // These options chose the letters, and are spent.
  const spent = { superseded: 'unchecked', once: false, limit: undefined } as const;
  const options: ReplayOptions = { ...saved.options, ...spent, after: [...saved.options.after, job.id] };
  const chosen = joined(lists.map(({ letters }) => letters));
  const targets = await targetContext(messageSet, connections, options);
  const rest = joined(unsent);
  const plan = await buildReplayPlan(
    messageSet,
    targets,
    { chosen, rest, edits: savedEditsOf(saved, rest) },
    options,
    signal,
  );
  checkTargets(plan, saved, unsent);
  plan.earlier = {
    counts: { sent: sent.count, skipped: saved.skipped },
    missing: due.flatMap(({ missing }) => missing).filter(({ storedIn, id }) => !sent.missing.get(storedIn)!.has(id)),
  };
  const redrive = saved.isRedrive ? redriveFor(messageSet, options) : undefined;
  if (saved.isRedrive && !redrive) throw new WeirError('PLAN_STALE', 'This queue can no longer hand letters back.');
  const change = redrive ? redriveChange(plan, redrive) : await replayChange(plan, connections, signal);
  return { ...change, title: job.title, facts: [], detail: null, earlierCounts: plan.earlier.counts };
}

export function resumeReplay(stopped: StoppedJob, context: ScanCallContext): Promise<Change<unknown>> {
  const saved = savedReplaySchema.parse(stopped.input);
  return withSelection(saved.selection, stopped.folder, context, (messageSet, lists) =>
    planRest(messageSet, lists, saved, stopped, context),
  );
}
