import { expect } from 'vitest';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import type { InputOf } from '../../shared/contract/api.ts';
import type { Plan } from '../../shared/model/change.ts';
import type { Diagnosis, Finding, FindingCode } from '../../shared/model/finding.ts';
import { applied } from './changes.ts';
import { connection } from './engine.ts';

type Request = Partial<InputOf<'findings.diagnose'>>;

/** Short, and without the rules that read, so that many provocations can be watched side by side. */
const BRIEFLY = { forMs: 600, patienceMs: 600, read: false };
/** For a broker to show a change, and then for enough samples to check the rule. */
const WAIT_MS = 90_000;
/** Longer than the patience, so that a rule that only began to count again has time to come back. */
const STEADY = { samples: 5, forMs: 700 };
const LONGER_THAN_ANY_TEST_MS = 3_600_000;

export async function diagnosis(api: EngineClient, request: Request): Promise<Diagnosis> {
  return (await Array.fromAsync(api.stream('findings.diagnose', { connection, ...BRIEFLY, ...request }))).at(-1)!;
}

interface Expectation {
  /** What else must be true of the finding. */
  where?: (finding: Finding) => boolean;
  /** Runs before each sample, for a trouble that must keep pace with the sampling. */
  provoke?: () => Promise<unknown>;
}

/** One diagnosis, which keeps its history from call to call as the app's watch does. It samples only during a call. */
export interface Watcher {
  /** Waits for a finding, and fails unless it is in every sample for a stretch after that. Gives the latest. */
  sees(code: FindingCode, expectation?: Expectation): Promise<Finding>;
  /** Waits until the rule runs and finds nothing, and fails if the finding is back in any sample for a stretch. */
  seesClear(code: FindingCode): Promise<void>;
  /** Applies the plan that a finding offers. */
  fix(finding: Finding): Promise<void>;
}

/** With `read`, the messages are read once, at the first call. */
export function watcherOf(api: EngineClient, topic: string, { read = false } = {}): Watcher {
  let samples: AsyncIterator<Diagnosis> | undefined;

  async function nextSample(): Promise<Diagnosis> {
    if (samples) return (await samples.next()).value as Diagnosis;
    const request = { connection, topic, ...BRIEFLY, forMs: LONGER_THAN_ANY_TEST_MS, read };
    samples = api.stream('findings.diagnose', request)[Symbol.asyncIterator]();
    // What reading shows counts from the sample after the one in which it ended.
    if (read) while ((await nextSample()).coverage.toRead > 0);
    return nextSample();
  }

  /** `holds` gives undefined for a sample that cannot tell, which neither counts nor breaks the stretch. */
  async function steadily(
    what: string,
    holds: (sample: Diagnosis) => boolean | undefined,
    provoke?: Expectation['provoke'],
  ): Promise<Diagnosis> {
    const deadline = Date.now() + WAIT_MS;
    const heldAt: number[] = [];
    for (;;) {
      await provoke?.();
      const sample = await nextSample();
      const verdict = holds(sample);
      const shown = JSON.stringify([sample.findings, sample.unchecked]);
      if (verdict === false && heldAt.length > 0) expect.fail(`${what} for only ${heldAt.length} samples: ${shown}`);
      if (verdict) heldAt.push(sample.at);
      if (verdict && heldAt.length >= STEADY.samples && sample.at - heldAt[0]! >= STEADY.forMs) return sample;
      if (Date.now() > deadline) expect.fail(`${what} in ${heldAt.length} samples of ${WAIT_MS / 1000} s: ${shown}`);
    }
  }

  return {
    async sees(code, { where = () => true, provoke } = {}) {
      const pick = ({ findings }: Diagnosis) => findings.find((one) => one.code === code && where(one));
      return pick(await steadily(`${code} was found`, (sample) => pick(sample) !== undefined, provoke))!;
    },
    async seesClear(code) {
      await steadily(`${code} was clear`, ({ findings, unchecked }) => {
        if (findings.some((one) => one.code === code)) return false;
        return unchecked.some(({ codes }) => codes.includes(code)) ? undefined : true;
      });
    },
    async fix({ plan }) {
      const planning = api.call(plan!.operation, { connection, topic, ...plan!.input } as never) as Promise<Plan>;
      const { state, failure } = await applied(api, planning);
      if (state !== 'done') throw new Error(`The fix ended as ${state}: ${failure?.message}`);
    },
  };
}
