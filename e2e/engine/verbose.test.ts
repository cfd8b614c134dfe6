import { expect, test } from 'vitest';
import { freshNamespace } from '../servers/pulsar.ts';
import { sharedPulsarFlags } from '../support/cli.ts';
import { entryWith, MARKER, useMarkedMessages, verboseCli } from '../support/markers.ts';

test('--verbose shows the sign-in, lookups and requests of Pulsar, and no token or content', async () => {
  const weir = await verboseCli([...sharedPulsarFlags(), '--token-command', `echo ${MARKER}-token`]);
  const topic = `persistent://${await freshNamespace()}/marked`;
  const created = await weir(['topic', 'create', topic, '--yes']);
  expect(created.log).toContainEqual(
    entryWith({ area: 'net', request: expect.stringMatching(/^PUT \/admin\/v2\/persistent\//), outcome: 204 }),
  );
  const log = await useMarkedMessages(weir, topic, { headers: [[MARKER, { text: MARKER }]] });
  expect(log).toContainEqual(entryWith({ message: 'Signed in', method: 'token' }));
  expect(log).toContainEqual(entryWith({ message: 'Found the owner', topic }));
  expect(log).toContainEqual(entryWith({ request: 'subscribe', topic, ms: expect.any(Number) }));
});
