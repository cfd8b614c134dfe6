// The rules from which the engine derives a scan's coverage. They belong to the core suite.

import { expect } from 'vitest';
import type { PartLog, Topic } from '../../electron/brokers/adapter.ts';
import type { Block } from '../../electron/brokers/block.ts';
import { hasCode } from '../../shared/model/errors.ts';
import { compareOffsets } from '../../shared/model/offset.ts';
import { onLog, onTopic, patched } from './faults.ts';
import type { Fault } from './faults.ts';
import { fullestPart, NotApplicable, PLENTY, readParts, unpackAll } from './subject.ts';
import type { Seen, Suite, Trial, Written } from './subject.ts';

const HOUR_MS = 3_600_000;

function values(prefix: string, count: number): Written[] {
  return Array.from({ length: count }, (_, index) => ({ key: 'same', value: `${prefix}${index}`, headers: [] }));
}

function isRemovedIn(blocks: Block[], { offset }: Seen): boolean {
  return blocks.some(
    ({ from, to, omitted }) =>
      omitted?.reason === 'removed' && compareOffsets(from, offset) <= 0 && compareOffsets(offset, to) < 0,
  );
}

/** A part as it was when a read was planned. */
async function planned({ subject, open, signal }: Trial) {
  const name = await subject.createTopic({ apart: true });
  await subject.write(name, values('old', 12));
  const topic = await open(name);
  const { part, seen } = await fullestPart(topic, signal);
  return { name, topic, part, seen, log: topic.log(part), ...(await topic.log(part).extent(signal)) };
}

async function readUntil(topic: Topic, blocks: AsyncIterable<Block>, last: string): Promise<Block[]> {
  const read: Block[] = [];
  for await (const block of blocks) {
    read.push(block);
    if ((await unpackAll(topic, block.omitted ? [] : [block])).some(({ value }) => value === last)) break;
  }
  return read;
}

export const coverageSuite: Suite = {
  async 'an extent spans every message, and reading it meets no hole'({ open, signal }) {
    const topic = await open();
    for (const { part, seen } of await readParts(topic, signal)) {
      const log = topic.log(part);
      const { start, end, withheld } = await log.extent(signal);
      expect(withheld).toBeUndefined();
      if (compareOffsets(start, end) >= 0) {
        expect(seen).toEqual([]);
        continue;
      }
      expect(end).toBe(await log.end(signal));
      const blocks = await Array.fromAsync(log.read(start, end, PLENTY, signal));
      expect(blocks.flatMap(({ omitted }) => omitted ?? [])).toEqual([]);
      expect([...blocks.map(({ from }) => from), end]).toEqual([start, ...blocks.map(({ to }) => to)]);
      expect(await unpackAll(topic, blocks)).toEqual(seen);
    }
  },

  async 'what is removed ahead of a read is reported, and is no hole for a later one'(trial) {
    const { subject, signal } = trial;
    const { name, topic, log, seen, start, end } = await planned(trial);
    await subject.removeOldest(name, seen.length);
    await subject.write(name, values('new', 3));
    const ranged = await Array.fromAsync(log.read(start, end, PLENTY, signal));
    expect(seen.filter((message) => !isRemovedIn(ranged, message))).toEqual([]);
    const followed = await readUntil(topic, log.read(seen[5]!.offset, null, PLENTY, signal), 'new2');
    expect(seen.slice(5).filter((message) => !isRemovedIn(followed, message))).toEqual([]);

    const now = await log.extent(signal);
    const later = await Array.fromAsync(log.read(now.start, now.end, PLENTY, signal));
    expect(later.flatMap(({ omitted }) => omitted ?? [])).toEqual([]);
    expect((await unpackAll(topic, later)).map(({ value }) => value)).toEqual(['new0', 'new1', 'new2']);
  },

  async 'a topic that is made again never passes for the old one'(trial) {
    const { subject, open, signal } = trial;
    const { name, part, log, seen, start, end } = await planned(trial);
    await subject.recreate(name);
    await subject.write(name, values('new', 20));
    // Either its offsets never repeat, so that the old range is gone, or the read refuses and the part is another.
    const outcome = await Array.fromAsync(log.read(start, end, PLENTY, signal)).catch((error: unknown) => error);
    if (Array.isArray(outcome)) return expect(seen.filter((message) => !isRemovedIn(outcome, message))).toEqual([]);
    expect(outcome).toMatchObject({ code: 'TOPIC_NOT_FOUND' });
    const renewed = await fullestPart(await open(name), signal);
    const offsetsRepeat = compareOffsets(renewed.seen[0]!.offset, end) < 0;
    if (offsetsRepeat) expect(renewed.part.instance).not.toBe(part.instance);
  },

  async 'a log claims no more order for its times than they have'({ subject, open, signal }) {
    const name = await subject.createTopic();
    const now = Date.now();
    const times = [5, 1, 4, 3, 0, 6].map((hours) => now - hours * HOUR_MS);
    if (subject.writeStamped) await subject.writeStamped(name, times);
    else await subject.write(name, values('v', times.length));
    const topic = await open(name);
    const { part, seen } = await fullestPart(topic, signal);
    const log = topic.log(part);
    if (!subject.writeStamped && !log.timeOrder) {
      throw new NotApplicable('The log claims no order, and no producer can choose its times.');
    }
    const stamps = seen.map(({ publishedAt }) => publishedAt);
    if (subject.writeStamped) expect(stamps).toEqual(times);
    if (log.timeOrder === 'rising') expect(stamps).toEqual(stamps.toSorted((one, other) => one - other));
    for (const time of log.timeOrder ? stamps : []) {
      const cut = await log.offsetAt(time, signal);
      expect(seen.filter(({ offset, publishedAt }) => publishedAt >= time && compareOffsets(offset, cut) < 0)).toEqual(
        [],
      );
    }
  },
};

function withBlocks(change: (block: Block) => Block): (log: PartLog) => Partial<PartLog> {
  return (log) => ({
    async *read(...request) {
      for await (const block of log.read(...request)) yield change(block);
    },
  });
}

export const coverageFaults: Fault[] = [
  {
    name: 'takes an ordinary gap for a hole',
    suite: 'core',
    caughtBy: 'an extent spans',
    spoil: onLog(withBlocks((block) => ({ ...block, omitted: { reason: 'removed', cause: 'A gap.' } }))),
  },
  {
    name: 'starts its extent at its end',
    suite: 'core',
    caughtBy: 'an extent spans',
    spoil: onLog((log) => ({ extent: (signal) => log.end(signal).then((end) => ({ start: end, end })) })),
  },
  {
    name: 'skips a removed range in silence',
    suite: 'core',
    caughtBy: 'what is removed ahead',
    spoil: onLog(withBlocks((block) => ({ ...block, omitted: undefined }))),
  },
  {
    name: 'goes on in a new topic of the same name',
    suite: 'core',
    caughtBy: 'a topic that is made again',
    spoil: onTopic((topic) => ({
      log: (part) =>
        patched(topic.log(part), {
          async *read(from, to, ...rest) {
            try {
              for await (const { omitted: _, ...block } of topic.log(part).read(from, to, ...rest)) yield block;
            } catch (error) {
              if (!hasCode(error, 'TOPIC_NOT_FOUND')) throw error;
            }
          },
        }),
    })),
  },
  {
    name: "says that producers' times rise",
    suite: 'core',
    caughtBy: 'a log claims',
    spoil: onLog(() => ({ timeOrder: 'rising' })),
  },
];
