import { afterAll, expect, test } from 'vitest';
import { startNats } from '../servers/nats.ts';
import { builtCli } from '../support/cli.ts';
import { scratchFolder } from '../support/engine.ts';
import { startNatsWitness } from '../witnesses/nats.ts';
import { sequenced } from './support.ts';

const server = await startNats();
const witness = await startNatsWitness(server.url);
const start = await builtCli(scratchFolder());
const weir = (...args: string[]) => start([...args, '-c', server.url]).ended;
afterAll(async () => {
  await witness[Symbol.asyncDispose]();
  await server[Symbol.asyncDispose]();
});

test.each([
  ['topic create orders --parts 0', '--parts must be at least 1.'],
  ['topic create orders --parts 99999999999', '--parts must be at most 2,147,483,647.'],
  ['audit --limit 0', '--limit must be at least 1.'],
  ['segment rebucket orders 1 0', '<buckets> must be at least 1.'],
  ['audit --limit 100001', '--limit must be at most 100,000.'],
])('`weir %s` names what was typed', async (command, message) => {
  expect(await weir(...command.split(' '))).toMatchObject({ status: 2, stderr: `weir: ${message}\n` });
});

test('a key that was first written after the place is said to be, and retention is not blamed', async () => {
  const { kv } = await witness.createBucket({ history: 5 }, 'settings');
  for (const key of ['early', 'early', 'late', 'late']) await kv.put(key, 'a');
  const asOf = (verb: string, key: string) => weir('key', verb, 'KV_settings', key, '--at', '0/1');
  const [head, history, never] = await Promise.all([asOf('get', 'late'), asOf('messages', 'late'), asOf('get', 'no')]);
  for (const { stderr } of [head, history]) {
    expect(stderr).toMatch(/has no message up to that place\. Its oldest was written later, at 20.*, as 0\/3\./);
    expect(stderr).not.toContain('retention');
  }
  expect(head.status).toBe(1);
  expect(never.stderr).toContain('never written');
});

test('no table numbers the one part of a stream, or has a column with nothing in it', async () => {
  const topic = await witness.createStream();
  await witness.publish(sequenced(topic, 3));
  await witness.addConsumer(topic, 'billing');
  const expected: [command: string[], headings: RegExp][] = [
    [['layout', topic], /^STATE( +OWNER)?$/m],
    [['stats', topic], /^MESSAGES IN/m],
    [['consumers', 'next', topic, 'billing'], /^POSITION +PUBLISHED/m],
    [['consumers', 'reset', topic, 'billing', '--to', 'latest'], /^MESSAGES BEHIND/m],
  ];
  for (const [command, headings] of expected) expect.soft((await weir(...command)).stdout).toMatch(headings);
});
