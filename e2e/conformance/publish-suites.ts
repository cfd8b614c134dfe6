import { expect } from 'vitest';
import { offered } from '../../electron/brokers/adapter.ts';
import type { Outgoing } from '../../electron/brokers/publish.ts';
import { formatPosition } from '../../shared/model/offset.ts';
import { fenceHeldSend, HELD_SEND_VALUES } from '../support/held-send.ts';
import { TEST_PERMIT } from '../support/write-permit.ts';
import { readParts } from './subject.ts';
import type { Subject, Suite } from './subject.ts';

const EVERY_BYTE = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
const JSON_VALUES = ['null', '""', '"null"', '[9007199254740993, 1.10]'];

function outgoing(key: string, value: string, more: Partial<Outgoing> = {}): Outgoing {
  return { key: Buffer.from(key), value: Buffer.from(value), headers: [], eventAt: null, ...more };
}

function keyIn(subject: Subject, topic: string): string {
  return subject.asStored?.(topic, { key: 'k', value: '', headers: [] }).key ?? 'k';
}

export const fencingSuite: Suite = {
  async 'a send that arrives after its publisher was fenced is not stored, and other producers go on'({
    subject,
    open,
    signal,
  }) {
    const name = await subject.createTopic();
    const fenced = await fenceHeldSend(await open(name), subject.connect, keyIn(subject, name), signal);
    expect(fenced).not.toMatchObject({ outcome: 'unfenced' });
    const stored = await subject.readBack!(name, HELD_SEND_VALUES.length);
    expect(stored.map(({ value }) => String(value))).toEqual(HELD_SEND_VALUES);
  },
};

export const publishSuites: Record<'publish' | 'transactionalPublish', Suite> = {
  publish: {
    ...fencingSuite,

    async "the broker's own client reads exactly what was published, in order"({ subject, open, signal }) {
      const name = await subject.createTopic();
      await subject.writeWithSchema?.(name, 'first');
      const topic = await open(name);
      const schemas = offered(topic, 'schemas');
      const schemaVersion = schemas?.idsInBytes ? undefined : (await schemas?.list(signal))?.[0]?.version;
      const { cannotStore = [] } = subject;
      const key = cannotStore.includes('binaryKey') ? Buffer.from(keyIn(subject, name)) : Buffer.from([0xff, 0xfe]);
      const isJson = cannotStore.includes('anythingButJson');
      const values = isJson
        ? JSON_VALUES.map((text) => Buffer.from(text))
        : [...(cannotStore.includes('null') ? [] : [null]), Buffer.alloc(0), Buffer.from('null'), EVERY_BYTE];
      const messages = values.flatMap((value, seq) => [
        outgoing('', '', {
          key,
          value,
          eventAt: cannotStore.includes('eventTime') ? null : 1000 + seq,
          headers: cannotStore.includes('headers') ? [] : [['seq', Buffer.from(String(seq))]],
        }),
        outgoing('', isJson ? `"typed ${seq}"` : `typed ${seq}`, { key, schemaVersion }),
      ]);
      await using publisher = offered(topic, 'publish')!.open(undefined, TEST_PERMIT);
      const outcomes = await Promise.all(messages.map((message) => publisher.send(message)));

      const seen = (await subject.readBack!(name, messages.length + 1)).filter((message) => message.key !== null);
      expect(seen).toEqual(
        messages.map((message) => ({
          ...message,
          headers: message.headers.map(([header, bytes]) => [header, String(bytes)]),
        })),
      );
      const positions = (await readParts(topic, signal)).flatMap(({ part, seen: stored }) =>
        stored.filter((one) => one.key !== null).map(({ offset }) => formatPosition(part.id, offset)),
      );
      expect(outcomes).toEqual(positions.map((position) => ({ outcome: 'sent', position })));
    },
  },

  transactionalPublish: {
    async 'only what a transaction commits is ever read'({ subject, open }) {
      const name = await subject.createTopic();
      const capability = offered(await open(name), 'transactionalPublish')!;
      {
        await using abandoned = await capability.begin(60_000, TEST_PERMIT);
        expect(await abandoned.send(outgoing(keyIn(subject, name), 'abandoned'))).toMatchObject({ outcome: 'sent' });
      }
      await using transaction = await capability.begin(60_000, TEST_PERMIT);
      await transaction.send(outgoing(keyIn(subject, name), 'committed'));
      await transaction.commit();
      expect((await subject.readBack!(name, 1)).map(({ value }) => String(value))).toEqual(['committed']);
    },
  },
};
