import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { faultyHoles, isComplete } from '../../../shared/model/coverage.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { omittedBlock } from '../../brokers/block.ts';
import { plainPart } from '../../brokers/plain-part.ts';
import { ReadLimiter } from '../connections/read-limiter.ts';
import { TopicCache } from '../connections/topic-cache.ts';
import { readMessages } from './read.ts';
import { PULSAR_VOCABULARY } from '../../brokers/pulsar/vocabulary.ts';

const HOUR_MS = 3_600_000;
const EPOCH = Date.UTC(2026, 0);
const at = (hour: number) => new Date(EPOCH + hour * HOUR_MS).toISOString();

const messagesArbitrary = fc.array(fc.record({ gap: fc.integer({ min: 1, max: 5 }), hour: fc.nat(12) }), {
  maxLength: 20,
});
const partsArbitrary = fc.array(fc.record({ messages: messagesArbitrary, blockSize: fc.integer({ min: 1, max: 5 }) }), {
  minLength: 1,
  maxLength: 4,
});
const rangeArbitrary = fc
  .tuple(fc.nat(12), fc.nat(12), fc.constantFrom('both', 'from', 'to'))
  .map(([one, other, ends]) => ({
    from: ends === 'to' ? undefined : at(Math.min(one, other)),
    to: ends === 'from' ? undefined : at(Math.max(one, other)),
  }));

/** A topic in memory whose producers stamp any time. `onBlock` runs before each block, and may change or fail a part. */
function build(specs, { unitsPerOffset = 1, onBlock = (_parts, _part) => undefined, silent = false } = {}) {
  const parts = specs.map(({ messages, blockSize }, index) => {
    let offset = 0;
    const stored = messages.map(({ gap, hour }) => ({ offset: (offset += gap), time: EPOCH + hour * HOUR_MS }));
    return { id: String(index), blockSize, stored, start: 0, end: offset + 1, instance: 'first' };
  });
  const kept = (part) => part.stored.filter(({ offset }) => offset >= part.start);
  const log = ({ id }) => {
    const part = parts[id];
    return {
      extent: async () => ({ start: String(part.start), end: String(part.end) }),
      end: async () => String(part.end),
      measure: async (from, to) => (Number(to) - Number(from)) * unitsPerOffset,
      async before(offset, count) {
        const [earlier] = kept(part)
          .filter((message) => message.offset < Number(offset))
          .slice(-count);
        return earlier ? String(earlier.offset) : null;
      },
      async offsetAt(time) {
        const messages = kept(part);
        let [low, high] = [0, messages.length];
        while (low < high) {
          const middle = (low + high) >> 1;
          if (messages[middle].time < time) low = middle + 1;
          else high = middle;
        }
        return String(messages[low]?.offset ?? part.end);
      },
      async *read(from, to) {
        for (let start = Number(from); start < Number(to);) {
          onBlock(parts, part);
          const rest = part.stored.filter(({ offset }) => offset >= start && offset < Number(to));
          const isRemoved = start < part.start;
          const end = isRemoved ? Math.min(part.start, Number(to)) : (rest[part.blockSize]?.offset ?? Number(to));
          const block = omittedBlock(String(start), String(end), { reason: 'removed', cause: 'Retention.' });
          const held = rest.slice(0, part.blockSize);
          if (!isRemoved) yield { ...block, omitted: undefined, held, messages: held.length };
          else if (!silent) yield block;
          start = end;
        }
      },
    };
  };
  const absent = { absent: '' };
  const topic = {
    summary: { name: 't', shortName: 't' },
    partNoun: 'partition',
    vocabulary: PULSAR_VOCABULARY,
    capabilities: { schemas: absent, readLimits: absent, keyRouting: absent, uncommitted: absent },
    layout: async () => ({ parts: parts.map(({ id, instance }) => ({ ...plainPart({ id }), instance })) }),
    parseId: () => undefined,
    log,
  };
  const filterBlock = async ({
    block: { from, to, held },
    part,
    selection: { notBefore = 0, notAfter = Infinity },
  }) => {
    const within = held.filter(({ time }) => time >= notBefore && time <= notAfter);
    const hits = within.map(({ offset, time }) => ({ offset: String(offset), time, message: { part, offset } }));
    const tally = { scanned: hits.length, ruledOut: 0, undecodable: 0, filterErrors: 0 };
    return { from, to, units: 1, ...tally, hits, problems: [], times: null, weight: hits.length };
  };
  const limiter = new ReadLimiter(() => undefined);
  const connection = {
    profile: {},
    limiter,
    notes: { get: async () => null },
    topics: new TopicCache(async () => topic),
  };

  /** With `stopAfter`, it is interrupted after that many updates. */
  async function read(input, stopAfter = Infinity) {
    const stopping = new AbortController();
    const request = { topics: ['t'], criteria: {}, columns: [], follow: false, ...input };
    const updates = [];
    try {
      for await (const update of readMessages(
        { connection, pool: { warm() {}, filterBlock } },
        request,
        stopping.signal,
      )) {
        if (updates.push(update) === stopAfter) stopping.abort();
      }
    } catch (error) {
      if (!stopping.signal.aborted) throw error;
    }
    const { progress, resume } = updates.at(-1);
    return { seen: updates.flatMap(({ messages }) => messages), coverage: progress.coverage, resume };
  }

  const within = ({ from = at(0), to = at(99) } = {}) =>
    parts.flatMap(({ id, stored }) =>
      stored
        .filter(({ time }) => time >= Date.parse(from) && time <= Date.parse(to))
        .map(({ offset }) => ({ part: id, offset })),
    );
  return { parts, read, within };
}

