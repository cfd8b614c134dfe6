import { spawn } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { StringDecoder } from 'node:string_decoder';
import { setTimeout as sleep } from 'node:timers/promises';
import { runProgram } from '../../electron/sandbox/programs.ts';

export interface Measurement {
  measure: string;
  unit: string;
  ours: number;
  /** What ours is compared with, measured in the same run. The ratio is ours divided by the peer's. */
  peer?: { name: string; value: number };
  /** An upper bound on the ratio, or on ours itself. */
  aim?: { ratioAtMost: number } | { atMost: number };
}

/** The default export of every e2e/bench/NAME.bench.ts. */
export type Benchmark = () => Promise<Measurement[]> | AsyncIterable<Measurement>;

export interface ProcessRun {
  milliseconds: number;
  /** Until the first byte on stdout; null if there was none. */
  firstOutputMilliseconds: number | null;
  /** Peak resident memory, sampled while it runs. NaN on Windows. */
  peakMegabytes: number;
  /** Its start, where it is very long. */
  stdout: string;
  lines: number;
}

const MEMORY_SAMPLE_MS = 20;
const MAX_KEPT_OUTPUT = 128 * 1024 * 1024;
const LINE_FEED = 0x0a;

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

/** Runs one after another, so that no two compete for the processor. */
export async function repeat<T>(times: number, run: () => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  while (results.length < times) results.push(await run());
  return results;
}

export async function medianOf(times: number, run: () => Promise<number>): Promise<number> {
  return median(await repeat(times, run));
}

/** Linux keeps the high-water mark itself; elsewhere only the present size can be had. */
async function residentKilobytes(pid: number): Promise<number> {
  if (process.platform !== 'linux') return Number(await runProgram('ps', ['-o', 'rss=', '-p', String(pid)]));
  return Number(/VmHWM:\s*(\d+)/.exec(await readFile(`/proc/${pid}/status`, 'utf8'))?.[1]);
}

/** Times a whole process, from its start to its exit. Any exit status but 0 throws. */
export async function timeProcess(program: string, args: string[], env: NodeJS.ProcessEnv = {}): Promise<ProcessRun> {
  const startedAt = performance.now();
  const child = spawn(program, args, { env: { ...process.env, ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
  const run: ProcessRun = {
    milliseconds: NaN,
    firstOutputMilliseconds: null,
    peakMegabytes: NaN,
    stdout: '',
    lines: 0,
  };
  const decoder = new StringDecoder();
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => (stderr += text));
  child.stdout.on('data', (bytes: Buffer) => {
    run.firstOutputMilliseconds ??= performance.now() - startedAt;
    if (run.stdout.length < MAX_KEPT_OUTPUT) run.stdout += decoder.write(bytes);
    for (let at = bytes.indexOf(LINE_FEED); at >= 0; at = bytes.indexOf(LINE_FEED, at + 1)) run.lines++;
  });
  child.on('exit', () => (run.milliseconds = performance.now() - startedAt));
  const closed = new Promise((resolve, reject) => child.on('close', resolve).on('error', reject));
  while (child.pid !== undefined && Number.isNaN(run.milliseconds)) {
    const megabytes = (await residentKilobytes(child.pid).catch(() => NaN)) / 1024;
    if (megabytes > (run.peakMegabytes || 0)) run.peakMegabytes = megabytes;
    await sleep(MEMORY_SAMPLE_MS);
  }
  if ((await closed) !== 0) throw new Error(`${program} failed (${child.exitCode ?? child.signalCode}): ${stderr}`);
  return run;
}
