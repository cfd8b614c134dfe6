import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { WeirError } from '../../../shared/model/errors.ts';
import { START } from '../../../shared/model/offset.ts';
import { RangeReader } from './range-reader.ts';
import { SEALED_END } from './part-range.ts';
import { Merge } from './merge.ts';
import { ReadLimiter } from '../connections/read-limiter.ts';

/** Parts with random parents, gaps in their ids, and clocks that jump both ways. */
const partsArbitrary = fc.array(
  fc.record({
    parents: fc.array(fc.nat(), { maxLength: 2 }),
    messages: fc.array(fc.record({ gap: fc.integer({ min: 1, max: 9 }), time: fc.nat(20), hit: fc.boolean() }), {
      maxLength: 25,
    }),
    blockSize: fc.integer({ min: 1, max: 6 }),
  }),
  { minLength: 1, maxLength: 6 },
);

/** A topic in memory, with a pool that filters on this thread. Each hit weighs `weight` bytes. */
function build(specs, { weight = 1, failOnce = false } = {}) {
  const parts = specs.map((spec, index) => {
    let offset = 0;
    return {
      id: String(index),
      state: 'sealed',
      parents: index === 0 ? [] : [...new Set(spec.parents.map((parent) => String(parent % index)))],
      blockSize: spec.blockSize,
      messages: spec.messages.map((message) => ({ ...message, offset: (offset += message.gap) })),
    };
  });
  for (const part of parts)
    part.children = parts.filter(({ parents }) => parents.includes(part.id)).map(({ id }) => id);
  let blocksUntilFault = failOnce ? 2 : Infinity;
  const log = ({ messages, blockSize }) => ({
    end: async () => (messages.length === 0 ? START : String(messages.at(-1).offset + 1)),
    async extent() {
      return { start: START, end: await this.end() };
    },
    async before(offset, count) {
      const earlier = messages.filter((message) => message.offset < Number(offset)).slice(-count);
      return earlier.length === 0 ? null : String(earlier[0].offset);
    },
    async *read(from, to) {
      const inRange = messages.filter(({ offset }) => offset >= Number(from) && offset < Number(to));
      for (let start = from; start !== to;) {
        if (blocksUntilFault-- === 0) throw new WeirError('CONNECTION_LOST', 'cut');
        const held = inRange.splice(0, blockSize);
        const end = inRange.length === 0 ? to : String(inRange[0].offset);
        yield {
          from: start,
          to: end,
          held,
          bytes: new Uint8Array(),
          messages: held.length,
          units: 1,
          schemaVersions: [],
        };
        start = end;
      }
    },
  });
  const topic = { summary: { name: 't' }, capabilities: { schemas: { absent: '' }, readLimits: { absent: '' } }, log };
  const filterBlock = async ({ block: { from, to, held }, part }) => {
    const hits = held
      .filter(({ hit }) => hit)
      .map(({ offset, time }) => ({ offset: String(offset), time, message: `${part}/${offset}` }));
    const times = held.map(({ time }) => time);
    const tally = { scanned: held.length, ruledOut: 0, undecodable: 0, filterErrors: 0 };
    const range = held.length === 0 ? null : { earliest: Math.min(...times), latest: Math.max(...times) };
    return { from, to, units: 1, ...tally, hits, problems: [], times: range, weight: hits.length * weight };
  };
  const connection = { profile: {}, limiter: new ReadLimiter(() => undefined), notes: { get: async () => null } };
  const newReader = (expected) =>
    new RangeReader({ connection, pool: { warm() {}, filterBlock } }, { criteria: {}, shape: 'whole' }, { expected });
  const partRanges = parts.map((part) => ({ topic, part, from: START, to: SEALED_END }));
  return { parts, partRanges, newReader };
}

const signal = new AbortController().signal;
const drain = async (merge, limit?) =>
  (await Array.fromAsync(merge.hits(signal, { limit }))).flat().map(({ message }) => message);

function expectWholeAndOrdered(oldestFirst: string[], parts) {
  const of = (id) => oldestFirst.filter((position) => position.startsWith(`${id}/`));
  for (const { id, messages, parents } of parts) {
    expect(of(id)).toEqual(messages.filter(({ hit }) => hit).map(({ offset }) => `${id}/${offset}`));
    for (const parent of parents) {
      if (of(id).length > 0)
        expect(oldestFirst.indexOf(of(parent).at(-1))).toBeLessThan(oldestFirst.indexOf(of(id)[0]));
    }
  }
}

const direction = fc.constantFrom('forward', 'backward');
const oldestFirst = (positions, way) => (way === 'forward' ? positions : positions.toReversed());

test('pages of any size, each from the cursor of the last, give every match once and keep every order', async () => {
  const property = fc.asyncProperty(
    partsArbitrary,
    direction,
    fc.integer({ min: 1, max: 9 }),
    async (specs, way, size) => {
      const { parts, partRanges, newReader } = build(specs);
      const seen = [];
      for (let left = partRanges, full = true; full;) {
        const merge = new Merge(newReader(size), left, way);
        const page = await drain(merge, size);
        expect(await drain(new Merge(newReader(), merge.covered(), 'forward'))).toEqual(expect.arrayContaining(page));
        seen.push(...page);
        left = merge.remaining();
        full = page.length === size;
      }
      expectWholeAndOrdered(oldestFirst(seen, way), parts);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test('a merge that is stopped after every batch, with matches too heavy for one window, counts each message once', async () => {
  const property = fc.asyncProperty(partsArbitrary, direction, async (specs, way) => {
    const { parts, partRanges, newReader } = build(specs, { weight: 5_000_000 });
    const reader = newReader();
    const merge = new Merge(reader, partRanges, way);
    const seen = [];
    for (let more = true; more;) {
      more = false;
      for await (const hits of merge.hits(signal)) {
        seen.push(...hits.map(({ message }) => message));
        more = true;
        break;
      }
    }
    expectWholeAndOrdered(oldestFirst(seen, way), parts);
    expect(reader.progress.snapshot().scanned).toBe(parts.reduce((sum, { messages }) => sum + messages.length, 0));
  });
  await fc.assert(property, { seed: 2, numRuns: 200 });
});

test('a connection that drops in the middle costs no message and repeats none', async () => {
  const property = fc.asyncProperty(partsArbitrary, direction, async (specs, way) => {
    const { parts, partRanges, newReader } = build(specs, { failOnce: true });
    expectWholeAndOrdered(oldestFirst(await drain(new Merge(newReader(), partRanges, way)), way), parts);
  });
  await fc.assert(property, { seed: 3, numRuns: 15 });
});

test('unrelated parts are interleaved by publish time', async () => {
  const part = (...times) => ({
    parents: [],
    blockSize: 2,
    messages: times.map((time) => ({ gap: 1, time, hit: true })),
  });
  const { partRanges, newReader } = build([part(1, 4, 5), part(2, 3, 6)]);
  const expected = ['0/1', '1/1', '1/2', '0/2', '0/3', '1/3'];
  expect(await drain(new Merge(newReader(), partRanges, 'forward'))).toEqual(expected);
  expect(await drain(new Merge(newReader(), partRanges, 'backward'))).toEqual(expected.toReversed());
});
