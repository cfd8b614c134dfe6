import { expect, test } from 'vitest';
import type { Part } from '../../../../shared/model/topic.ts';
import type { OpenedTopic } from '../opened-topic.ts';
import { pulsarHeads } from './heads.ts';

test('segments that are missing from the sequence of ids are named as pruned', async () => {
  const parts = ['2', '3', '4'].map((id) => ({ id, parents: ['1'] }) as Part);
  const caveats = pulsarHeads({} as OpenedTopic).caveats({ topic: 't', epoch: 2, parts }, new AbortController().signal);
  expect(await caveats).toEqual([expect.stringContaining('pruned segments 0, 1,')]);
});
