import { expect, test } from 'vitest';
import { sharedPulsar } from '../servers/pulsar.ts';
import { builtCli, sharedPulsarFlags } from '../support/cli.ts';
import { deadLetter } from '../support/dead-letters.ts';
import { numbered, scratchFolder } from '../support/engine.ts';
import { createTopic } from '../support/pulsar-topics.ts';
import { copiesIn, namespace, witness } from './support.ts';

const cli = await builtCli(scratchFolder());
const weir = (...args: string[]) => cli([...sharedPulsarFlags(), '--json', ...args]).ended;

test('a script lists, shows and replays letters, and nothing is sent without --yes or through a read-only connection', async () => {
  const source = await createTopic(namespace, 'scalable');
  await witness.produce({ topic: source, messages: numbered(0, 5) });
  const queue = await deadLetter(witness, { topic: source, on: 'v[123]' });

  expect((await weir('dlq', 'list', '--namespace', namespace)).lines()).toMatchObject([
    { name: queue, source, count: 3 },
  ]);
  expect((await weir('dlq', 'show', queue, '--where', 'key == "k2" && reason == null')).lines()).toMatchObject([
    {
      value: { text: 'v2' },
      origin: { topic: source, part: '0', position: expect.stringMatching(/^0\/\d+:2:0$/) },
      consumer: 'billing',
      reason: null,
      replayed: false,
    },
  ]);
  expect((await weir('dlq', 'replay', queue)).lines()).toMatchObject([{ type: 'plan', total: 3 }]);
  const bad = await weir('dlq', 'replay', queue, '--set-field', 'value.a=paid', '--yes');
  expect([bad.status, bad.notices()]).toMatchObject([2, [{ error: { code: 'INVALID_INPUT' } }]]);

  const first = await weir('dlq', 'replay', queue, '--group', 'key=k2', '--set-header', 'by=ops', '--yes');
  expect(first.lines()).toMatchObject([{ outcome: 'sent' }, { sent: 1, skipped: 0, failed: 0 }]);
  const { serviceUrl, adminUrl } = sharedPulsar();
  const elsewhere = ['--to-connection', serviceUrl.replace('127.0.0.1', 'localhost'), '--to-admin', adminUrl];
  const second = await weir('dlq', 'replay', queue, ...elsewhere, '--try-one', '--yes');
  expect([second.status, second.lines().at(-1)]).toMatchObject([0, { sent: 1, skipped: 1, failed: 0 }]);
  expect((await weir('dlq', 'groups', queue, '--by', 'status')).lines()).toMatchObject([
    { value: 'replayed', count: 2 },
    { value: 'waiting', count: 1 },
  ]);

  await cli(['connection', 'add', 'guarded', serviceUrl, '--admin', adminUrl]).ended;
  expect((await weir('dlq', 'replay', queue, '--yes')).status).toBe(3);
  expect(await copiesIn(source, 7)).toMatchObject([{ text: 'v2', properties: { by: 'ops' } }, { text: 'v1' }]);
});
