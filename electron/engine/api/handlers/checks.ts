import { planProbe } from '../../checks/probe/probe.ts';
import { runChecks } from '../../checks/run.ts';
import { ownFindingsContext } from './findings.ts';
import { gated } from './gate.ts';
import type { Handlers } from './types.ts';

export const checkHandlers = {
  // On first use, so that other commands do not pay for the YAML parser.
  'checks.load': async ({ file }, { session, signal }) =>
    (await import('../../checks/file/load.ts')).loadCheckFile(session.files.pathOf(file, 'read'), signal),
  async *'checks.run'(input, context) {
    yield* runChecks(await ownFindingsContext(input, context), input.checks, context.signal);
  },
  ...gated('checks.probe', planProbe),
} satisfies Partial<Handlers>;
