import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { Job } from '../../shared/model/change.ts';
import { builtCli } from './cli.ts';

export interface KilledProduce {
  home: string;
  /** The connection's flags. */
  flags: string[];
  topic: string;
  key: string;
  count: number;
  /** Whether the file is CSV, and not Weir's own. */
  asCsv?: boolean;
  /** What the broker's own client reads, in order. */
  values(): Promise<string[]>;
}

/**
 * Kills a produce after its first results, overwrites its file and resumes it. The value of a line is its number.
 * Checks that only lines reported as unknown are missing, and none is doubled or out of order. Gives their count.
 */
export async function killAndResumeProduce(trial: KilledProduce): Promise<number> {
  const { home, flags, topic, key, count, asCsv } = trial;
  const cli = await builtCli(home);
  const file = join(home, `${crypto.randomUUID()}.jsonl`);
  const lines = Array.from({ length: count }, (_, index) => index + 1);
  const drafts = lines.map((line) => JSON.stringify({ key: { text: key }, value: { text: String(line) } }));
  const rows = lines.map((line) => `${key},${line}`);
  writeFileSync(file, (asCsv ? ['key,value', ...rows] : drafts).join('\n'));
  const format = asCsv ? ['--format', 'csv', '--key-field', 'key', '--value-field', 'value'] : [];
  const first = cli(['produce', topic, file, ...flags, ...format, '--yes', '--json']);
  await Promise.race([once(first.child.stdout, 'data'), first.ended]);
  first.child.kill('SIGKILL');
  await first.ended;
  writeFileSync(file, 'changed since');

  const [job] = (await cli(['jobs', '--json']).ended).lines() as unknown as Job[];
  expect(job, first.stderr).toMatchObject({ state: 'interrupted', resumable: true });
  const resumed = await cli(['jobs', 'resume', job!.id, '--json']).ended;
  const unknown = new Set(
    resumed.lines().flatMap(({ outcome, line }) => (outcome === 'unknown' ? [Number(line) - Number(asCsv ?? 0)] : [])),
  );
  expect(resumed.lines().at(-1), resumed.stderr).toMatchObject({
    sent: count - unknown.size,
    unknown: unknown.size,
    failed: 0,
    skipped: 0,
  });
  expect(resumed.status).toBe(unknown.size > 0 ? 4 : 0);
  const stored = (await trial.values()).map(Number);
  const present = new Set(stored);
  expect(stored).toEqual(lines.filter((line) => present.has(line) || !unknown.has(line)));
  return unknown.size;
}
