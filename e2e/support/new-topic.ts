import { expect, test } from 'vitest';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import { applied } from './changes.ts';
import { connection, gather, read } from './engine.ts';

export interface RecreatedTopics {
  api: EngineClient;
  create: () => Promise<string>;
  /** With a key, and with values that start with `prefix`. */
  write: (topic: string, prefix: string, count: number) => Promise<unknown>;
  recreate: (topic: string) => Promise<unknown>;
}

export const IS_NEW = expect.stringContaining(' is new');

/** The engine's side of a topic's identity, which is the same on every broker. */
export function testNewTopic(title: string, { api, create, write, recreate }: RecreatedTopics): void {
  test(`${title}: no cursor, search, plan or cached topic passes to a new topic of the same name`, async () => {
    const on = { connection, topic: await create() };
    await write(on.topic, 'old', 5);
    const page = await api.call('messages.page', { ...on, from: 'latest', direction: 'older', limit: 2 });
    const { searchId } = await api.call('search.open', { connection, search: { topics: [on.topic], order: 'live' } });
    {
      await using run = gather((signal) => api.stream('search.run', { searchId }, signal));
      await expect.poll(() => run.items.at(-1)?.parts.length).toBeGreaterThan(0);
    }
    const source = { message: { key: { text: `${on.topic}.key` }, value: { text: '"planned"' } } };
    const plan = await api.call('messages.produce', { ...on, source });

    await recreate(on.topic);
    await write(on.topic, 'new', 8);
    const refusal = { code: 'TOPIC_NOT_FOUND', message: IS_NEW };
    const { instance } = page;
    const tail = api.stream('messages.tail', { ...on, from: page.start, instance });
    await expect(tail[Symbol.asyncIterator]().next()).rejects.toMatchObject(refusal);
    const older = api.call('messages.page', { ...on, from: page.next, instance, direction: 'older', limit: 2 });
    await expect(older).rejects.toMatchObject(refusal);
    const continued = await Array.fromAsync(api.stream('search.run', { searchId }));
    expect(continued.at(-1)).toMatchObject({ state: 'failed', failure: refusal, matched: 0 });
    await expect(applied(api, plan)).rejects.toMatchObject({ code: 'PLAN_STALE', message: IS_NEW });
    expect(await read(api, on.topic)).toHaveLength(8);
  });

  test(`${title}: whatever follows a topic ends with it, and shows nothing of its successor`, async () => {
    const on = { connection, topic: await create() };
    await write(on.topic, 'old', 1);
    await using tail = gather((signal) => api.stream('messages.tail', on, signal));
    await using follow = gather((signal) =>
      api.stream('messages.read', { connection, topics: [on.topic], follow: true }, signal),
    );
    await using heads = gather((signal) => api.stream('heads.read', { ...on, query: {}, follow: true }, signal));
    await using consumers = gather((signal) => api.stream('consumers.watch', on, signal));
    await expect.poll(() => heads.items.at(-1)?.status.state).toBe('following');
    await expect.poll(() => follow.items.flatMap(({ messages }) => messages)).toHaveLength(1);
    await expect.poll(() => tail.items.length * consumers.items.length).toBeGreaterThan(0);

    await recreate(on.topic);
    await write(on.topic, 'successor', 8);
    for (const follower of [tail, follow, heads, consumers]) {
      await expect.poll(() => follower.error).toMatchObject({ code: 'TOPIC_NOT_FOUND' });
      expect(JSON.stringify(follower.items)).not.toContain('successor');
    }
  });
}
