import { expect, test } from 'vitest';
import { sharedKafka } from '../servers/kafka.ts';
import { builtCli } from '../support/cli.ts';
import { numbered, scratchFolder } from '../support/engine.ts';
import { linesForeignToKafka } from '../support/foreign-words.ts';
import { freshName } from '../witnesses/kafka.ts';
import { kafkaWitness } from './support.ts';

const [witness, weir] = await Promise.all([kafkaWitness(), builtCli(scratchFolder())]);

test("the command line's tables, plans, findings and errors have Kafka's words", async () => {
  const [topic, group, id] = [await witness.createTopic({ partitions: 2 }), freshName('billing'), freshName()];
  const messages = numbered(0, 4).map((message) => ({ ...message, key: 'a', partition: 0 }));
  await witness.produce({ topic, messages });
  await witness.produce({ topic, messages: [{ key: 'b', value: 'unread', partition: 1 }] });
  await witness.commit(group, topic, { 0: 1 });
  await witness.produce({ topic, messages, transaction: { id, end: 'open' } });
  const expected: [command: string[], output: RegExp][] = [
    [['layout', topic], /^PARTITION +STATE +OWNER$/m],
    [['stats', topic], /^PARTITION +MESSAGES IN/m],
    [['read', topic], /PARTITION\/OFFSET +KEY/],
    [['heads', topic], /PARTITION\/OFFSET +VALUE/],
    [['transactions', topic], /TOPIC +PARTITION +HELD BACK/],
    [['consumers', topic], /No committed offset in 1/],
    [['consumers', 'next', topic, group], /^PARTITION +PARTITION\/OFFSET/m],
    [['consumers', 'reset', topic, 'nobody', '--to', 'earliest'], /has no consumer group named "nobody"/],
    [['consumers', 'reset', topic, group, '--to', 'earliest'], /Consumer group.*PARTITION +MESSAGES BEHIND/s],
    [['topic', 'delete', topic], /the committed offsets of its consumer groups, are gone/],
    [['doctor', topic, '--for', '0', '--markdown'], /\| Topic \| Consumer group \| Backlog \|/],
  ];
  try {
    for (const [command, output] of expected) {
      const { stdout, stderr } = await weir(['-c', sharedKafka().url, ...command]).ended;
      expect.soft(stdout + stderr, command.join(' ')).toMatch(output);
      expect.soft(linesForeignToKafka(stdout + stderr), command.join(' ')).toEqual([]);
    }
  } finally {
    await witness.endTransaction(id, 'abort');
  }
});
