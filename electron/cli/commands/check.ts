import { realpath, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { Option } from 'commander';
import type { Command } from 'commander';
import { checkFileJsonSchema } from '../../../shared/model/check-file.ts';
import type { CheckOf } from '../../../shared/model/check-file.ts';
import {
  describeResults,
  detailWithRemedy,
  notRun,
  probeResult,
  stepsIn,
  STOPPED,
} from '../../../shared/model/check.ts';
import type { CheckResult, ListedCheck, Mistake, ProbeStep } from '../../../shared/model/check.ts';
import { EXIT_STATUS_BY_CODE, messageOf, toFailure, WeirError } from '../../../shared/model/errors.ts';
import type { Failure } from '../../../shared/model/errors.ts';
import { followJob, starting } from '../apply-plan.ts';
import type { Invocation } from '../invocation.ts';
import { toJUnit } from '../junit.ts';
import type { TestCase } from '../junit.ts';
import { describeRemedy } from '../remedies.ts';
import { count, inert, inertJson, note, print, printJson, showProgress } from '../terminal.ts';

interface CheckOptions {
  junit?: string;
  yes?: boolean;
  validate?: boolean;
  schema?: boolean;
}

const CHECK_FAILED = 1;
const MARKS = { passed: 'ok  ', failed: 'FAIL', skipped: 'skip' };

/** It empties the file at once, so that a bad path is found early and an earlier report cannot pass for this one. */
async function openReport(file: string, junit: string | undefined): Promise<(cases: TestCase[]) => Promise<void>> {
  if (junit === undefined) return () => Promise.resolve();
  // A file that does not exist yet has no real path. Reading or writing it reports any other fault.
  const [source, target] = await Promise.all([file, junit].map((path) => realpath(path).catch(() => resolve(path))));
  if (source === target || /\.ya?ml$/i.test(junit)) {
    throw new WeirError('INVALID_INPUT', `--junit would overwrite ${junit}.`, { hint: 'Name an XML file for it.' });
  }
  const save = (text: string): Promise<void> =>
    writeFile(junit, text).catch((cause: unknown) => {
      throw new WeirError('INVALID_INPUT', `Cannot write ${junit}: ${messageOf(cause)}`, { cause });
    });
  await save('');
  const began = new Date();
  return (cases) => save(toJUnit(file, cases, began, (Date.now() - began.getTime()) / 1000));
}

function reportMistakes(run: Invocation, file: string, mistakes: Mistake[]): TestCase[] {
  const lines = mistakes.map(({ line, column, message }) => `${file}:${line}:${column}: ${message}`);
  const summary = `${file} has ${count(mistakes.length, 'mistake')}. Nothing was checked.`;
  if (run.options.json) {
    const error = { code: 'INVALID_INPUT', message: [summary, ...lines].join('\n'), mistakes };
    process.stderr.write(`${inertJson(JSON.stringify({ error }))}\n`);
  } else {
    for (const line of [...lines, `weir: ${summary}`]) note(line);
  }
  run.status = EXIT_STATUS_BY_CODE.INVALID_INPUT;
  return mistakes.map(({ line, message }) => ({
    name: `line ${line}`,
    line,
    result: notRun({ code: 'INVALID_INPUT', message }),
  }));
}

function printResult(run: Invocation, { name, line, check }: ListedCheck, result: CheckResult): Promise<void> {
  showProgress(null);
  if (run.options.json) return printJson([{ name, ...result, check: check.check, line }]);
  const lines = [
    `${MARKS[result.passed ? 'passed' : 'failed']}  ${name}`,
    `      ${result.detail}`,
    ...(result.steps ?? []).map((step) => `      ${MARKS[step.outcome]}  ${step.name}: ${step.detail}`),
  ];
  return print(lines.map((text) => `${inert(text)}\n`).join(''));
}

async function probe(run: Invocation, connection: string, check: CheckOf<'probe'>, yes: boolean): Promise<CheckResult> {
  const plan = await run.api.call('checks.probe', { connection, check }, run.signal);
  if (!yes) {
    const facts = plan.facts.map(([label, value]) => `${label}: ${value.replace(/\.$/, '')}.`).join(' ');
    const message = `A probe writes to the broker, so it needs --yes. Its plan: ${facts}`;
    return notRun(plan.refusal ?? { code: 'CONFIRMATION_REQUIRED', message });
  }
  const steps: ProbeStep[] = [];
  const job = await followJob(run, starting(run, plan), (results) => void steps.push(...stepsIn(results)));
  return probeResult(job, steps) ?? notRun(STOPPED);
}

/** Prints in the order of the file. Probes run last, so that no other check meets their scratch topics. */
async function runAll(run: Invocation, listed: ListedCheck[], yes: boolean): Promise<CheckResult[]> {
  const connection = await run.connection();
  const results = new Map<number, CheckResult>();
  let printed = 0;
  async function settle(index: number, result: CheckResult): Promise<void> {
    results.set(index, { ...result, detail: detailWithRemedy(result, describeRemedy) });
    for (; results.has(printed); printed++) await printResult(run, listed[printed]!, results.get(printed)!);
    showProgress(`${results.size} of ${count(listed.length, 'check')}`);
  }
  const failureOf = (error: unknown): Failure => (run.signal.aborted ? STOPPED : toFailure(error));

  let cause = STOPPED;
  try {
    const input = { connection, checks: listed.map(({ check }) => check) };
    for await (const { index, result } of run.api.stream('checks.run', input, run.signal)) await settle(index, result);
  } catch (error) {
    cause = failureOf(error);
  }
  for (const [index, { check }] of listed.entries()) {
    if (results.has(index)) continue;
    const probing = check.check === 'probe' ? probe(run, connection, check, yes) : Promise.resolve(notRun(cause));
    await settle(index, await probing.catch((error: unknown) => notRun(failureOf(error))));
  }
  showProgress(null);
  return listed.map((_, index) => results.get(index)!);
}

async function check(run: Invocation, file: string | undefined, options: CheckOptions): Promise<void> {
  if (options.schema) return print(`${JSON.stringify(checkFileJsonSchema(), null, run.options.json ? 0 : 2)}\n`);
  if (file === undefined)
    throw new WeirError('INVALID_INPUT', 'Name a check file.', { hint: 'See `weir check --help`.' });
  const writeReport = await openReport(file, options.junit);
  const { checks, mistakes } = await run.api.call('checks.load', { file: run.api.grantFile(file, 'read') }, run.signal);
  if (mistakes.length > 0) return writeReport(reportMistakes(run, file, mistakes));
  if (options.validate) {
    if (!run.options.json) return print(`${inert(file)} has ${count(checks.length, 'check')} and no mistakes.\n`);
    return printJson(checks.map(({ name, line, check: fields }) => ({ ...fields, name, line })));
  }
  const results = await runAll(run, checks, options.yes ?? false);
  if (!run.options.json) await print(`\n${describeResults(results)}\n`);
  if (results.some(({ passed }) => !passed)) run.status = CHECK_FAILED;
  await writeReport(checks.map((listed, index) => ({ ...listed, result: results[index]! })));
}

export function addCheckCommand(program: Command, run: Invocation): void {
  program
    .command('check')
    .description('run a YAML file of expectations; the status is 1 if any fails')
    .argument('[file]')
    .option('--junit <file>', 'also write the results as JUnit XML')
    .option('-y, --yes', 'run its probes, which write to a scratch topic')
    .addOption(new Option('--validate', 'only look for mistakes in the file, without connecting').conflicts('junit'))
    .option('--schema', 'print the JSON Schema of check files, for editors')
    .action((file: string | undefined, options: CheckOptions) => check(run, file, options));
}
