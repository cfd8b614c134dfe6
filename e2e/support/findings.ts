import { vi } from 'vitest';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import type { InputOf } from '../../shared/contract/api.ts';
import type { Plan } from '../../shared/model/change.ts';
import type { Diagnosis, Finding, FindingCode } from '../../shared/model/finding.ts';
import { applied } from './changes.ts';
import { connection } from './engine.ts';

type Request = Partial<InputOf<'findings.diagnose'>>;

const WAIT = { timeout: 90_000, interval: 250 };
/** Short, and without the rules that read, so that many provocations can be watched side by side. */
const BRIEFLY = { forMs: 600, patienceMs: 600, read: false };

export async function diagnosis(api: EngineClient, request: Request): Promise<Diagnosis> {
  return (await Array.fromAsync(api.stream('findings.diagnose', { connection, ...BRIEFLY, ...request }))).at(-1)!;
}

export interface Watcher {
  /** Waits until a finding with this code is made, and passes the test if one is given. */
  sees(code: FindingCode, test?: (finding: Finding) => boolean): Promise<Finding>;
  /** Waits until the rule runs and finds nothing. */
  seesClear(code: FindingCode): Promise<void>;
  /** Applies the plan that a finding offers. */
  fix(finding: Finding): Promise<void>;
}

export function watcherOf(api: EngineClient, topic: string, request: Request = {}): Watcher {
  const until = <T>(what: string, pick: (found: Diagnosis) => T | undefined | false): Promise<T> =>
    vi.waitFor(async () => {
      const found = await diagnosis(api, { topic, ...request });
      const picked = pick(found);
      if (picked) return picked;
      throw new Error(`Waiting for ${what}: ${JSON.stringify([found.findings, found.unchecked])}`);
    }, WAIT);
  return {
    sees: (code, test = () => true) =>
      until(code, ({ findings }) => findings.find((one) => one.code === code && test(one))),
    async seesClear(code) {
      await until(
        `${code} to clear`,
        ({ findings, unchecked }) =>
          !findings.some((one) => one.code === code) && !unchecked.some(({ codes }) => codes.includes(code)),
      );
    },
    async fix({ plan }) {
      const planning = api.call(plan!.operation, { connection, topic, ...plan!.input } as never) as Promise<Plan>;
      const { state, failure } = await applied(api, planning);
      if (state !== 'done') throw new Error(`The fix ended as ${state}: ${failure?.message}`);
    },
  };
}
