import { expect } from 'vitest';
import type { LogEntry } from '../../electron/log/entry.ts';
import { builtCli } from './cli.ts';
import type { Outcome } from './cli.ts';
import { scratchFolder } from './engine.ts';
import { leaked } from './secrets.ts';

/** Part of every secret and of all message content in these tests, so that one search finds any leak. */
export const MARKER = 'mArKeR';

export interface VerboseRun extends Outcome {
  log: LogEntry[];
}

export type VerboseCli = (args: string[], stdin?: string) => Promise<VerboseRun>;

/** Runs commands with `--verbose --json`. Each run checks that stderr keeps its contract and that its log has no marker. */
export async function verboseCli(flags: string[], home = scratchFolder()): Promise<VerboseCli> {
  const start = await builtCli(home);
  return async (args, stdin = '') => {
    const running = start([...flags, ...args, '--verbose', '--json']);
    running.child.stdin.end(stdin);
    const outcome = await running.ended;
    const notices = outcome.notices();
    const log = notices.flatMap((notice) => (notice.log ? [notice.log as unknown as LogEntry] : []));
    expect(log.length).toBeGreaterThan(0);
    expect(leaked([MARKER], JSON.stringify(log)), JSON.stringify(log)).toEqual([]);
    expect(outcome.lines().filter((line) => 'log' in line)).toEqual([]);
    expect(notices.slice(0, -1).filter((notice) => 'error' in notice)).toEqual([]);
    return { ...outcome, log };
  };
}

/** Writes a marked message, finds it, and fails in ways whose errors quote a marker. Gives all that was logged. */
export async function useMarkedMessages(weir: VerboseCli, topic: string, own: object = {}): Promise<LogEntry[]> {
  const message = {
    key: { text: `${MARKER}-key` },
    value: { text: JSON.stringify({ [MARKER]: `${MARKER}-value` }) },
    ...own,
  };
  const produced = await weir(['produce', topic, '--yes'], `${JSON.stringify(message)}\n`);
  expect(produced.status, produced.stdout + produced.stderr).toBe(0);
  const [found, badFilter, missingKey] = await Promise.all([
    weir(['read', topic, '--contains', MARKER, '--where', `value.${MARKER} == "${MARKER}-value"`]),
    weir(['read', topic, '--where', `${MARKER} == 1`]),
    weir(['key', 'get', topic, `${MARKER}.absent`]),
  ]);
  expect(found.lines()).toHaveLength(1);
  for (const failed of [badFilter, missingKey])
    expect(JSON.stringify(failed.notices().at(-1)?.error)).toContain(MARKER);
  return [produced, found, badFilter, missingKey].flatMap(({ log }) => log);
}

export function entryWith(fields: object): unknown {
  return expect.objectContaining(fields);
}
