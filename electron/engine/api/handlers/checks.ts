import { planProbe } from '../../checks/probe/probe.ts';
import { runChecks } from '../../checks/run.ts';
import { gated } from './gate.ts';
import { openScanContext } from '../../scan/context.ts';
import type { Handlers } from './types.ts';

export const checkHandlers = {
  // On first use, so that other commands do not pay for the YAML parser.
  'checks.load': async ({ file }, { signal }) =>
    (await import('../../checks/file/load.ts')).loadCheckFile(file, signal),
  async *'checks.run'(input, context) {
    yield* runChecks(
      { ...(await openScanContext(input, context)), store: context.store },
      input.checks,
      context.signal,
    );
  },
  ...gated('checks.probe', planProbe),
} satisfies Partial<Handlers>;
