import { afterAll } from 'vitest';
import { AS_ADMIN } from '../nats/permissions.ts';
import { startNats } from '../servers/nats.ts';
import { startNatsWitness } from '../witnesses/nats.ts';
import { conform } from './harness.ts';
import { LEAST_PERMISSIONS, natsSubject, openAsOperator } from './nats-subject.ts';

const server = await startNats(LEAST_PERMISSIONS);
const witness = await startNatsWitness(server.url, AS_ADMIN);
const adapter = await openAsOperator(server.url);
afterAll(async () => {
  await Promise.all([adapter.close(), witness[Symbol.asyncDispose]()]);
  await server[Symbol.asyncDispose]();
});

const subjectOf = (createTopic: () => Promise<string>) => natsSubject(witness, adapter, server.url, createTopic);

await conform(
  'a NATS stream without direct gets',
  subjectOf(() => witness.createStream({ allow_atomic: true })),
  { testTheSuites: ['subjects', 'pause', 'letterCapture', 'requests'] },
);
await conform(
  'a NATS stream with direct gets',
  subjectOf(() => witness.createStream({ allow_direct: true })),
);
await conform(
  'a NATS bucket',
  subjectOf(async () => (await witness.createBucket({ history: 64 })).stream),
);
