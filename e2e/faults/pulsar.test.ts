import { afterAll, expect, test } from 'vitest';
import { createDialer, type Dialer } from '../../electron/net/dialer.ts';
import { decodeCommand } from '../../electron/pulsar-client/wire/protocol.ts';
import { freePort } from '../../electron/sandbox/ports.ts';
import { sharedPulsar, freshNamespace } from '../servers/pulsar.ts';
import { expectedByKey, numbered, read, valuesByKey } from '../support/engine.ts';
import { createTopic } from '../support/pulsar-topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import { pulsarTarget } from './pulsar-target.ts';
import { startObserver, testNetworkFaults } from './scenarios.ts';

const witness = await startWitness();
afterAll(() => witness.close());
const observer = startObserver();
const namespace = await freshNamespace();
const target = pulsarTarget(sharedPulsar(), witness, namespace, 'scalable');

testNetworkFaults('A scalable Pulsar topic', observer, target);

/** The broker answers this many questions about an end before it gets any permit, as if its storage were slow. */
function withLateDelivery(questions: number): Dialer {
  const direct = createDialer();
  const heldBack: (() => void)[] = [];
  let asked = 0;
  return {
    ...direct,
    async dial(...request) {
      const socket = await direct.dial(...request);
      const write = socket.write.bind(socket);
      socket.write = (frame: Buffer) => {
        const { name } = decodeCommand(frame, 8, frame.length)!;
        if (name === 'consumerStats' && ++asked === questions) for (const send of heldBack) send();
        return name === 'flow' && asked < questions ? heldBack.push(() => write(frame)) > 0 : write(frame);
      };
      return socket;
    },
  };
}

test('a broker that is slow to deliver is not taken for one that holds messages back', async () => {
  const topic = await createTopic(namespace, 'scalable');
  const messages = numbered(0, 4);
  await witness.produce({ topic, messages });
  // No metrics can say that no transaction is open.
  const profile = { url: target.profile.url, adminUrl: `http://127.0.0.1:${await freePort()}` };
  const connection = await observer.attach(profile, withLateDelivery(55));
  expect(valuesByKey(await read(observer.api, topic, { connection }))).toEqual(expectedByKey(messages));
});
