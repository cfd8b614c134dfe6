import { expect, test } from 'vitest';
import type { Batch, RawRecord } from '../../../brokers/block.ts';

import type { Selection } from '../task.ts';
import { isEvaluating, shareClock } from './filter-clock.ts';
import { filterBlock } from './filter-block.ts';

const clock = new Int32Array(1);
shareClock(clock);

/** Filters one message, and gives the steps during which the clock ran. */
async function timedSteps(selection: Selection): Promise<string[]> {
  const timed = new Set<string>();
  const note = <T>(step: string, result: T): T => (isEvaluating(clock[0]!) && timed.add(step), result);
  const plain = { offset: '1', publishedAt: 0, eventAt: null, key: null, headers: [], state: 'plain', details: {} };
  const record = {
    ...plain,
    get value() {
      return note('decoding', Buffer.from('{"n":1}'));
    },
    get producer() {
      return note('evaluating', 'p');
    },
  } as unknown as RawRecord;
  const records = (): RawRecord[] => note('unpacking', [record]);
  const batch: Batch = {
    count: 1,
    earliestTime: 0,
    latestTime: 0,
    schemaVersion: undefined,
    verbatim: () => null,
    records,
  };
  const block = { bytes: new Uint8Array(0), from: '1', to: '2', messages: 1, units: 1, schemaVersions: [] };
  const task = { blockFormat: '', block, topic: 't', part: '0', decodings: {}, override: null, selection };
  const run = await filterBlock({ ...task, thoroughMessages: 1, problemsWanted: 0 }, () => note('unpacking', [batch]));
  expect(run.hits).toHaveLength(1);
  expect(isEvaluating(clock[0]!)).toBe(false);
  return [...timed];
}

test('a read without a filter never runs the clock', async () => {
  expect(await timedSteps({ criteria: { contains: 'n' }, shape: 'whole' })).toEqual([]);
});

test('a filter or a column runs it for its own work, and not for the decoding that it asks for', async () => {
  const where = 'value.n == 1 && producer == "p"';
  expect(await timedSteps({ criteria: { where }, shape: 'whole' })).toEqual(['evaluating']);
  expect(await timedSteps({ criteria: {}, columns: [where], shape: 'cell' })).toEqual(['evaluating']);
});
