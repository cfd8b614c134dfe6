import { describe, expect, test } from 'vitest';
import { offered } from '../../electron/brokers/adapter.ts';
import type { Adapter } from '../../electron/brokers/adapter.ts';
import { CAPABILITY_NAMES } from '../../shared/model/topic.ts';
import { capabilitySuites } from './capability-suites.ts';
import { changeFaults } from './change-faults.ts';
import { coreSuite } from './core-suite.ts';
import { coverageFaults, coverageSuite } from './coverage-suite.ts';
import { deadLetterFaults } from './dead-letter-suite.ts';
import { faults } from './faults.ts';
import { healthFaults } from './health-suite.ts';
import { positionFaults } from './position-faults.ts';
import { writeSample } from './subject.ts';
import type { Subject, Suite } from './subject.ts';
import { subjectFaults } from './subject-suites.ts';

/**
 * Declares the tests for a subject: the core suite, and one for each capability that its topics offer.
 * With `testTheSuites`, for all suites or those named, each fault that applies must also be caught by its rule.
 */
export async function conform(
  title: string,
  subject: Subject,
  { testTheSuites = false }: { testTheSuites?: boolean | string[] } = {},
): Promise<void> {
  const sample = await writeSample(subject);
  const topic = await subject.adapter.openTopic(sample.name, new AbortController().signal);
  const suites = new Map<string, Suite>([['core', { ...coreSuite, ...coverageSuite }]]);
  for (const name of CAPABILITY_NAMES) if (offered(topic, name)) suites.set(name, capabilitySuites[name]);

  async function attempt(rule: Suite[string], adapter: Adapter): Promise<void> {
    const ending = new AbortController();
    const { signal } = ending;
    const open = (name = sample.name) => adapter.openTopic(name, signal);
    await rule({ subject: { ...subject, adapter }, sample, signal, open }).finally(() => ending.abort());
  }

  describe(title, () => {
    for (const [name, suite] of suites) {
      for (const [sentence, rule] of Object.entries(suite)) {
        test(`${name}: ${sentence}`, () => attempt(rule, subject.adapter));
        if (Array.isArray(testTheSuites) ? !testTheSuites.includes(name) : !testTheSuites) continue;
        const own = [
          ...faults,
          ...coverageFaults,
          ...changeFaults,
          ...positionFaults,
          ...deadLetterFaults,
          ...subjectFaults,
          ...healthFaults,
        ].filter((fault) => fault.suite === name && sentence.startsWith(fault.caughtBy));
        test(`${name}: that rule catches an adapter that ${own.map((fault) => fault.name).join(', or ')}`, async () => {
          expect(own).not.toHaveLength(0);
          for (const fault of own) {
            await expect(attempt(rule, fault.spoil(subject))).rejects.toMatchObject({ name: 'AssertionError' });
          }
        });
      }
    }
  });
}
