import { expect } from 'vitest';
import { compareOffsets, offsetAfter, START } from '../../shared/model/offset.ts';
import { fullestPart, PLENTY, readParts, readRange, unpackAll } from './subject.ts';
import type { Seen, Suite, Written } from './subject.ts';

function byKey(messages: Written[]): unknown {
  const plain = messages.map(({ key, value, headers }) => ({ key, value, headers }));
  return Object.groupBy(plain, ({ key }) => String(key));
}

export const coreSuite: Suite = {
  async 'a topic is listed in its namespace, as it describes itself'({ subject, open, signal }) {
    const { summary } = await open();
    expect(await subject.adapter.listNamespaces(signal)).toContain(summary.namespace);
    expect(await subject.adapter.listTopics(summary.namespace, signal)).toContainEqual(summary);
  },

  async 'a layout has parents before children, and each edge from both ends'({ open, signal }) {
    const { parts } = await (await open()).layout(signal);
    expect(parts.some(({ state }) => state === 'active')).toBe(true);
    for (const [index, { id, parents, children }] of parts.entries()) {
      expect(
        parts
          .slice(0, index)
          .filter((other) => other.children.includes(id))
          .map((other) => other.id),
      ).toEqual(parents);
      expect(
        parts
          .slice(index)
          .filter((other) => other.parents.includes(id))
          .map((other) => other.id),
      ).toEqual(children);
    }
  },

  async 'reading every part gives each message once, exact and in order per key'({ sample, open, signal }) {
    const seen = (await readParts(await open(), signal)).flatMap((part) => part.seen);
    expect(byKey(seen)).toEqual(byKey(sample.written));
  },

  async 'a range has its first message and not its last, in blocks that meet'({ open, signal }) {
    const topic = await open();
    const { part, seen } = await fullestPart(topic, signal);
    for (const [first, last] of [
      [0, 1],
      [1, 2],
      [3, seen.length - 2],
    ] as const) {
      const [from, to] = [seen[first]!.offset, seen[last]!.offset];
      const tight = (): { bytes: number; messages: number } => ({ bytes: 1 << 20, messages: 4 });
      const blocks = await Array.fromAsync(topic.log(part).read(from, to, tight, signal));
      expect([...blocks.map((block) => block.from), to]).toEqual([from, ...blocks.map((block) => block.to)]);
      expect(await unpackAll(topic, blocks)).toEqual(seen.slice(first, last));
    }
  },

  async 'stepping back crosses gaps in the ids and reaches the first message'({ open, signal }) {
    const topic = await open();
    for (const { part, seen } of await readParts(topic, signal)) {
      const log = topic.log(part);
      let gathered: Seen[] = [];
      for (let to = await log.end(signal); to !== START;) {
        const from = await log.before(to, 9, signal);
        if (from === null) break;
        expect(compareOffsets(from, to)).toBeLessThan(0);
        gathered = [...(await readRange(topic, part, signal, from, to)), ...gathered];
        to = from;
      }
      expect(gathered).toEqual(seen);
    }
  },

  async 'a time cuts a part between earlier messages and the rest'({ open, signal }) {
    const topic = await open();
    const { part, seen } = await fullestPart(topic, signal);
    const [first, last] = [seen[0]!.publishedAt, seen.at(-1)!.publishedAt];
    // Batches are stamped when they are begun, so only a time that every later message has reached is a clean cut.
    const clean = seen.filter(({ publishedAt }, index) =>
      seen.every((other, at) => (at < index ? other.publishedAt < publishedAt : other.publishedAt >= publishedAt)),
    );
    expect(clean.length).toBeGreaterThan(1);
    for (const time of [first - 60_000, ...clean.slice(-3).map(({ publishedAt }) => publishedAt), last + 60_000]) {
      const cut = await topic.log(part).offsetAt(time, signal);
      const after = seen.filter(({ offset }) => compareOffsets(offset, cut) >= 0);
      expect(after).toEqual(seen.filter(({ publishedAt }) => publishedAt >= time));
    }
  },

  async 'the measure of a range is what its blocks add up to'({ open, signal }) {
    const topic = await open();
    const log = topic.log((await fullestPart(topic, signal)).part);
    const end = await log.end(signal);
    const blocks = await Array.fromAsync(log.read(START, end, PLENTY, signal));
    expect(await log.measure(START, end, signal)).toBe(blocks.reduce((sum, { units }) => sum + units, 0));
  },

  async 'a read past the end finishes, with nothing'({ open, signal }) {
    const topic = await open();
    const { part } = await fullestPart(topic, signal);
    const end = await topic.log(part).end(signal);
    expect(await readRange(topic, part, signal, end, offsetAfter(end))).toEqual([]);
  },

  async 'the end moves with every write, however often it has been asked for'({ subject, open, signal }) {
    const name = await subject.createTopic();
    const topic = await open(name);
    const values = ['first', 'second', 'third'];
    for (const [index, value] of values.entries()) {
      await subject.write(name, [{ key: 'same', value, headers: [] }]);
      const { seen } = await fullestPart(topic, signal);
      expect(seen.map((message) => message.value)).toEqual(values.slice(0, index + 1));
    }
  },

  async 'an open read gets what is written after it began, and nothing before'({ subject, open, signal }) {
    const name = await subject.createTopic();
    await subject.write(name, [{ key: 'same', value: 'before', headers: [] }]);
    const topic = await open(name);
    const log = topic.log((await fullestPart(topic, signal)).part);
    const blocks = log.read(await log.end(signal), null, PLENTY, signal)[Symbol.asyncIterator]();
    const [next] = await Promise.all([
      blocks.next(),
      subject.write(name, [{ key: 'same', value: 'sentinel', headers: [] }]),
    ]);
    await blocks.return?.();
    expect((await unpackAll(topic, [next.value])).map(({ value }) => value)).toEqual(['sentinel']);
  },

  async 'a missing topic is refused as such, and looking changes nothing'({ subject, open, signal, waitMs }) {
    const settled = async (): Promise<unknown> => {
      const inventory = await subject.inventory();
      expect(JSON.stringify(inventory)).not.toContain('weir');
      return inventory;
    };
    let before: unknown;
    await expect.poll(async () => (before = await settled())).toBeDefined();
    await expect(open(subject.missingTopic())).rejects.toMatchObject({ code: 'TOPIC_NOT_FOUND' });
    await readParts(await open(), signal);
    await expect.poll(() => subject.inventory(), { timeout: waitMs }).toEqual(before);
  },
};
