import { expect } from 'vitest';
import { offered } from '../../electron/brokers/adapter.ts';
import { START } from '../../shared/model/offset.ts';
import { onCapabilities } from './faults.ts';
import type { Fault } from './faults.ts';
import { NotApplicable } from './subject.ts';
import type { Suite } from './subject.ts';

const NO_MARKS = 'The adapter gives no marks of progress.';
const TROUBLES = ['unavailable', 'blocked', 'expired', 'scaling', 'replication'];
const FIVE = Array.from({ length: 5 }, (_, seq) => ({ key: 'one', value: `v${seq}`, headers: [] }));

export const healthSuite: Suite = {
  async 'a sound topic shows no trouble'({ subject, open, signal }) {
    const name = await subject.createTopic();
    const health = offered(await open(name), 'health')!;
    if (!TROUBLES.some((ask) => ask in health)) {
      throw new NotApplicable('The adapter reports no kind of trouble.');
    }
    await subject.write(name, FIVE);
    await subject.consume!(name, 'health', 1);
    for (const ask of ['unavailable', 'blocked', 'expired'] as const)
      expect((await health[ask]?.(signal)) ?? []).toEqual([]);
    expect((await health.scaling?.(signal)) ?? null).toBeNull();
    for (const { inSync, wanted } of (await health.replication?.(signal)) ?? [])
      expect(inSync).toBe(wanted - (subject.lostReplicas ?? 0));
  },

  async 'a mark of progress does not move with a write'({ subject, open, signal }) {
    if (!offered(await open(), 'health')!.progress) throw new NotApplicable(NO_MARKS);
    const name = await subject.createTopic();
    await subject.write(name, FIVE);
    await subject.consume!(name, 'health', 1);
    const health = offered(await open(name), 'health')!;
    const marks = async () =>
      (await health.progress!(signal)).filter((one) => one.subscription === 'health').map(({ mark }) => mark);
    const backlog = async () =>
      (await offered(await open(name), 'positions')!.list(signal)).subscriptions.find((one) => one.name === 'health')
        ?.backlog;
    const before = await marks();
    const behind = await backlog();
    expect(before).not.toEqual([]);
    await subject.write(name, FIVE);
    expect(await backlog()).toBeGreaterThan(behind!);
    expect(await marks()).toEqual(before);
  },

  async 'a cut that comes with a mark is where the subscription stands'({ subject, open, signal }) {
    if (!offered(await open(), 'health')!.progress) throw new NotApplicable(NO_MARKS);
    const name = await subject.createTopic();
    await subject.write(
      name,
      ['a', 'b', 'c'].map((value) => ({ key: 'one', value, headers: [] })),
    );
    await subject.consume!(name, 'health', 1);
    const topic = await open(name);
    const { cuts } = await offered(topic, 'positions')!.locate('health', signal);
    const progress = await offered(topic, 'health')!.progress!(signal);
    expect(progress).not.toEqual([]);
    if (progress.every(({ cut }) => cut === undefined)) throw new NotApplicable('Its marks come without a cut.');
    expect(progress.filter(({ part, cut }) => cut !== undefined && cut !== cuts[part])).toEqual([]);
  },
};

export const healthFaults: Fault[] = [
  {
    name: 'calls a served part unavailable',
    suite: 'health',
    caughtBy: 'a sound topic',
    spoil: onCapabilities((topic) => ({
      health: { ...offered(topic, 'health'), unavailable: async () => [{ part: '0', reason: 'None' }] },
    })),
  },
  {
    name: 'marks progress by the backlog',
    suite: 'health',
    caughtBy: 'a mark of progress',
    spoil: onCapabilities((topic) => {
      const health = offered(topic, 'health')!;
      const progress: typeof health.progress = async (signal) => {
        const { subscriptions } = await offered(topic, 'positions')!.list(signal);
        return (await health.progress!(signal)).map((one) => ({ ...one, mark: String(subscriptions[0]?.backlog) }));
      };
      return { health: { ...health, progress } };
    }),
  },
  {
    name: 'puts every subscription at the start',
    suite: 'health',
    caughtBy: 'a cut that comes',
    spoil: onCapabilities((topic) => {
      const health = offered(topic, 'health')!;
      const progress: typeof health.progress = async (signal) =>
        (await health.progress!(signal)).map((one) => ({ ...one, cut: START }));
      return { health: { ...health, progress } };
    }),
  },
];
