import { describe, expect, test } from 'vitest';
import type { TestContext } from 'vitest';
import type { Adapter } from '../../electron/brokers/adapter.ts';
import { CLUSTER_CAPABILITY_NAMES } from '../../shared/model/cluster-capabilities.ts';
import { CAPABILITY_NAMES } from '../../shared/model/topic.ts';
import { capabilitySuites } from './capability-suites.ts';
import { changeFaults } from './change-faults.ts';
import { clusterFaults } from './cluster-faults.ts';
import { clusterIdentityFaults, clusterIdentitySuite } from './cluster-identity-suite.ts';
import { clusterSuites } from './cluster-suites.ts';
import { coreSuite } from './core-suite.ts';
import { coverageFaults, coverageSuite } from './coverage-suite.ts';
import { deadLetterFaults } from './dead-letter-suite.ts';
import { faults } from './faults.ts';
import { healthFaults } from './health-suite.ts';
import { identityFaults, identitySuite } from './identity-suite.ts';
import { positionFaults } from './position-faults.ts';
import { fencingSuite } from './publish-suites.ts';
import { NotApplicable, writeSample } from './subject.ts';
import type { Subject, Suite } from './subject.ts';
import { subjectFaults } from './subject-suites.ts';

/** A sound adapter gets all the time that a busy machine needs. A spoilt one is meant to run out of it. */
const WAIT_MS = { sound: 30_000, spoilt: 2000 };

const FAULTS = [
  ...faults,
  ...coverageFaults,
  ...identityFaults,
  ...clusterIdentityFaults,
  ...changeFaults,
  ...positionFaults,
  ...deadLetterFaults,
  ...subjectFaults,
  ...healthFaults,
  ...clusterFaults,
];

/** Several subjects can share an adapter, whose cluster is tested with the first of them. */
const testedAdapters = new WeakSet<Adapter>();

async function skipIfNotApplicable(context: TestContext, trying: Promise<void>): Promise<void> {
  try {
    await trying;
  } catch (error) {
    if (error instanceof NotApplicable) context.skip(error.message);
    throw error;
  }
}

/**
 * Declares the tests for a subject: the core suite, and one for each capability. The rules of a capability that its
 * cluster or its topics lack are skipped, with the adapter's reason.
 * With `testTheSuites`, for all suites or those named, each fault that applies must also be caught by its rule.
 */
export async function conform(
  title: string,
  subject: Subject,
  { testTheSuites = false }: { testTheSuites?: boolean | string[] } = {},
): Promise<void> {
  const sample = await writeSample(subject);
  const { signal: opening } = new AbortController();
  const topic = await subject.adapter.openTopic(sample.name, opening);
  const suites = new Map<string, Suite>([
    ['core', { ...coreSuite, ...coverageSuite, ...identitySuite, ...clusterIdentitySuite }],
  ]);
  const whyAbsent = new Map<string, string>();
  // These come before the topic's, since capturing letters can only be tested while no other rule has made a queue.
  if (!testedAdapters.has(subject.adapter)) {
    testedAdapters.add(subject.adapter);
    const capabilities = await subject.adapter.capabilities(opening);
    for (const name of CLUSTER_CAPABILITY_NAMES) {
      const capability = capabilities[name];
      suites.set(name, clusterSuites[name]);
      if ('absent' in capability) whyAbsent.set(name, capability.absent);
    }
  }
  for (const name of CAPABILITY_NAMES) {
    const capability = topic.capabilities[name];
    suites.set(name, capabilitySuites[name]);
    if ('absent' in capability) whyAbsent.set(name, capability.absent);
  }

  async function attempt(rule: Suite[string], user: Subject, adapter = user.adapter): Promise<void> {
    const waitMs = adapter === user.adapter ? WAIT_MS.sound : WAIT_MS.spoilt;
    const ending = new AbortController();
    const { signal } = ending;
    const open = (name = sample.name) => adapter.openTopic(name, signal);
    await rule({ subject: { ...user, adapter }, sample, signal, open, waitMs }).finally(() => ending.abort());
  }

  describe(title, () => {
    for (const [name, suite] of suites) {
      for (const [sentence, rule] of Object.entries(suite)) {
        if (whyAbsent.has(name)) {
          test(`${name}: ${sentence}`, (context) => context.skip(`${name}: ${whyAbsent.get(name)}`));
          continue;
        }
        const user = { ...subject, ...subject.signedInFor?.(`${name}: ${sentence}`) };
        test(`${name}: ${sentence}`, (context) => skipIfNotApplicable(context, attempt(rule, user)));
        const isChosen = Array.isArray(testTheSuites) ? testTheSuites.includes(name) : testTheSuites;
        // Each broker identifies a topic and fences in its own way, so those rules are put to the test on all of them.
        if (!isChosen && !(sentence in identitySuite || sentence in fencingSuite)) continue;
        const own = FAULTS.filter((fault) => fault.suite === name && sentence.startsWith(fault.caughtBy));
        const spoilers = own.map((fault) => fault.name).join(', or ');
        test(`${name}: that rule catches an adapter that ${spoilers}`, async (context) => {
          expect(own).not.toHaveLength(0);
          for (const fault of own) {
            const outcome = await attempt(rule, user, fault.spoil(user)).catch((error: unknown) => error);
            if (outcome instanceof NotApplicable) context.skip(outcome.message);
            expect(outcome, fault.name).toMatchObject({ name: 'AssertionError' });
          }
        });
      }
    }
  });
}
