import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { sharedKafka } from '../servers/kafka.ts';
import { builtCli } from '../support/cli.ts';
import { scratchFolder } from '../support/engine.ts';
import { provideKcat } from '../witnesses/kcat.ts';
import { kafkaWitness } from './support.ts';

const [witness, cli, kcat] = await Promise.all([kafkaWitness(), builtCli(scratchFolder()), provideKcat()]);
const EVERY_BYTE = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));

function produce(topic: string, stdin: string | Buffer, ...flags: string[]) {
  const running = cli(['produce', topic, '-c', sharedKafka().url, '--yes', ...flags]);
  running.child.stdin.end(stdin);
  return running.ended;
}

const contents = async (topic: string) =>
  (await witness.read(topic)).map(({ key, value, headers }) => ({ key, value, headers }));

test('what kcat -J prints is stored again, byte for byte', async () => {
  const [source, target] = await Promise.all([witness.createTopic(), witness.createTopic()]);
  await witness.produce({
    topic: source,
    messages: [
      { key: EVERY_BYTE, value: EVERY_BYTE, headers: [['bïn', EVERY_BYTE]] },
      {
        key: 'clé',
        value: '{"id":9007199254740993}\n',
        headers: [
          ['h', '1'],
          ['h', null],
          ['h', ''],
        ],
      },
      { key: null, value: null },
      { key: '', value: '' },
    ],
  });
  const printed = execFileSync(kcat, ['-C', '-b', new URL(sharedKafka().url).host, '-t', source, '-e', '-q', '-J']);
  expect(await produce(target, printed, '--format', 'kcat')).toMatchObject({ status: 0 });
  expect(await contents(target)).toEqual(await contents(source));
});

test('text, JSON and CSV keep their digits, and a file without its format names the flags', async () => {
  const topic = await witness.createTopic();
  const pair = '{"key":"k","value":{"id":1.0}}';
  for (const [file, flags] of [
    [pair, '--format json --key-field key --value-field value'],
    ['{"id":1}', '--format json.'],
  ]) {
    expect(await produce(topic, file!)).toMatchObject({ status: 2, stderr: expect.stringContaining(flags!) });
  }
  await produce(topic, ' a line \r\n', '--format', 'text');
  await produce(topic, pair, ...'--format json --key-field key --value-field value'.split(' '));
  const array = await produce(
    topic,
    '[{"id":9007199254740993, "n":12.30},{"id":"b"}]',
    ...'--format json --key-field id --json'.split(' '),
  );
  expect(array.lines().slice(0, 2)).toMatchObject([
    { item: 'item 1', line: 1 },
    { item: 'item 2', line: 2 },
  ]);
  await produce(topic, 'id;amount\n007;12.30\n', ...'--format csv --key-field id --json-columns amount'.split(' '));
  expect((await contents(topic)).map(({ key, value }) => [key?.toString(), value?.toString()])).toEqual([
    [undefined, ' a line '],
    ['k', '{"id":1.0}'],
    ['9007199254740993', '{"id":9007199254740993, "n":12.30}'],
    ['b', '{"id":"b"}'],
    ['007', '{"id":"007","amount":12.30}'],
  ]);
});
