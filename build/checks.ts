import { mkdir, readFile, rm } from 'node:fs/promises';
import { provideSharedKafka } from '../e2e/servers/kafka.ts';
import { provideSharedPulsar } from '../e2e/servers/pulsar.ts';
import { build } from './build.ts';
import { inProject, sayFailure } from './project.ts';
import { runTool } from './tools.ts';

interface Tally {
  passed: number;
  failed: number;
}

type Stage = [name: string, run: () => Promise<Tally>];

const TYPE_CHECKED_PROJECTS = ['shared', 'electron', 'renderer', 'build'];
const REPORTS = inProject('test-results', 'reports');

function asOneCheck(passed: boolean): Tally {
  return { passed: Number(passed), failed: Number(!passed) };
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
  const { passed, failed } = count(JSON.parse(await readFile(file, 'utf8')) as Report);
  return { passed, failed: Math.max(failed, Number(!succeeded)) };
}

function runVitest(project: string): Promise<Tally> {
  const reporters = ['--reporter=default', '--reporter=json'];
  return tallyReport<{ numPassedTests: number; numFailedTests: number }>(
    project,
    (file) => runTool('vitest', ['run', '--project', project, ...reporters, `--outputFile.json=${file}`]),
    (report) => ({ passed: report.numPassedTests, failed: report.numFailedTests }),
  );
}

function runPlaywright(): Promise<Tally> {
  return tallyReport<{ stats: { expected: number; unexpected: number; flaky: number } }>(
    'window',
    (file) => runTool('playwright', ['test', '--reporter=list,json'], { PLAYWRIGHT_JSON_OUTPUT_FILE: file }),
    ({ stats }) => ({ passed: stats.expected, failed: stats.unexpected + stats.flaky }),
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
  const total: Tally = { passed: 0, failed: 0 };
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
    summary.push(`${tally.failed > 0 ? 'FAIL' : 'ok  '}  ${name} (${Math.round((Date.now() - startedAt) / 1000)} s)`);
  }
  console.log(`\n${summary.join('\n')}\n\n${total.passed} passed, ${total.failed} failed`);
  process.exitCode = total.failed > 0 ? 1 : 0;
}

export function lint(): Promise<void> {
  return runStages(STATIC_STAGES);
}

export async function test(): Promise<void> {
  // The tests start dozens of short-lived JVMs, whose optimising compiler costs more than it saves.
  process.env.JAVA_TOOL_OPTIONS ??= '-XX:TieredStopAtLevel=1';
  let server: Promise<() => Promise<void>> | undefined;
  const withPulsar = (run: () => Promise<Tally>) => (): Promise<Tally> => (server ??= provideSharedPulsar()).then(run);
  let kafka: typeof server;
  const withKafka = (run: () => Promise<Tally>) => (): Promise<Tally> => (kafka ??= provideSharedKafka()).then(run);
  await runStages([
    ...STATIC_STAGES,
    ['build', () => build().then(() => asOneCheck(true))],
    ['unit tests', () => runVitest('unit')],
    ['server tests', withPulsar(() => runVitest('server'))],
    ['Kafka tests', withKafka(() => runVitest('kafka'))],
    ['window tests', withPulsar(withKafka(runPlaywright))],
  ]);
  // A server that failed to start has been reported by its stages.
  for (const starting of [server, kafka]) await (await starting?.catch(() => undefined))?.();
}
