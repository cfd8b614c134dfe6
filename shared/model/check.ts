import { isLive } from './change.ts';
import type { ItemResult, Job } from './change.ts';
import type { Check } from './check-file.ts';
import { asSentence } from './errors.ts';
import type { Failure } from './errors.ts';
import type { Remedy } from './remedy.ts';

export interface Mistake {
  /** Both count from 1. */
  line: number;
  column: number;
  message: string;
  /** The nearest valid word, which the message names too. */
  suggestion?: string;
  /** The line as it is written, cut short if it is long. */
  excerpt: string;
}

export interface ListedCheck {
  /** As given, or else made from its fields. */
  name: string;
  line: number;
  check: Check;
}

/** A file with a mistake has no checks, since none of it may run. */
export interface CheckFile {
  checks: ListedCheck[];
  /** In the order of the file. */
  mistakes: Mistake[];
}

export interface ProbeStep {
  name: string;
  outcome: 'passed' | 'failed' | 'skipped';
  detail: string;
}

export interface Latency {
  medianMs: number;
  slowestMs: number;
}

export interface CheckResult {
  passed: boolean;
  /** What was found, or why that is not known, in sentences. */
  detail: string;
  /** Why it could not run. Null where it was judged. */
  error: Failure | null;
  seconds: number;
  /** The full name of the topic that it looked at. */
  topic?: string;
  /** The rest are a probe's. */
  steps?: ProbeStep[];
  latency?: Latency;
  /** The scratch topics that could not be removed. */
  leftBehind?: string[];
}

/** How a probe's job reports each of its steps. */
export interface StepItem extends ItemResult {
  step: ProbeStep;
}

export type ProbeFacts = Pick<CheckResult, 'latency' | 'leftBehind'>;

export const STOPPED: Failure = { code: 'CANCELLED', message: 'It was stopped before it ended.' };

export function notRun(error: Failure, seconds = 0): CheckResult {
  const detail = ['Could not run.', asSentence(error.message), error.hint].filter(Boolean).join(' ');
  return { passed: false, detail, error, seconds };
}

/** The `detail` of a check that could not run, with its remedy in the caller's own words. */
export function detailWithRemedy({ detail, error }: CheckResult, describe: (remedy: Remedy) => string): string {
  if (!error?.remedy) return detail;
  return notRun({ ...error, hint: [describe(error.remedy), error.hint].filter(Boolean).join(' ') }).detail;
}

export function stepsIn(items: ItemResult[]): ProbeStep[] {
  return items.flatMap((item) => ('step' in item ? [(item as StepItem).step] : []));
}

/** What a probe's job came to, or undefined while it runs. */
export function probeResult(job: Job, steps: ProbeStep[]): CheckResult | undefined {
  if (isLive(job)) return undefined;
  const seconds = ((job.endedAt ?? job.startedAt) - job.startedAt) / 1000;
  if (job.failure) return { ...notRun(job.state === 'cancelled' ? STOPPED : job.failure, seconds), steps };
  const facts: ProbeFacts = job.result;
  return { passed: job.state === 'done', detail: job.note ?? '', error: null, seconds, steps, ...facts };
}

/** As in `3 passed, 1 failed`. */
export function describeResults(results: CheckResult[]): string {
  const passed = results.filter((result) => result.passed).length;
  return `${passed.toLocaleString('en')} passed, ${(results.length - passed).toLocaleString('en')} failed`;
}