const byPart = (messages) => messages.toSorted((one, other) => one.part - other.part);

/** Each message was read once and in order, or lies in a hole. */
function expectAccountedFor(wanted, seen, holes) {
  const isSeen = ({ part, offset }) => seen.some((one) => one.part === part && one.offset === offset);
  const isInHole = ({ part, offset }) =>
    holes.some(({ part: id, from, to }) => id === part && Number(from) <= offset && offset < Number(to ?? Infinity));
  expect(byPart(seen)).toEqual(wanted.filter(isSeen));
  expect(wanted.filter((message) => !isSeen(message) && !isInHole(message))).toEqual([]);
}

test('a range of time over a small disordered log is the full read, filtered', async () => {
  const property = fc.asyncProperty(partsArbitrary, rangeArbitrary, async (specs, range) => {
    const { read, within } = build(specs);
    const { seen, coverage } = await read(range);
    expect(byPart(seen)).toEqual(within(range));
    expect(isComplete(coverage)).toBe(true);
  });
  await fc.assert(property, { seed: 14, numRuns: 100 });
});

test('over a large one it names what it assumed, and exact leaves nothing out', async () => {
  let missed = 0;
  const property = fc.asyncProperty(partsArbitrary, rangeArbitrary, async (specs, range) => {
    const { read, within } = build(specs, { unitsPerOffset: 20_000 });
    const { seen, coverage } = await read(range);
    missed += within(range).length - seen.length;
    expectAccountedFor(within(range), seen, coverage.holes);
    expect(faultyHoles(coverage)).toEqual([]);
    const exact = await read({ ...range, exact: true });
    expect([byPart(exact.seen), isComplete(exact.coverage)]).toEqual([within(range), true]);
  });
  await fc.assert(property, { seed: 15, numRuns: 100 });
  expect(missed).toBeGreaterThan(0);
});

test('whatever is removed under a read is in a hole, in either direction, even if the adapter skips it in silence', async () => {
  const removal = fc.record({ afterBlocks: fc.nat(8), upTo: fc.nat(60), silent: fc.boolean(), newest: fc.boolean() });
  let lost = 0;
  const property = fc.asyncProperty(partsArbitrary, removal, async (specs, { afterBlocks, upTo, silent, newest }) => {
    let blocks = 0;
    const onBlock = (parts) => {
      if (blocks++ === afterBlocks) for (const part of parts) part.start = Math.min(upTo, part.end);
    };
    const { read, within } = build(specs, { onBlock, silent });
    const { seen, coverage } = await read(newest ? { last: 1000 } : {});
    lost += within().length - seen.length;
    expectAccountedFor(within(), seen, coverage.holes);
    if (seen.length < within().length) expect(faultyHoles(coverage)).not.toEqual([]);
  });
  await fc.assert(property, { seed: 16, numRuns: 100 });
  expect(lost).toBeGreaterThan(0);
});

test('a resumed read adds up to the full one, less the holes that it names', async () => {
  const meanwhile = fc.record({ stopAfter: fc.integer({ min: 1, max: 6 }), upTo: fc.nat(40), renewed: fc.boolean() });
  const property = fc.asyncProperty(partsArbitrary, rangeArbitrary, meanwhile, async (specs, range, change) => {
    const { parts, read, within } = build(specs);
    const first = await read(range, change.stopAfter);
    fc.pre(first.resume !== undefined);
    for (const part of parts) {
      if (change.renewed) part.instance = 'second';
      else part.start = Math.min(change.upTo, part.end);
    }
    const rest = await read({ resume: first.resume });
    expect(isComplete(first.coverage)).toBe(false);
    if (change.renewed) expect(rest.seen).toEqual([]);
    expectAccountedFor(within(range), [...first.seen, ...rest.seen], rest.coverage.holes);
  });
  await fc.assert(property, { seed: 17, numRuns: 100 });
});

test('a part that fails costs only itself, and the token reads it once it is back', async () => {
  const several = partsArbitrary.filter((specs) => specs.length > 1);
  const property = fc.asyncProperty(several, fc.nat(3), async (specs, afterBlocks) => {
    let [blocks, isRefused] = [0, true];
    const onBlock = (_, part) => {
      if (part.id === '0' && isRefused && blocks++ >= afterBlocks) throw new WeirError('NOT_ALLOWED', 'No.');
    };
    const { read, within } = build(specs, { onBlock });
    const first = await read({});
    fc.pre(blocks > afterBlocks);
    expect(first.coverage.holes).toMatchObject([{ part: '0', reason: 'not-allowed' }]);
    expectAccountedFor(within(), first.seen, first.coverage.holes);
    isRefused = false;
    const rest = await read({ resume: first.resume });
    expect([byPart([...first.seen, ...rest.seen]), isComplete(rest.coverage)]).toEqual([within(), true]);
  });
  await fc.assert(property, { seed: 18, numRuns: 100 });
});
