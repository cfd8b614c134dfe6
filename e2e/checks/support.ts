import { afterAll, expect, vi } from 'vitest';
import type { Adapter } from '../../electron/brokers/adapter.ts';
import { brokerFor } from '../../electron/brokers/registry.ts';
import { createEngine } from '../../electron/engine/api/engine.ts';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import type { InputOf } from '../../shared/contract/api.ts';
import { probeResult, stepsIn } from '../../shared/model/check.ts';
import type { CheckResult } from '../../shared/model/check.ts';
import { applied } from '../support/changes.ts';
import { connection, scratchFolder } from '../support/engine.ts';

export type CheckInput = InputOf<'checks.run'>['checks'][number];
export type ProbeInput = Omit<InputOf<'checks.probe'>['check'], 'check'>;

/** `expect.poll` loses track of its test among concurrent ones. */
export function eventually(assertion: () => Promise<void>): Promise<void> {
  return vi.waitFor(assertion, { timeout: 60_000, interval: 100 });
}

export async function resultOf(api: EngineClient, check: CheckInput): Promise<CheckResult> {
  const [first] = await Array.fromAsync(api.stream('checks.run', { connection, checks: [check] }));
  return first!.result;
}

/** Each runs its check once, as a script would. */
export function expecting(api: EngineClient) {
  const once = async (check: CheckInput, passed: boolean, detail: RegExp, error: object | null): Promise<void> =>
    expect(await resultOf(api, check)).toMatchObject({ passed, detail: expect.stringMatching(detail), error });
  return {
    passes: (check: CheckInput, detail = /./) => once(check, true, detail, null),
    fails: (check: CheckInput, detail: RegExp) => once(check, false, detail, null),
    cannotRun: (check: CheckInput, code: string, detail = /./) => once(check, false, detail, { code }),
  };
}

export async function probed(api: EngineClient, fields: ProbeInput = {}): Promise<CheckResult> {
  const check = { check: 'probe' as const, messages: 3, timeout: '110s', ...fields };
  const { results, ...job } = await applied(api, api.call('checks.probe', { connection, check }));
  return probeResult(job, stepsIn(results))!;
}

export function outcomesOf({ steps = [] }: CheckResult): Record<string, string> {
  return Object.fromEntries(steps.map(({ name, outcome }) => [name, outcome]));
}

/** Gives engines that reach a real broker through an adapter with something changed. */
export function spoiledEngines(profile: { url: string; adminUrl?: string }) {
  const home = scratchFolder();
  const engines: { close(): Promise<void> }[] = [];
  afterAll(() => Promise.all(engines.map((engine) => engine.close())));
  return async (spoil: (adapter: Adapter) => Adapter): Promise<EngineClient> => {
    const broker = await brokerFor(profile.url);
    const engine = createEngine({
      home: `${home}/${engines.length}`,
      findBroker: async () => ({ ...broker, open: (...args) => spoil(broker.open(...args)) }),
    });
    engines.push(engine);
    const api = engine.client();
    await api.call('connections.attach', { profile: { name: connection, readOnly: false, ...profile } });
    return api;
  };
}
