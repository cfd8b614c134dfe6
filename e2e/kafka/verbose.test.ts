import { expect, test } from 'vitest';
import { sharedKafka } from '../servers/kafka.ts';
import { entryWith, MARKER, useMarkedMessages, verboseCli } from '../support/markers.ts';

test("--verbose shows Kafka's requests and why a sign-in fails, and no password or content", async () => {
  const weir = await verboseCli(['-c', sharedKafka().url]);
  const topic = `verbose-${crypto.randomUUID()}`;
  expect((await weir(['topic', 'create', topic, '--yes'])).status).toBe(0);
  const log = await useMarkedMessages(weir, topic, { headers: [[MARKER, { text: MARKER }]] });
  expect(log).toContainEqual(entryWith({ area: 'kafka', request: 'Fetch', ms: expect.any(Number) }));

  const refused = await weir(['topics', '--user', `${MARKER}-user`, '--password-command', `echo ${MARKER}`]);
  expect(refused.status).toBe(3);
  expect(refused.log).toContainEqual(
    entryWith({
      message: 'Could not sign in',
      method: 'PLAIN',
      error: entryWith({ brokerCode: 'ILLEGAL_SASL_STATE' }),
    }),
  );
});
