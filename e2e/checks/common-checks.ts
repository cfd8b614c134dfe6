import { expect, test } from 'vitest';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import { expecting, resultOf } from './support.ts';

/** One kind of topic on one real broker. All but `api` goes through the broker's own client. */
export interface Stage {
  api: EngineClient;
  /** With one part. */
  createTopic(): Promise<string>;
  /** The key under which `write` stores a message. */
  keyOf(topic: string, key: string): string;
  write(topic: string, messages: { key: string; value: string }[]): Promise<unknown>;
  /** Takes this many through a subscription, which starts at the earliest if it is new. */
  consume(topic: string, subscription: string, count: number): Promise<unknown>;
  /** Has a consumer fail on the topic's messages. Gives the queue's name. */
  deadLetter(topic: string, count: number): Promise<string>;
}

const values = (...texts: string[]) => texts.map((value) => ({ key: 'a', value }));

/** Declares a test, passing and failing, of each check that every broker can run. */
export function commonChecks(stage: Stage): void {
  const { api } = stage;
  const { passes, fails, cannotRun } = expecting(api);

  test('backlog and its age follow what a subscription has yet to consume', async () => {
    const topic = await stage.createTopic();
    await cannotRun(
      { check: 'backlog', topic, max: 9 },
      'NOT_FOUND',
      /has no (subscription|consumer group|consumer)\./,
    );
    await stage.write(topic, values('1'));
    const subscription = `billing-${topic.replace(/.*\W/, '')}`;
    await stage.consume(topic, subscription, 1);
    await passes({ check: 'backlog', topic, max: 0 });
    await passes({ check: 'backlog-age', topic, max: '1ms' }, /^Nothing waits for billing/);
    await stage.write(topic, values('2', '3', '4'));
    await fails({ check: 'backlog', topic, subscription, max: 2 }, /has 3 \w+ waiting, over the limit of 2\./);
    await passes({ check: 'backlog', topic, subscription, max: 3 }, /has 3 \w+ waiting, within/);
    await fails({ check: 'backlog-age', topic, subscription, max: '1ms' }, /old, over the limit of 1ms/);
    await passes({ check: 'backlog-age', topic, max: '1h' }, /^The oldest message that waits for billing/);
    const mistyped = { check: 'backlog', topic, subscription: subscription.slice(1), max: 9 } as const;
    await cannotRun(mistyped, 'NOT_FOUND', new RegExp(`The nearest is "${subscription}"`));
  });

  test("a key's head is tested to the last digit, and no earlier value or other key stands in for it", async () => {
    const topic = await stage.createTopic();
    await stage.write(topic, [
      { key: 'a', value: '{"id":9007199254740992,"old":true}' },
      { key: 'a', value: '{"id":9007199254740993}' },
      { key: 'b', value: '{"id":9007199254740992}' },
    ]);
    const head = { check: 'head', topic, key: stage.keyOf(topic, 'a') } as const;
    await passes(head, /exists/);
    await passes({ ...head, expect: 'value.id == 9007199254740993' });
    await fails({ ...head, expect: 'value.id == 9007199254740992' }, /does not meet/);
    await fails({ ...head, expect: 'value.old' }, /could not be tested: .*old/);
    await fails({ ...head, key: stage.keyOf(topic, 'c') }, /is not in the retained data/);
  });

  test('only a message that is written during the wait arrives, while an earlier one counts by its age', async () => {
    const topic = await stage.createTopic();
    await fails({ check: 'message-age', topic, max: '1h' }, /has no message/);
    await stage.write(topic, values('{"n":1}'));
    await fails({ check: 'arrival', topic, within: '100ms' }, /^No message arrived within 100ms\.$/);
    await passes({ check: 'message-age', topic, max: '1h' });
    await passes({ check: 'message-age', topic, key: stage.keyOf(topic, 'a'), where: 'value.n == 1', max: '1h' });
    await fails({ check: 'message-age', topic, max: '1ms' }, /old, over the limit of 1ms/);
    await fails({ check: 'message-age', topic, where: 'value.m > 1', max: '1h' }, /The expression failed on 1,/);

    const waiting = { isOver: false };
    const arrival = resultOf(api, { check: 'arrival', topic, where: 'value.n == 3', within: '1m' });
    arrival.finally(() => (waiting.isOver = true)).catch(() => undefined);
    while (!waiting.isOver) await stage.write(topic, values('{"n":2}', '{"n":3}'));
    expect(await arrival).toMatchObject({ passed: true, detail: expect.stringMatching(/^A matching message arrived/) });
  });

  test('parts are counted, and a topic that is missing fails its check', async () => {
    const topic = await stage.createTopic();
    await passes({ check: 'segments', topic, min: 1, max: 1 }, /1 active/);
    await fails({ check: 'segments', topic, min: 2 }, /fewer than 2/);
    await fails({ check: 'segments', topic, max: 0 }, /more than 0/);
    await cannotRun({ check: 'segments', topic: `${topic}x`, min: 1 }, 'TOPIC_NOT_FOUND');
  });

  test('dead letters are counted for the topic that they came from', async () => {
    const [topic, other] = [await stage.createTopic(), await stage.createTopic()];
    await stage.write(topic, values('1', '2'));
    const queue = await stage.deadLetter(topic, 2);
    await fails({ check: 'dead-letters', queue, topic, max: 1 }, /^2 dead letters wait, over the limit of 1\./);
    await passes({ check: 'dead-letters', queue, max: 2 }, /^2 dead letters wait/);
    await passes({ check: 'dead-letters', queue, topic: other, max: 0 }, /^0 dead letters wait/);
  });
}
