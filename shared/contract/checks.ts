import { z } from 'zod';
import { checkSchema, MAX_CHECKS, probeSchema } from '../model/check-file.ts';
import type { CheckFile, CheckResult } from '../model/check.ts';
import { write } from './gate.ts';
import { name, onConnection } from './inputs.ts';
import { call, stream } from './operation.ts';

export const checkOperations = {
  /** Needs no connection. It throws only for a file that cannot be read as text. */
  'checks.load': call<CheckFile>()('read', z.object({ file: name })),
  /** Each result as soon as it is known. Probes are passed over, since they write. */
  'checks.run': stream<{ index: number; result: CheckResult }>()(
    'read',
    onConnection.extend({ checks: z.array(checkSchema).max(MAX_CHECKS) }),
  ),
  /** `probeResult` turns its job into a result. */
  'checks.probe': write()(onConnection.extend({ check: probeSchema })),
};
