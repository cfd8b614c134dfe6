import { expect } from 'vitest';
import { offered } from '../../electron/brokers/adapter.ts';
import type { Topic } from '../../electron/brokers/adapter.ts';
import type { RawRecord } from '../../electron/brokers/block.ts';
import type { DeadLetters } from '../../electron/brokers/dead-letters.ts';
import { unpackerFor } from '../../electron/brokers/registry.ts';
import { START } from '../../shared/model/offset.ts';
import { TEST_PERMIT } from '../support/write-permit.ts';
import { onCapabilities } from './faults.ts';
import type { Fault } from './faults.ts';
import { NotApplicable, PLENTY, readParts, valueOf } from './subject.ts';
import type { Subject, Suite, Trial } from './subject.ts';

const VALUES = ['one', 'two', 'three', 'four'];

type Stored = Pick<RawRecord, 'key' | 'value' | 'headers' | 'offset' | 'details'> & { part: string };

async function storedIn(topic: Topic, signal: AbortSignal): Promise<Stored[]> {
  const unpack = await unpackerFor(topic.blockFormat);
  const stored: Stored[] = [];
  for (const part of (await topic.layout(signal)).parts) {
    const end = await topic.log(part).end(signal);
    for await (const block of end === START ? [] : topic.log(part).read(START, end, PLENTY, signal)) {
      for (const batch of unpack(block)) {
        for (const { key, value, headers, offset, details } of batch.records()) {
          stored.push({ part: part.id, key, value, headers, offset, details });
        }
      }
    }
  }
  return stored;
}

/** By sample, since making letters is slow and the first rule only reads them. */
const failures = new WeakMap<Trial['sample'], Promise<{ source: string; queue: string }>>();

async function fail(subject: Subject): Promise<{ source: string; queue: string }> {
  const source = await subject.createTopic();
  await subject.write(
    source,
    VALUES.map((value) => ({ key: 'k', value, headers: [['trace', value]] })),
  );
  return { source, queue: await subject.deadLetter!(source, 'failing') };
}

export const deadLetterSuite: Suite = {
  async "a letter from the broker's own client leads to its original, and its convention owns only what it added"({
    subject,
    sample,
    open,
    signal,
  }) {
    if (!failures.has(sample)) failures.set(sample, fail(subject));
    const { source, queue } = await failures.get(sample)!;
    const topic = await open(queue);
    const { conventions } = offered(topic, 'deadLetters')!;
    const originals = (await readParts(await open(source), signal)).flatMap(({ part, seen }) =>
      seen.map((message) => ({ ...message, part: part.id })),
    );
    const traced = (await storedIn(topic, signal)).map((letter) => {
      const facts = conventions.map((convention) => convention.read(letter)).find(Boolean);
      const { origin } = facts ?? {};
      expect([origin?.topic, facts?.consumer]).toEqual([source, 'failing']);
      const original = originals.find(
        ({ part, offset }) => offset === origin?.offset && part === (origin.part ?? part),
      );
      const kept = letter.headers.filter(([name]) => !conventions.some((convention) => convention.owns(name)));
      if (facts?.body === 'copy') {
        expect(valueOf(topic, letter.value)).toBe(original?.value);
        expect(kept.map(([name, value]) => [name, String(value)])).toEqual(original?.headers);
      }
      return original?.value;
    });
    expect(new Set(traced)).toEqual(new Set(VALUES));
    const plain = await storedIn(await open(source), signal);
    expect(plain.filter((message) => conventions.some((convention) => convention.read(message)))).toEqual([]);
  },

  async 'no subscription protects a new queue'({ subject, open, signal }) {
    const capability = offered(await open(await subject.createTopic()), 'deadLetters')!;
    expect((await capability.retention(signal)).subscriptions).toEqual([]);
  },

  async 'a protecting subscription holds every letter, and only those that are named are acknowledged'({
    subject,
    open,
    signal,
  }) {
    const name = await subject.createTopic();
    const topic = await open(name);
    const capability = offered(topic, 'deadLetters')!;
    if (!capability.protect || !capability.acknowledge) {
      throw new NotApplicable('A subscription cannot protect the letters of this kind of queue.');
    }
    await subject.write(
      name,
      VALUES.map((value) => ({ key: 'k', value, headers: [] })),
    );
    await subject.reshape?.(name);
    const { risk, keptMs } = await capability.retention(signal);
    expect(risk === null).toBe(keptMs === Infinity);
    await capability.protect('keep', signal, TEST_PERMIT);
    expect(await capability.retention(signal)).toMatchObject({ risk: null, subscriptions: ['keep'] });
    const [first, , third] = await storedIn(topic, signal);
    await capability.acknowledge('keep', [first!, third!], signal, TEST_PERMIT);
    expect(await subject.unacknowledged!(name, 'keep')).toEqual(['two', 'four']);
  },
};

function spoilt(change: (real: DeadLetters) => Partial<DeadLetters>): Fault['spoil'] {
  return onCapabilities((topic) => {
    const real = offered(topic, 'deadLetters')!;
    return { deadLetters: { ...real, ...change(real) } };
  });
}

export const deadLetterFaults: Fault[] = [
  {
    name: "claims the user's headers",
    suite: 'deadLetters',
    caughtBy: 'a letter from',
    spoil: spoilt(({ conventions }) => ({ conventions: conventions.map((each) => ({ ...each, owns: () => true })) })),
  },
  {
    name: 'names the wrong original',
    suite: 'deadLetters',
    caughtBy: 'a letter from',
    spoil: spoilt(({ conventions }) => ({
      conventions: conventions.map((each) => ({
        ...each,
        read(message) {
          const facts = each.read(message);
          const offset = facts?.origin?.offset?.replace(/\d+$/, '0') ?? null;
          return facts?.origin ? { ...facts, origin: { ...facts.origin, offset } } : facts;
        },
      })),
    })),
  },
  {
    name: 'invents a protecting subscription',
    suite: 'deadLetters',
    caughtBy: 'no subscription protects',
    spoil: spoilt(() => ({ retention: async () => ({ keptMs: 0, risk: null, subscriptions: ['invented'] }) })),
  },
  {
    name: 'acknowledges other letters than those named',
    suite: 'deadLetters',
    caughtBy: 'a protecting subscription',
    spoil: spoilt((real) => ({
      acknowledge: (name, letters, signal) =>
        real.acknowledge!(name, [{ ...letters[0]!, details: {} }], signal, TEST_PERMIT),
    })),
  },
];
