import { expect } from 'vitest';
import { offered, offeredByCluster } from '../../electron/brokers/adapter.ts';
import type { ManagementCapabilities } from '../../electron/brokers/management.ts';
import type { LayoutEdit } from '../../shared/model/management.ts';
import type { Part } from '../../shared/model/topic.ts';
import { TEST_PERMIT } from '../support/write-permit.ts';
import { NotApplicable, readParts } from './subject.ts';
import type { Suite, Written } from './subject.ts';

const ODD_NAME = 'billing eu+a:b';

function written(...values: string[]): Written[] {
  return values.map((value) => ({ key: 'k', value, headers: [] }));
}

function shapeOf({ id, hashStart, hashEnd, parents, createdEpoch }: Part): unknown {
  return { id, hashStart, hashEnd, parents, createdEpoch };
}

export const managementSuites: Record<keyof ManagementCapabilities, Suite> = {
  deletion: {
    async 'a deleted topic leaves nothing behind'({ subject, open, signal }) {
      const before = await subject.inventory();
      const name = await subject.createTopic();
      await subject.write(name, written('a'));
      const topic = await open(name);
      await offered(topic, 'deletion')!.remove(signal, TEST_PERMIT);
      expect(Object.keys((await subject.inventory()) as object)).toEqual(Object.keys(before as object));
    },

    async 'the name of a deleted topic can be created again, and only once'({ subject, open, signal }) {
      const creation = await offeredByCluster(subject.adapter, 'creation', signal);
      if (!creation) throw new NotApplicable('The adapter creates no topics.');
      const name = await subject.createTopic();
      await subject.write(name, written('a'));
      const topic = await open(name);
      await offered(topic, 'deletion')!.remove(signal, TEST_PERMIT);
      const wanted = { name, kind: topic.summary.kind };
      await creation.create(await creation.prepare(wanted, signal), signal, TEST_PERMIT);
      await expect(open(name)).resolves.toHaveProperty('summary', topic.summary);
      await expect(creation.prepare(wanted, signal)).rejects.toMatchObject({ code: 'ALREADY_EXISTS' });
    },
  },

  subscriptionChanges: {
    async 'a subscription is created at the earliest message and removed, under exactly its name'(trial) {
      const { subject, open, signal } = trial;
      const name = await subject.createTopic();
      await subject.write(name, written('a'));
      const changes = offered(await open(name), 'subscriptionChanges')!;
      await changes.create(ODD_NAME, { start: 'earliest' }, signal, TEST_PERMIT);
      expect(await changes.list(signal)).toMatchObject([{ name: ODD_NAME, backlog: 1, consumers: 0 }]);
      await changes.remove(ODD_NAME, signal, TEST_PERMIT);
      expect(await changes.list(signal)).toEqual([]);
    },
  },

  layoutChanges: {
    async 'each edit makes the parts that its preview showed'({ subject, open, signal }) {
      const topic = await open(await subject.createTopic());
      const changes = offered(topic, 'layoutChanges')!;
      const edit = async (next: LayoutEdit): Promise<string[]> => {
        const before = await topic.layout(signal);
        const preview = changes.preview(before, next);
        await changes.apply(next, signal, TEST_PERMIT);
        expect((await topic.layout(signal)).parts.slice(before.parts.length).map(shapeOf)).toEqual(
          preview.map(shapeOf),
        );
        return preview.map(({ id }) => id);
      };
      const [low, high] = await edit({ kind: 'split', part: (await topic.layout(signal)).parts[0]!.id });
      const [, second] = await edit({ kind: 'split', part: low! });
      const [merged] = await edit({ kind: 'merge', parts: [second!, high!] });
      await edit({ kind: 'rebucket', part: merged!, buckets: 7 });
      expect((await topic.layout(signal)).parts.at(-1)?.buckets).toBe(7);
    },
  },

  autoScale: {
    async "a topic's own setting is in force until it is dropped"({ subject, open, signal }) {
      const autoScale = offered(await open(await subject.createTopic()), 'autoScale')!;
      const inherited = await autoScale.settings(signal);
      const { name, inForce } = inherited.findLast((setting) => typeof setting.inForce === 'number')!;
      const value = Number(inForce) + 1;
      await autoScale.set({ [name]: value }, signal, TEST_PERMIT);
      const own = (await autoScale.settings(signal)).filter((setting) => setting.own !== null);
      expect(own).toMatchObject([{ name, own: value, inForce: value }]);
      await autoScale.set({}, signal, TEST_PERMIT);
      expect(await autoScale.settings(signal)).toEqual(inherited);
    },
  },

  migration: {
    async 'a migrated topic keeps its messages, and is listed once'({ subject, open, signal }) {
      const name = await subject.createTopic();
      await subject.write(name, written('old'));
      const topic = await open(name);
      const { summary } = topic;
      const migration = offered(topic, 'migration')!;
      await migration.migrate(false, signal, TEST_PERMIT);
      const listed = await subject.adapter.listTopics(summary.namespace, signal);
      expect(listed.filter(({ shortName }) => shortName === summary.shortName)).toMatchObject([
        { name: migration.becomes },
      ]);
      await subject.write(migration.becomes, written('new'));
      const parts = await readParts(await open(migration.becomes), signal);
      expect(parts.flatMap(({ seen }) => seen.map(({ value }) => value))).toEqual(['old', 'new']);
    },
  },

  compaction: {
    async 'once every part is compacted, the broker holds a compacted view'({ subject, open, signal }) {
      const name = await subject.createTopic();
      await subject.write(name, written('a', 'b'));
      const topic = await open(name);
      for (const part of (await topic.layout(signal)).parts)
        await offered(topic, 'compaction')!.compact(part, signal, TEST_PERMIT);
      expect(await subject.isCompacted!(name)).toBe(true);
    },
  },

  overview: {
    async 'a connected producer is listed once, and every policy has a value'({ subject, open, signal }) {
      const topic = await open(await subject.createTopic());
      const overview = offered(topic, 'overview')!;
      expect(await overview.producers(signal)).toEqual({ producers: [], holes: [] });
      await using publisher = offered(topic, 'publish')!.open(undefined, TEST_PERMIT);
      await publisher.send({ key: null, value: null, headers: [], eventAt: null });
      expect((await overview.producers(signal)).producers).toMatchObject([
        { address: expect.toBeOneOf([null, expect.stringContaining('127.0.0.1')]) },
      ]);
      expect((await overview.policies(signal)).filter(({ value }) => value === null)).toEqual([]);
    },
  },
};
