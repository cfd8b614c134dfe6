import { compileAgainstPulsar, type JavaCommand } from '../../electron/sandbox/pulsar-install.ts';
import { sharedPulsar, type PulsarServer } from '../servers/pulsar.ts';
import { readSources, startJvm } from './jvm.ts';
import type { SeenMessage, Witness } from './pulsar-types.ts';

export type * from './pulsar-types.ts';

const SOURCES = new URL('./pulsar/', import.meta.url);

/** A JVM with every class of ./pulsar/ on its class path, compiled once. Append a main class and its arguments. */
export async function witnessCommand(): Promise<JavaCommand> {
  return compileAgainstPulsar(await readSources(SOURCES), { onProgress: (text) => console.error(text) });
}

/** One JVM with Pulsar's official clients. Calls may overlap. It ends with this process at the latest. */
export async function startWitness(server: PulsarServer = sharedPulsar()): Promise<Witness> {
  const java = await witnessCommand();
  const target = [(server.plain ?? server).serviceUrl, ...(server.adminToken ? [server.adminToken] : [])];
  const { call, close } = await startJvm(java, ['Witness', ...target]);
  return {
    produce: (request) => call('produce', request),
    generate: (request) => call('generate', request),
    read: async (request) => {
      const messages = await call<Omit<SeenMessage, 'text'>[]>('read', request);
      return messages.map((message) => ({ ...message, text: message.value?.toString() ?? null }));
    },
    endTransactions: (outcome) => call('endTransactions', { outcome }),
    take: (request) => call('take', request),
    shareByKey: (request) => call('shareByKey', request),
    startFailing: (request) => call('startFailing', request),
    stopFailing: (request) => call('stopFailing', request),
    leave: () => call('leave', {}),
    resume: (request) => call('resume', request),
    close,
  };
}
