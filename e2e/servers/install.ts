import { say } from '../../build/project.ts';
import { install, installPulsar } from '../../electron/sandbox/pulsar-install.ts';
import { PULSAR_2, PULSAR_3, PULSAR_4, PULSAR_PROXY } from '../clusters/older-pulsars.ts';
import { provideKcat } from '../witnesses/kcat.ts';
import { APICURIO_SERDES, installApicurio } from './apicurio.ts';
import { KAFKA, KAFKA_3, KAFKA_CLIENTS } from './kafka.ts';
import { natsProgram } from './nats.ts';
import { provideOpenSsh } from './openssh.ts';
import { providePgBouncer } from './pgbouncer.ts';
import { providePostgres } from './postgres.ts';
import { CONFLUENT_SERIALISERS, pythonWith } from './python.ts';

/** Each fixture would install its own server, but on a fresh machine that takes longer than a test may. */
export async function installServers(): Promise<void> {
  const setup = { onProgress: say };
  await providePostgres();
  await provideOpenSsh();
  await providePgBouncer();
  await provideKcat();
  const fromMaven = async (): Promise<void> => {
    // One at a time, since they share Maven's local repository.
    await installPulsar(setup);
    for (const distribution of [PULSAR_4, PULSAR_3, PULSAR_2, PULSAR_PROXY, KAFKA, KAFKA_3, KAFKA_CLIENTS])
      await install(distribution, setup);
    await installApicurio();
    await install(APICURIO_SERDES, setup);
  };
  await Promise.all([fromMaven(), pythonWith(CONFLUENT_SERIALISERS), natsProgram('nats-server')]);
}
