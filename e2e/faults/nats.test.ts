import { afterAll, test } from 'vitest';
import { startNats } from '../servers/nats.ts';
import { startNatsWitness } from '../witnesses/nats.ts';
import { expectToOutlast, startObserver, type Target, testNetworkFaults } from './scenarios.ts';

const server = await startNats();
afterAll(() => server[Symbol.asyncDispose]());
let witness = await startNatsWitness(server.url);
afterAll(() => witness[Symbol.asyncDispose]());
const observer = startObserver();
const target: Target = {
  profile: { url: server.url },
  createTopic: () => witness.createStream({ allow_direct: true }),
  write: (topic, messages) =>
    witness.publish(messages.map(({ key, value }) => ({ subject: `${topic}.${key}`, value: value! }))),
};

testNetworkFaults('A NATS stream', observer, target);

test('a search and a tail outlast a restart of the NATS server', async () => {
  await expectToOutlast(observer, target, async () => {
    await witness[Symbol.asyncDispose]();
    await server.restart();
    witness = await startNatsWitness(server.url);
  });
});
