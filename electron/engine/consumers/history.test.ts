import { expect, test } from 'vitest';
import { secondsToCatchUp } from '../../../shared/model/consumers.ts';
import type { BacklogSample, Subscription } from '../../../shared/model/consumers.ts';
import { MAX_SAMPLES, withSample } from './history.ts';

function recorded(samples: number, backlogAt: (index: number) => number | null): BacklogSample[] {
  let history = {};
  for (let index = 0; index < samples; index++) {
    const subscription = { name: 'constructor', backlog: backlogAt(index), messagesOutPerSecond: null } as Subscription;
    history = withSample(history, [subscription], index * 2000);
  }
  return Object.values<BacklogSample[]>(history)[0]!;
}

test('a long history stays bounded, keeps its start, and is densest at its end', () => {
  const samples = recorded(3000, () => 1);
  expect([samples.length, samples[0]!.at, samples.at(-1)!.at - samples.at(-2)!.at]).toEqual([MAX_SAMPLES, 0, 2000]);
  expect(samples[1]!.at).toBeGreaterThan(20_000);
});

test('the time to catch up follows the recent trend, and is unknown without one', () => {
  expect(secondsToCatchUp(recorded(11, (index) => 1000 - index * 20))).toBe(80);
  expect(secondsToCatchUp(recorded(11, (index) => 1 + index))).toBe(Infinity);
  expect(secondsToCatchUp(recorded(11, (index) => (index === 10 ? null : 0)))).toBeNull();
  expect(secondsToCatchUp(recorded(1, () => 5))).toBeNull();
});
