import { z } from 'zod';
import { checkSchema, MAX_CHECKS, probeSchema } from '../model/check-file.ts';
import type { Check } from '../model/check-file.ts';
import type { CheckFile, CheckResult } from '../model/check.ts';
import { fileSchema } from '../model/granted-file.ts';
import { write } from './gate.ts';
import { onConnection } from './inputs.ts';
import { call, stream } from './operation.ts';
import { everyTopic, itsConnection, itsTopic, noResource } from './resources.ts';
import type { NamedResource } from './resources.ts';

/** A check that names no topic looks at all of them. One on a topic's dead letters looks for them in every queue. */
function checkedTopics({ connection, checks }: { connection: string; checks: Check[] }): NamedResource[] {
  return checks.flatMap((check) => {
    if (check.check === 'probe') return itsConnection({ connection });
    if (check.check !== 'dead-letters') return itsTopic({ connection, topic: check.topic });
    const source = check.topic === undefined ? [] : itsTopic({ connection, topic: check.topic });
    return [...itsTopic({ connection, topic: check.queue }), ...source];
  });
}

export const checkOperations = {
  /** Needs no connection. It throws only for a file that cannot be read as text. */
  'checks.load': call<CheckFile>()(
    { needs: 'inspect', on: noResource, host: 'handles' },
    z.object({ file: fileSchema }),
  ),
  /** Each result as soon as it is known. Probes are passed over, since they write. */
  'checks.run': stream<{ index: number; result: CheckResult }>()(
    { needs: 'read', on: checkedTopics, host: 'none' },
    onConnection.extend({ checks: z.array(checkSchema).max(MAX_CHECKS) }),
  ),
  /** `probeResult` turns its job into a result. */
  'checks.probe': write()(
    { on: everyTopic, host: 'none' },
    onConnection.extend({ check: probeSchema }),
    'scratchTopics',
  ),
};
