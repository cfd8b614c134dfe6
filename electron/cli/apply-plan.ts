import type { Command } from 'commander';
import { describeCounts, isConfirmed, itemsSettled } from '../../shared/model/change.ts';
import type { ItemResult, Job, Plan } from '../../shared/model/change.ts';
import { EXIT_STATUS_BY_CODE, fromFailure, WeirError } from '../../shared/model/errors.ts';
import { Log } from '../log/log.ts';
import type { Invocation } from './invocation.ts';
import { inert, note, print, printJson, showProgress } from './terminal.ts';

const log = new Log('cli');

export interface WriteOptions {
  yes?: boolean;
  confirm?: string;
}

export interface Presentation {
  /** What `--json --yes` prints. By default the plan and the result. */
  lines?: ('plan' | 'items' | 'result')[];
  /** Fields of the result's line, beside `state`, `job` and the job's own result. */
  summary?(job: Job): object;
  /** Prints more of the plan for people, after its facts. */
  preview?: () => Promise<void>;
  /** Prints items for people, who otherwise see only those that went wrong. */
  items?: (results: ItemResult[]) => Promise<void>;
}

const PARTLY_DONE = EXIT_STATUS_BY_CODE.CANCELLED;

export function addWriteOptions(command: Command): Command {
  return command
    .option('-y, --yes', 'apply the plan; without this nothing is changed')
    .option('--confirm <topic>', "the topic's name again, where the plan asks for it");
}

async function printPlan({ title, facts, warnings, preconditions }: Plan, { preview }: Presentation): Promise<void> {
  const printLines = (lines: string[]): Promise<void> => print(lines.map((line) => `${inert(line)}\n`).join(''));
  const width = Math.max(0, ...facts.map(([label]) => label.length));
  await printLines([`Plan: ${title}`, ...facts.map(([label, value]) => `  ${label.padEnd(width)}  ${value}`)]);
  await preview?.();
  await printLines([...preconditions.map((text) => `Only if: ${text}`), ...warnings.map((text) => `Warning: ${text}`)]);
}

function printProblems(results: ItemResult[]): void {
  for (const { item, outcome, error } of results) if (error) note(`${item}: ${outcome}. ${error.message}`);
}

function progressLine(job: Job): string {
  const share = job.total ? `${Math.floor((itemsSettled(job) / job.total) * 100)}%` : '';
  return [share, describeCounts(job), job.state === 'paused' ? 'paused' : job.note].filter(Boolean).join('  ');
}

/** Ctrl-C cancels the job but keeps reading, so that every item under way still gets its outcome. */
export async function followJob(
  run: Invocation,
  plan: Plan,
  confirm: string | undefined,
  onResults: (results: ItemResult[]) => Promise<void> | void,
): Promise<Job> {
  const leaving = new AbortController();
  const cancel = (): void =>
    void run.api.call('jobs.control', { jobId: plan.id, request: 'cancel' }).catch((error: unknown) => {
      log.dropped('Could not ask a job to stop, so it is cancelled by leaving it', error);
      leaving.abort();
    });
  run.signal.throwIfAborted();
  run.signal.addEventListener('abort', cancel);
  let last: Job | undefined;
  for await (const { job, results } of run.api.stream('plan.apply', { planId: plan.id, confirm }, leaving.signal)) {
    last = job;
    await onResults(results);
    showProgress(progressLine(job));
  }
  showProgress(null);
  run.signal.removeEventListener('abort', cancel);
  if (!last) throw new WeirError('CANCELLED', 'Cancelled. Nothing was changed.');
  return last;
}

/** Every command that writes ends here. It prints the plan, and applies it only with `--yes`. */
export async function applyPlan(
  run: Invocation,
  plan: Plan,
  { yes, confirm }: WriteOptions,
  presentation: Presentation = {},
): Promise<Job | null> {
  const { json } = run.options;
  const { lines = ['plan', 'result'] } = presentation;
  if (!json) await printPlan(plan, presentation);
  else if (!yes || lines.includes('plan')) await printJson([{ type: 'plan', ...plan }]);
  else for (const warning of plan.warnings) run.warn('PLAN_WARNING', warning);

  if (!yes) {
    const flags = plan.confirm === null ? '--yes' : `--yes --confirm ${plan.confirm}`;
    if (!json) note(`Nothing was changed. ${plan.refusal?.message ?? `To apply this, add ${flags}`}`);
    return null;
  }
  if (!plan.refusal && confirm === undefined && !isConfirmed(plan, confirm)) {
    throw new WeirError('CONFIRMATION_REQUIRED', `This cannot be undone, so it also needs --confirm ${plan.confirm}`);
  }

  const printItems = (results: ItemResult[]): Promise<void> => printJson(lines.includes('items') ? results : []);
  const job = await followJob(run, plan, confirm, json ? printItems : (presentation.items ?? printProblems));
  const { id, state, counts, result, failure } = job;
  const madeChanges = (counts.done ?? 0) + (counts.sent ?? 0) + (counts.unknown ?? 0) > 0;
  if (failure && itemsSettled(job) === 0) throw fromFailure(failure);
  if (!json) {
    await print(`${inert(state === 'done' ? (job.note ?? 'Done.') : `${describeCounts(job)}.`)}\n`);
  } else if (lines.includes('result')) {
    const summary = { ...counts, ...result, ...presentation.summary?.(job) };
    await printJson([{ type: 'result', job: id, state, message: job.note, ...summary }]);
  }
  if (state !== 'done') run.status = PARTLY_DONE;
  if (!failure) return job;
  if (!madeChanges) throw fromFailure(failure);
  const { hint, remedy } = failure;
  throw new WeirError('PARTLY_DONE', `${describeCounts(job)}. ${failure.message}`, { hint, remedy });
}
