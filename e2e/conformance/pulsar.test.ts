import { afterAll } from 'vitest';
import { PERMISSION_SETTINGS, testPermissions } from '../clusters/pulsar-permissions.ts';
import { startPrivatePulsar } from '../servers/pulsar.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import { conform } from './harness.ts';
import { leastRoles } from './pulsar-roles.ts';
import { pulsarSubject } from './pulsar-subject.ts';

const server = await startPrivatePulsar({ secure: true, settings: PERMISSION_SETTINGS });
afterAll(() => server.stop());
const witness = await startWitness(server);
afterAll(() => witness.close());
const roles = await leastRoles(server, true);

for (const kind of ['scalable', 'partitioned', 'plain'] as const) {
  await conform(`a ${kind} Pulsar topic`, await pulsarSubject(kind, server, witness, roles), {
    testTheSuites:
      kind === 'scalable' || (kind === 'plain' && ['migration', 'compaction', 'transactionAbort', 'uncommitted']),
  });
}

for (const kind of ['scalable', 'plain'] as const) testPermissions(kind, server, witness, roles);
