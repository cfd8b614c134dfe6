import type { Command } from 'commander';
import {
  countsBesideNote,
  describeCounts,
  isConfirmed,
  itemsSettled,
  problemsToAdvise,
} from '../../shared/model/change.ts';
import type { ItemResult, Job, Plan } from '../../shared/model/change.ts';
import { EXIT_STATUS_BY_CODE, fromFailure, WeirError } from '../../shared/model/errors.ts';
import type { Failure } from '../../shared/model/errors.ts';
import { onAbort } from '../async/on-abort.ts';
import { Log } from '../log/log.ts';
import type { Invocation } from './invocation.ts';
import { inert, note, print, printJson, showProgress } from './terminal.ts';

const log = new Log('cli');

export interface WriteOptions {
  yes?: boolean;
  confirm?: string;
}

type JsonLine = 'plan' | 'items' | 'result';

export interface Presentation {
  /** What `--json --yes` prints. By default the plan and the result. */
  lines?: JsonLine[];
  /** Fields of the result's line, beside `state`, `job` and the job's own result. */
  summary?(job: Job): object;
  /** Prints more of the plan for people, after its facts. */
  preview?: () => Promise<void>;
  /** Prints items for people, who otherwise see only those that went wrong. */
  items?: (results: ItemResult[]) => Promise<void>;
}

const DEFAULT_LINES: JsonLine[] = ['plan', 'result'];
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

/** Starts a run of a job, with its results held for this session. */
export type JobStart = () => Promise<Job>;

export function starting(run: Invocation, { id }: Plan, confirm?: string): JobStart {
  return () => run.api.call('jobs.start', { planId: id, confirm, holdResults: true }, run.signal);
}

/** Ctrl-C cancels the job but keeps reading, so that every item under way still gets its outcome. */
export async function followJob(
  run: Invocation,
  start: JobStart,
  onResults: (results: ItemResult[]) => Promise<void> | void,
): Promise<Job> {
  run.isWriting = true;
  let last = await start();
  const jobId = last.id;
  const stopWatching = onAbort(run.signal, () => {
    run.api.call('jobs.control', { jobId, request: 'cancel' }).catch(log.drop('A job ended before it was cancelled'));
  });
  for await (const { job, results } of run.api.stream('jobs.watch', { jobId })) {
    last = job;
    await onResults(results);
    showProgress(progressLine(job));
  }
  showProgress(null);
  stopWatching();
  if (last.recordFailure) {
    const { code, message } = last.recordFailure;
    const { state, counts } = last;
    const outcome = [state, describeCounts(last)].filter(Boolean).join(': ');
    run.warn(code, `The job's end (${outcome}) is not in the audit log. ${message}`, { job: jobId, state, counts });
  }
  return last;
}

/** The failure that a command ends with, when its job stopped early. */
function stoppedError(job: Job, failure: Failure): WeirError {
  const { done = 0, sent = 0, unknown = 0 } = job.counts;
  const resume = job.resumable && `To go on from there, run \`weir jobs resume ${job.id}\`.`;
  const hint = [failure.hint, resume].filter(Boolean).join(' ');
  const advised = { ...failure, ...(hint && { hint }) };
  if (done + sent + unknown === 0) return fromFailure(advised);
  return new WeirError('PARTLY_DONE', `${describeCounts(job)}. ${failure.message}`, {
    hint: advised.hint,
    remedy: failure.remedy,
  });
}

/** Runs a job to its end, prints its items and its result, and sets the command's status. */
export async function printJob(run: Invocation, start: JobStart, presentation: Presentation): Promise<Job> {
  const { json } = run.options;
  const { lines = DEFAULT_LINES } = presentation;
  const printItems = (results: ItemResult[]): Promise<void> => printJson(lines.includes('items') ? results : []);
  const job = await followJob(run, start, json ? printItems : (presentation.items ?? printProblems));
  const { id, state, counts, result, failure, resumable } = job;
  if (failure && itemsSettled(job) === 0) throw stoppedError(job, failure);
  if (!json) {
    const sentences = state === 'done' ? [job.note ?? 'Done.'] : [`${countsBesideNote(job)}.`, job.note];
    await print(`${inert(sentences.filter(Boolean).join(' '))}\n`);
    for (const { hint } of problemsToAdvise(job)) note(hint!);
  } else if (lines.includes('result')) {
    const summary = { ...counts, ...result, ...presentation.summary?.(job), ...(resumable && { resumable }) };
    await printJson([{ type: 'result', job: id, state, message: job.note, ...summary }]);
  }
  if (state !== 'done') run.status = PARTLY_DONE;
  if (failure) throw stoppedError(job, failure);
  return job;
}

/** Every command that writes ends here. It prints the plan, and applies it only with `--yes`. */
export async function applyPlan(
  run: Invocation,
  plan: Plan,
  { yes, confirm }: WriteOptions,
  presentation: Presentation = {},
): Promise<Job | null> {
  const { json } = run.options;
  const { lines = DEFAULT_LINES } = presentation;
  // A reader that leaves during the plan must not end the command with status 0 and nothing done.
  if (yes) run.isWriting = true;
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
  return printJob(run, starting(run, plan, confirm), presentation);
}
