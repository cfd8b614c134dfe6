import { join } from 'node:path';
import { rolldown } from 'rolldown';
import { DIST, inProject } from '../../build/project.ts';
import { sharedPulsar } from '../servers/pulsar.ts';
import { sharedPulsarFlags } from '../support/cli.ts';
import { createTopic, reshape } from '../support/pulsar-topics.ts';
import { witnessCommand } from '../witnesses/pulsar.ts';
import type { GenerateRequest, Witness } from '../witnesses/pulsar.ts';
import { median, timeProcess } from './harness.ts';
import type { ProcessRun } from './harness.ts';

/** A run that found the wrong number of things measured the wrong work. */
export function checked(run: ProcessRun, who: string, found: number, expected: number): ProcessRun {
  if (found !== expected) throw new Error(`${who} found ${found}, not ${expected}.`);
  return run;
}

export async function throughGrep(name: string, command: string[], matches: number): Promise<ProcessRun> {
  const run = await timeProcess('sh', ['-c', '"$@" | grep -cF needle', 'sh', ...command]);
  return checked(run, name, Number(run.stdout), matches);
}

/** Half of the messages before a split and half after it. */
export async function topicAcrossSplit(
  witness: Witness,
  namespace: string,
  request: Omit<GenerateRequest, 'topic'>,
): Promise<string> {
  const topic = await createTopic(namespace, 'scalable');
  const count = request.count / 2;
  await witness.generate({ ...request, topic, count });
  await reshape(topic, 'split/0');
  await witness.generate({ ...request, topic, count, firstSeq: count });
  return topic;
}

export async function javaTextSearch(topic: string, count: number, matches: number): Promise<ProcessRun> {
  const { program, args } = await witnessCommand();
  const run = await timeProcess(program, [
    ...args,
    'TextSearch',
    sharedPulsar().serviceUrl,
    topic,
    'needle',
    String(count),
  ]);
  return checked(run, 'Java', Number(run.stdout), matches);
}

let floorScript: Promise<string> | undefined;

/** Bundled as the command line is, so that neither pays for loading TypeScript. */
async function bundleFloor(): Promise<string> {
  const file = join(DIST, 'bench-floor.js');
  await using build = await rolldown({
    input: inProject('e2e/bench/floor.ts'),
    platform: 'node',
    external: /^[@a-z][^:]*$/,
  });
  await build.write({ file, codeSplitting: false });
  return file;
}

export async function receiveOnly(topic: string, count: number): Promise<ProcessRun> {
  const run = await timeProcess(process.execPath, [
    await (floorScript ??= bundleFloor()),
    sharedPulsar().serviceUrl,
    topic,
  ]);
  return checked(run, 'The floor', Number(run.stdout), count);
}

export const BENCH_HOME = { WEIR_HOME: join(DIST, 'bench-home') };

/** The arguments with which Node runs the built command line with --json. */
export function weirArguments(args: string[], target: string[]): string[] {
  return [inProject('bin/weir.js'), ...target, '--json', ...args];
}

/** Runs the built command line with --json, which must print this many lines. */
export async function weir(args: string[], lines: number, target = sharedPulsarFlags()): Promise<ProcessRun> {
  const run = await timeProcess(process.execPath, weirArguments(args, target), BENCH_HOME);
  return checked(run, `weir ${args.join(' ')}`, run.lines, lines);
}

/** Runs the built command line, which must end with this error. */
export async function refusedByWeir(args: string[], code: string): Promise<ProcessRun> {
  const command = [process.execPath, ...weirArguments(args, sharedPulsarFlags())];
  const run = await timeProcess('sh', ['-c', '! "$@" 2>&1', 'sh', ...command], BENCH_HOME);
  if (!run.stdout.includes(`"code":"${code}"`)) throw new Error(`Weir did not end with ${code}: ${run.stdout}`);
  return run;
}

/** For a namespace with one queue. */
export async function countLetters(namespace: string): Promise<number> {
  const { stdout } = await weir(['dlq', 'list', '--namespace', namespace], 1);
  return (JSON.parse(stdout) as { count: number }).count;
}

/** For so much output that taking it in here would cost as much as making it. The shell becomes the command. */
export async function throughLineCount(name: string, command: string[], lines: number): Promise<ProcessRun> {
  const run = await timeProcess('bash', ['-c', 'exec "$@" > >(wc -l)', 'bash', ...command], BENCH_HOME);
  return checked(run, name, Number(run.stdout), lines);
}

export interface Summary {
  seconds: number;
  firstOutputMilliseconds: number;
  peakMegabytes: number;
}

/** Medians, with the contenders taking turns so that a slow minute falls on them all. The first round only warms up. */
export async function race<Name extends string>(
  rounds: number,
  contenders: Record<Name, () => Promise<ProcessRun>>,
): Promise<Record<Name, Summary>> {
  const entries = Object.entries<() => Promise<ProcessRun>>(contenders).map(([name, run]) => ({
    name,
    run,
    runs: [] as ProcessRun[],
  }));
  for (let round = 0; round <= rounds; round++) for (const { run, runs } of entries) runs.push(await run());
  const summaries = entries.map(({ name, runs: [, ...runs] }) => [
    name,
    {
      seconds: median(runs.map(({ milliseconds }) => milliseconds)) / 1000,
      firstOutputMilliseconds: median(runs.map(({ firstOutputMilliseconds }) => firstOutputMilliseconds ?? NaN)),
      peakMegabytes: Math.max(...runs.map(({ peakMegabytes }) => peakMegabytes)),
    },
  ]);
  return Object.fromEntries(summaries) as Record<Name, Summary>;
}
