import { expect } from 'vitest';
import { offered } from '../../electron/brokers/adapter.ts';
import { compileDecoder } from '../../electron/codecs/decoding/decoder.ts';
import type { CapabilityName } from '../../shared/model/topic.ts';
import { deadLetterSuite } from './dead-letter-suite.ts';
import { healthSuite } from './health-suite.ts';
import { managementSuites } from './management-suites.ts';
import { positionSuites } from './position-suites.ts';
import { publishSuites } from './publish-suites.ts';
import { PLENTY, readParts } from './subject.ts';
import type { Suite } from './subject.ts';
import { subjectSuites } from './subject-suites.ts';

/** Typed by capability, so that a new one cannot be added without its suite. */
export const capabilitySuites: Record<CapabilityName, Suite> = {
  ...positionSuites,
  ...publishSuites,
  ...managementSuites,
  ...subjectSuites,
  deadLetters: deadLetterSuite,
  health: healthSuite,
  layoutWatch: {
    async 'a watch gives the layout, and then a change made by someone else'({ subject, open, signal, waitMs }) {
      const name = await subject.createTopic();
      const topic = await open(name);
      const before = await topic.layout(signal);
      const epochs = new Set<number>();
      const watching = AbortSignal.any([signal, AbortSignal.timeout(waitMs)]);
      for await (const event of offered(topic, 'layoutWatch')!.watch(watching)) {
        if ('stale' in event) continue;
        if (epochs.size === 0) await subject.reshape!(name);
        if (epochs.add(event.current.epoch).size > 1) break;
      }
      expect([...epochs]).toEqual([before.epoch, (await topic.layout(signal)).epoch]);
    },
  },

  keyRouting: {
    async 'a key is located in every part that holds it, and in one active part'({ sample, open, signal }) {
      const topic = await open();
      const layout = await topic.layout(signal);
      const parts = await readParts(topic, signal);
      for (const key of new Set(sample.written.map((message) => message.key!))) {
        const located = offered(topic, 'keyRouting')!.locate(layout, key).parts;
        const holding = parts.filter(({ seen }) => seen.some((message) => message.key === key));
        expect(located).toEqual(expect.arrayContaining(holding.map(({ part }) => part.id)));
        expect(layout.parts.filter(({ id, state }) => state === 'active' && located.includes(id))).toHaveLength(1);
      }
    },
  },

  stats: {
    async "stats give a subscription's backlog in its unit, and leave out Weir's own readers"({
      subject,
      open,
      signal,
    }) {
      const name = await subject.createTopic();
      await subject.subscribe!(name, 'billing-eu');
      await subject.write(
        name,
        Array.from({ length: 30 }, (_, seq) => ({ key: 'one', value: `v${seq}`, headers: [] })),
      );
      const topic = await open(name);
      const { part } = (await readParts(topic, signal)).find(({ seen }) => seen.length > 0)!;
      const log = topic.log(part);
      const units = await log.measure('0', await log.end(signal), signal);
      const reading = log.read('0', null, PLENTY, signal)[Symbol.asyncIterator]();
      await reading.next();
      const stats = await offered(topic, 'stats')!.sample(signal);
      await reading.return?.();
      expect(stats.subscriptions.map((subscription) => subscription.name)).toEqual(['billing-eu']);
      const [{ unit, backlog, parts }] = stats.subscriptions as [(typeof stats.subscriptions)[number]];
      const expected = unit === 'messages' ? 30 : units;
      expect([backlog, parts[part.id]?.backlog]).toEqual([expected, expected]);
      if (subject.hidesSizes) expect(stats.parts[part.id]?.sizeBytes).toBeNull();
      else expect(stats.parts[part.id]?.sizeBytes).toBeGreaterThan(0);
    },
  },

  schemas: {
    async "a message's schema version is listed, and says how to decode it"({ subject, open, signal }) {
      const schemasOf = async (name?: string) => offered(await open(name), 'schemas')!;
      expect(await (await schemasOf()).list(signal)).toEqual([]);
      const name = await subject.createTopic();
      await subject.writeWithSchema!(name, 'hello');
      const [message] = (await readParts(await open(name), signal)).flatMap(({ seen }) => seen);
      const schemas = await schemasOf(name);
      expect((await schemas.list(signal)).map(({ version }) => version)).toEqual([message?.schemaVersion]);
      const { value } = await schemas.decoding(message!.schemaVersion!, signal);
      expect(value && (await compileDecoder(value)).decode(Buffer.from(message!.value!))).toBe('hello');
    },
  },

  readLimits: {
    async 'the headroom is below the rate that splits a part, and unlimited while nothing can'({
      subject,
      open,
      signal,
    }) {
      const name = await subject.createTopic();
      const topic = await open(name);
      const { id } = (await topic.layout(signal)).parts[0]!;
      const headroom = async () => (await offered(topic, 'readLimits')!.headroom(signal))(id);
      expect(await headroom()).toBeNull();
      await subject.limitReads!(name, 20_000);
      await expect.poll(headroom).not.toBeNull();
      const { messagesPerSecond } = (await headroom())!;
      expect(messagesPerSecond).toBeGreaterThan(0);
      expect(messagesPerSecond).toBeLessThan(20_000);
    },
  },
};
