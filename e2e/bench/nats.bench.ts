import { natsProgram, startNats } from '../servers/nats.ts';
import { startNatsWitness } from '../witnesses/nats.ts';
import type { NatsWitness } from '../witnesses/nats.ts';
import type { Measurement } from './harness.ts';
import { race, throughGrep, weir } from './peers.ts';

const MESSAGES = 1_000_000;
const WITHOUT_DIRECT = 100_000;
const MATCHES = 10;
const ROUNDS = 3;
const MAX_MEGABYTES = 300;
const UNCONFIRMED = 2000;

/** JSON of about 290 bytes on 10,000 subjects. Only every so many sends ask for an acknowledgement. */
async function fill(witness: NatsWitness, count: number, allow_direct: boolean): Promise<string> {
  const stream = await witness.createStream({ allow_direct });
  for (let seq = 1; seq <= count; seq++) {
    const note = seq % (count / MATCHES) === 0 ? 'needle' : 'nothing';
    const order = { seq, note, status: 'paid', amount: (seq * 37) % 10_000, lines: `item-${seq} `.repeat(18) };
    const [subject, value] = [`${stream}.k${seq % 10_000}`, JSON.stringify(order)];
    if (seq % UNCONFIRMED === 0) await witness.js.publish(subject, value);
    else witness.connection.publish(subject, value);
  }
  const { messages } = (await witness.manager.streams.info(stream)).state;
  if (messages !== count) throw new Error(`The stream took ${messages} messages, not ${count}.`);
  return stream;
}

export default async function* natsBenchmark(): AsyncGenerator<Measurement> {
  const cli = await natsProgram('nats');
  await using server = await startNats();
  await using witness = await startNatsWitness(server.url);
  const target = ['-c', server.url];
  const stream = await fill(witness, MESSAGES, true);
  const subscribe = ['sub', '--stream', stream, '--all', '--raw', '--count', String(MESSAGES)];
  const { ours, theirs } = await race(ROUNDS, {
    ours: () => weir(['read', stream, '--contains', 'needle'], MATCHES, target),
    theirs: () => throughGrep('nats', [cli, '--no-context', '--server', server.url, ...subscribe], MATCHES),
  });
  const peer = { name: 'nats sub | grep', value: theirs.seconds };
  yield { measure: 'NATS text search, 1,000,000', unit: 's', ours: ours.seconds, peer, aim: { ratioAtMost: 1 } };
  yield { measure: 'Its peak memory', unit: 'MB', ours: ours.peakMegabytes, aim: { atMost: MAX_MEGABYTES } };

  const indirect = await fill(witness, WITHOUT_DIRECT, false);
  const { singly, heads } = await race(1, {
    singly: () => weir(['read', indirect, '--contains', 'needle'], MATCHES, target),
    heads: () => weir(['heads', stream], 10_000, target),
  });
  yield { measure: 'NATS text search, 100,000 without allow_direct', unit: 's', ours: singly.seconds };
  yield { measure: 'NATS heads, 10,000 subjects in 1,000,000', unit: 's', ours: heads.seconds };
}
