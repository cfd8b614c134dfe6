import type { TestStep } from '../../../shared/model/connection.ts';
import { asSentence, toFailure } from '../../../shared/model/errors.ts';
import type { ConnectionCheck } from '../../brokers/adapter.ts';
import { Log } from '../../log/log.ts';

const log = new Log('connections');

export async function runChecks(checks: ConnectionCheck[], signal: AbortSignal): Promise<TestStep[]> {
  const steps: TestStep[] = [];
  for (const check of checks) {
    const { name, withoutIt } = check;
    if (steps.some(({ outcome }) => outcome === 'failed')) {
      steps.push({ name, outcome: 'skipped', detail: 'Not tried.' });
      continue;
    }
    try {
      steps.push({ name, outcome: 'passed', detail: await check.run(signal) });
    } catch (error) {
      signal.throwIfAborted();
      log.info('A step of the connection test failed', { kind: name, error });
      const failure = toFailure(error);
      const detail = withoutIt ? `${asSentence(failure.message)} ${withoutIt}` : failure.message;
      steps.push({ name, outcome: withoutIt ? 'warning' : 'failed', detail, failure });
    }
  }
  return steps;
}
