import { once } from 'node:events';
import { expect, test } from 'vitest';
import type { Hole } from '../../shared/model/coverage.ts';
import type { Outcome, RunningCli } from './cli.ts';

/** Together they are several times what a read fetches ahead. */
export const LARGE = { count: 600, value: `"${'x'.repeat(64_000)}"` };

export interface Overtaking {
  start(args: string[]): RunningCli;
  /** A new topic with the `LARGE` messages, numbered from 1. */
  fill(): Promise<string>;
  /** Each takes away all that the topic has, or all but the last 10. */
  ways: [name: string, left: 0 | 10, happen: (topic: string) => Promise<unknown>][];
}

export function holesOf({ notices }: Outcome): Hole[] {
  return notices().flatMap(({ warning }) => (warning?.holes ?? []) as Hole[]);
}

/** The rows and the holes together account for every message, once. */
function expectAccounted(rows: Record<string, unknown>[], last: Outcome, left: number): void {
  const holes = holesOf(last);
  expect([last.status, [...new Set(holes.map(({ reason }) => reason))]]).toEqual([4, ['removed']]);
  const named = holes.flatMap(({ from, to }) =>
    Array.from({ length: Number(to) - Number(from) }, (_, index) => Number(from) + index),
  );
  const read = rows.map(({ position }) => Number(String(position).slice(2)));
  expect([...read, ...named].sort((one, other) => one - other)).toEqual(
    Array.from({ length: LARGE.count }, (_, index) => index + 1),
  );
  expect(Number(holes.at(-1)!.to)).toBe(LARGE.count + 1 - left);
}

/** Through the command line, for a broker whose offsets are whole numbers. */
export function testOvertakenReads(overtaking: Overtaking): void {
  async function stalled(topic: string): Promise<RunningCli> {
    const run = overtaking.start(['read', topic, '--json']);
    await once(run.child.stdout, 'data');
    run.child.stdout.pause();
    return run;
  }

  test.each(overtaking.ways)('%s ahead of a slow read is a hole, with status 4', async (_, left, happen) => {
    const topic = await overtaking.fill();
    const run = await stalled(topic);
    await happen(topic);
    run.child.stdout.resume();
    expectAccounted((await run.ended).lines(), run, left);
  });

  test.each(overtaking.ways)('%s ahead of --resume is a hole, with status 4', async (_, left, happen) => {
    const topic = await overtaking.fill();
    const run = await stalled(topic);
    run.child.kill('SIGINT');
    run.child.stdout.resume();
    const token = (await run.ended).notices().find(({ warning }) => warning?.resume)?.warning?.resume;
    await happen(topic);
    const resumed = await overtaking.start(['read', topic, '--json', '--resume', String(token)]).ended;
    expectAccounted([...run.lines(), ...resumed.lines()], resumed, left);
  });
}
