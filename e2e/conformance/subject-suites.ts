import { expect } from 'vitest';
import { offered } from '../../electron/brokers/adapter.ts';
import type { PartLog } from '../../electron/brokers/adapter.ts';
import { TEST_PERMIT } from '../support/write-permit.ts';
import { onCapabilities, patched } from './faults.ts';
import type { Fault } from './faults.ts';
import { fullestPart, readRange } from './subject.ts';
import type { Suite } from './subject.ts';

export const subjectSuites: Record<'subjects' | 'pause', Suite> = {
  subjects: {
    async 'a filter gives exactly the messages that match, and a key at least its own'({ open, signal }) {
      const topic = await open();
      const { part, seen } = await fullestPart(topic, signal);
      const subjects = offered(topic, 'subjects')!;
      const through = (log: PartLog) => readRange(patched(topic, { log: () => log }), part, signal);
      const key = seen[3]!.key!;
      const own = seen.filter((message) => message.key === key);
      expect(await through(subjects.matching(part, key))).toEqual(own);
      expect(await through(subjects.ofKey(part, Buffer.from(key)))).toEqual(expect.arrayContaining(own));
      expect(() => subjects.matching(part, 'two words')).toThrow(expect.objectContaining({ code: 'INVALID_INPUT' }));
    },
  },

  pause: {
    async 'a subscription is paused until the time given, and gets its messages once resumed'({
      subject,
      open,
      signal,
    }) {
      const name = await subject.createTopic();
      await subject.subscribe!(name, 'billing');
      const topic = await open(name);
      const pausedUntil = async () => (await offered(topic, 'positions')!.list(signal)).subscriptions[0]?.pausedUntil;
      const until = Date.now() + 3_600_000;
      await offered(topic, 'pause')!.set('billing', until, signal, TEST_PERMIT);
      expect(await pausedUntil()).toBe(new Date(until).toISOString());
      await subject.write(name, [{ key: 'one', value: 'a', headers: [] }]);
      await offered(topic, 'pause')!.set('billing', null, signal, TEST_PERMIT);
      expect(await pausedUntil()).toBeUndefined();
      expect(await subject.consume!(name, 'billing', 1)).toEqual(['a']);
    },
  },
};

export const subjectFaults: Fault[] = [
  {
    name: 'ignores the filter',
    suite: 'subjects',
    caughtBy: 'a filter gives',
    spoil: onCapabilities((topic) => ({
      subjects: { ...offered(topic, 'subjects')!, matching: (part) => topic.log(part) },
    })),
  },
  {
    name: 'never resumes',
    suite: 'pause',
    caughtBy: 'a subscription is paused',
    spoil: onCapabilities((topic) => ({
      pause: {
        set: async (name, until, signal) => {
          if (until !== null) await offered(topic, 'pause')!.set(name, until, signal, TEST_PERMIT);
        },
      },
    })),
  },
];
