import { execFile } from 'node:child_process';
import { chmodSync, existsSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import type { LogEntry } from './entry.ts';
import { LogFile, logPaths } from './log-file.ts';

const entry = (count: number): LogEntry => ({ at: 'T', level: 'info', area: 'test', message: 'Line', count });

function newHome(): { home: string; current: string; previous: string } {
  const home = mkdtempSync(join(tmpdir(), 'weir-log-'));
  onTestFinished(() => rmSync(home, { recursive: true }));
  return { home, ...logPaths(home) };
}

function entriesIn(...paths: string[]): (LogEntry & { pid: number })[] {
  const lines = paths.flatMap((path) => readFileSync(path, 'utf8').split('\n'));
  return lines.filter(Boolean).map((line) => JSON.parse(line) as LogEntry & { pid: number });
}

it('keeps the newest lines in two capped files', () => {
  const { home, current, previous } = newHome();
  const file = new LogFile(home, 1000);
  for (let count = 1; count <= 100; count++) file.write(entry(count));
  const counts = entriesIn(previous, current).map(({ count }) => count);
  expect(counts.length).toBeGreaterThan(10);
  expect(counts).toEqual(counts.map((_, index) => 101 - counts.length + index));
  for (const path of [current, previous]) expect(statSync(path).size).toBeLessThanOrEqual(1000);
});

it.skipIf(process.platform === 'win32')('lets only its owner read it, even if it was opened up', () => {
  const { home, current } = newHome();
  new LogFile(home).write(entry(1));
  expect([dirname(current), current].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
  chmodSync(current, 0o644);
  new LogFile(home).write(entry(2));
  expect(statSync(current).mode & 0o777).toBe(0o600);
});

it('holds nothing that a terminal would obey', () => {
  const { home, current } = newHome();
  const topic = 'a\n\u001b[2J\u009b\u202eé';
  new LogFile(home).write({ ...entry(1), topic });
  expect(readFileSync(current, 'latin1')).toMatch(/^[ -~]+\n$/);
  expect(entriesIn(current)[0]!.topic).toBe(topic);
});

it('goes on after its folder could not be written, and says how much was lost', () => {
  const { home, current } = newHome();
  const file = new LogFile(home);
  writeFileSync(dirname(current), 'in the way');
  file.write(entry(1));
  file.write(entry(2));
  rmSync(dirname(current));
  file.write(entry(3));
  expect(entriesIn(current)).toMatchObject([{ level: 'warning', count: 2 }, entry(3)]);
});

it('takes whole lines from two processes, and stays capped while both rotate it', async () => {
  const writeFromTwo = async (home: string, maxBytes: number): Promise<void> => {
    const source = `
      const { LogFile } = require(${JSON.stringify(join(import.meta.dirname, 'log-file.ts'))});
      const file = new LogFile(${JSON.stringify(home)}, ${maxBytes});
      for (let count = 0; count < 2000; count++) file.write({ message: 'Line', count });`;
    await Promise.all([1, 2].map(() => promisify(execFile)(process.execPath, ['-e', source])));
  };
  const [roomy, small] = [newHome(), newHome()];
  await Promise.all([writeFromTwo(roomy.home, 1e6), writeFromTwo(small.home, 5000)]);
  const byProcess = Map.groupBy(entriesIn(roomy.current), ({ pid }) => pid);
  expect([...byProcess.values()].map(({ length }) => length)).toEqual([2000, 2000]);
  const left = [small.previous, small.current].filter((path) => existsSync(path));
  expect(new Set(entriesIn(...left).map(({ message }) => message))).toEqual(new Set(['Line']));
  // Both may find room for a last line at the same moment.
  for (const path of left) expect(statSync(path).size).toBeLessThan(5100);
});

it.skipIf(process.platform === 'win32')('starts a new line after a disk that took only half of one', async () => {
  const { home, current } = newHome();
  const source = `
    const { LogFile } = require(${JSON.stringify(join(import.meta.dirname, 'log-file.ts'))});
    const file = new LogFile(${JSON.stringify(home)});
    for (let count = 0; count < 100; count++) file.write({ message: 'Line', count });
    require('node:fs').truncateSync(${JSON.stringify(current)}, 10);
    file.write({ message: 'Last' });`;
  // Past this limit on a file's size, writes fail as they do on a full disk.
  await promisify(execFile)('sh', ['-c', 'ulimit -f 1 && exec "$0" -e "$1"', process.execPath, source]);
  const [half, ...whole] = readFileSync(current, 'utf8').trimEnd().split('\n');
  expect(half).toHaveLength(10);
  expect(whole.map((line) => JSON.parse(line) as LogEntry)).toMatchObject([{ level: 'warning' }, { message: 'Last' }]);
});
