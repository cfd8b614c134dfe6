import { mkdir, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { installServers } from '../e2e/servers/install.ts';
import { provideSharedKafka } from '../e2e/servers/kafka.ts';
import { provideSharedPulsar } from '../e2e/servers/pulsar.ts';
import { build } from './build.ts';
import { inProject, sayFailure } from './project.ts';
import { runTool } from './tools.ts';

interface Tally {
  passed: number;
  failed: number;
  skipped: number;
}

interface VitestReport {
  numPassedTests: number;
  numFailedTests: number;
  numPendingTests: number;
}

interface PlaywrightReport {
  stats: { expected: number; unexpected: number; skipped: number };
}

type Stage = [name: string, run: () => Promise<Tally>];

const TYPE_CHECKED_PROJECTS = ['shared', 'electron', 'renderer', 'build'];
const REPORTS = inProject('test-results', 'reports');

function asOneCheck(passed: boolean): Tally {
  return { passed: Number(passed), failed: Number(!passed), skipped: 0 };
}

/** A runner can fail with no failing test, as when its set-up throws; that counts as one failure. */
async function tallyReport<Report>(
  name: string,
  run: (file: string) => Promise<boolean>,
  count: (report: Report) => Tally,
): Promise<Tally> {
  const file = `${REPORTS}/${name}.json`;
  await mkdir(REPORTS, { recursive: true });
  await rm(file, { force: true });
  const succeeded = await run(file);
  const tally = count(JSON.parse(await readFile(file, 'utf8')) as Report);
  return { ...tally, failed: Math.max(tally.failed, Number(!succeeded)) };
}

function runVitest(name: string, projects: string): Promise<Tally> {
  const reporters = ['default', 'json', inProject('build', 'skip-reporter.ts')].map((one) => `--reporter=${one}`);
  return tallyReport<VitestReport>(
    name,
    (file) => runTool('vitest', ['run', `--project=${projects}`, ...reporters, `--outputFile.json=${file}`]),
    (report) => ({ passed: report.numPassedTests, failed: report.numFailedTests, skipped: report.numPendingTests }),
  );
}

function runPlaywright(): Promise<Tally> {
  return tallyReport<PlaywrightReport>(
    'window',
    (file) => runTool('playwright', ['test', '--reporter=list,json'], { PLAYWRIGHT_JSON_OUTPUT_FILE: file }),
    ({ stats }) => ({ passed: stats.expected, failed: stats.unexpected, skipped: stats.skipped }),
  );
}

const STATIC_STAGES: Stage[] = [
  ['format', () => runTool('oxfmt', ['--check']).then(asOneCheck)],
  ['lint', () => runTool('oxlint', ['--type-aware', '--deny-warnings']).then(asOneCheck)],
  ...TYPE_CHECKED_PROJECTS.map((project): Stage => [
    `types of ${project}`,
    () => runTool('tsc', ['-p', project]).then(asOneCheck),
  ]),
];

/** Runs every stage, whatever became of the ones before, and prints the totals as the last line. */
async function runStages(stages: Stage[]): Promise<void> {
  const total: Tally = { passed: 0, failed: 0, skipped: 0 };
  const summary: string[] = [];
  for (const [name, run] of stages) {
    console.log(`\n== ${name}`);
    const startedAt = Date.now();
    const tally = await run().catch((error: unknown) => {
      sayFailure(error);
      return asOneCheck(false);
    });
    total.passed += tally.passed;
    total.failed += tally.failed;
    total.skipped += tally.skipped;
    const seconds = Math.round((Date.now() - startedAt) / 1000);
    const skipped = tally.skipped > 0 ? `, ${tally.skipped} skipped` : '';
    summary.push(`${tally.failed > 0 ? 'FAIL' : 'ok  '}  ${name} (${seconds} s${skipped})`);
  }
  console.log(`\n${summary.join('\n')}\n`);
  if (total.skipped > 0) console.log(`${total.skipped} skipped, which count as neither passed nor failed`);
  console.log(`${total.passed} passed, ${total.failed} failed`);
  process.exitCode = total.failed > 0 ? 1 : 0;
}

/** Each stage gets new servers, because a window's watch goes round every topic that earlier tests have left. */
async function withSharedServers(run: () => Promise<Tally>): Promise<Tally> {
  const starting = [provideSharedPulsar(), provideSharedKafka()];
  try {
    await Promise.all(starting);
    return await run();
  } finally {
    const outcomes = await Promise.allSettled(starting);
    await Promise.all(outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value()] : [])));
  }
}

export function lint(): Promise<void> {
  return runStages(STATIC_STAGES);
}

export async function test(): Promise<void> {
  // The tests start dozens of short-lived JVMs, whose optimising compiler and verifier cost more than they save.
  process.env.JAVA_TOOL_OPTIONS ??=
    '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote';
  process.env.NODE_COMPILE_CACHE ??= join(tmpdir(), 'node-compile-cache');
  await runStages([
    ...STATIC_STAGES,
    ['build', () => build().then(() => asOneCheck(true))],
    ['unit tests', () => runVitest('unit', 'unit')],
    ['server installation', () => installServers().then(() => asOneCheck(true))],
    ['server tests', () => withSharedServers(() => runVitest('server', '!unit'))],
    ['window tests', () => withSharedServers(runPlaywright)],
  ]);
}
