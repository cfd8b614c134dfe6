import { expect } from 'vitest';
import { offered } from '../../electron/brokers/adapter.ts';
import type { PartLog, Topic } from '../../electron/brokers/adapter.ts';
import type { PositionCapabilities } from '../../electron/brokers/positions.ts';
import { unpackerFor } from '../../electron/brokers/registry.ts';
import { scope } from '../../electron/async/flow.ts';
import { figureOf } from '../../shared/model/backlog.ts';
import { START } from '../../shared/model/offset.ts';
import { TEST_PERMIT } from '../support/write-permit.ts';
import { fullestPart, NotApplicable, PLENTY, readRange, valueOf } from './subject.ts';
import type { Suite, Trial, Written } from './subject.ts';

/** All under one key, so that they share a part. */
function written(...values: (string | null)[]): Written[] {
  return values.map((value) => ({ key: 'one', value, headers: [] }));
}

async function recordsOf(topic: Topic, log: PartLog, signal: AbortSignal) {
  const end = await log.end(signal);
  const blocks = end === START ? [] : await Array.fromAsync(log.read(START, end, PLENTY, signal));
  const unpack = await unpackerFor(topic.blockFormat);
  return blocks.flatMap((block) => [...unpack(block)]).flatMap((batch) => [...batch.records()]);
}

async function everyRecord(topic: Topic, logOf: (part: Parameters<Topic['log']>[0]) => PartLog, signal: AbortSignal) {
  const { parts } = await topic.layout(signal);
  return (await Promise.all(parts.map((part) => recordsOf(topic, logOf(part), signal)))).flat();
}

/** Six messages, written in three calls, of which the subscription has acknowledged the first four. */
async function partlyRead({ subject, open, signal }: Trial) {
  const name = await subject.createTopic();
  await subject.subscribe!(name, 'billing');
  for (const pair of [written('a', 'b'), written('c', 'd'), written('e', 'f')]) await subject.write(name, pair);
  expect(await subject.consume!(name, 'billing', 4)).toEqual(['a', 'b', 'c', 'd']);
  const topic = await open(name);
  return { name, topic, ...(await fullestPart(topic, signal)) };
}

async function openState(topic: Topic, signal: AbortSignal) {
  using sample = scope(signal);
  return (await offered(topic, 'transactions')!.state(sample.signal)).open;
}

export const positionSuites: Record<keyof PositionCapabilities, Suite> = {
  heads: {
    async "a part's heads include what was written since they were last read, with tombstones marked"({
      subject,
      open,
      signal,
    }) {
      const name = await subject.createTopic();
      const topic = await open(name);
      const read = async () =>
        (await everyRecord(topic, (part) => offered(topic, 'heads')!.log(part), signal)).map(({ value, deletesKey }) =>
          (deletesKey ?? value === null) ? 'deleted' : valueOf(topic, value),
        );
      await subject.write(name, written('a'));
      expect((await read()).at(-1)).toBe('a');
      await subject.write(name, written('b', null));
      expect((await read()).at(-1)).toBe(subject.cannotStore?.includes('anythingButJson') ? null : 'deleted');
      expect(await offered(topic, 'heads')!.caveats(await topic.layout(signal), signal)).toEqual([]);
    },
  },

  positions: {
    async 'a subscription is located just before what its consumer gets next, and is behind by that much'(trial) {
      const { signal } = trial;
      const { topic, part } = await partlyRead(trial);
      const positions = offered(topic, 'positions')!;
      const { cuts, approximate } = await positions.locate('billing', signal);
      expect((await readRange(topic, part, signal, cuts[part.id])).map(({ value }) => value)).toEqual(['e', 'f']);
      expect(approximate !== null).toBe(trial.subject.skipsReplaced ?? false);
      const [{ name, unit, backlog, caughtUp } = {}, ...others] = (await positions.list(signal)).subscriptions;
      expect({ name, backlog, caughtUp, others }).toEqual({
        name: 'billing',
        backlog: unit === 'entries' ? 1 : 2,
        caughtUp: false,
        others: [],
      });
      await expect(positions.locate('mistyped', signal)).rejects.toMatchObject({ code: 'NOT_FOUND' });
    },

    async 'a backlog that cannot be counted says why, is not caught up, and costs only its own subscription'({
      subject,
      open,
      signal,
    }) {
      if (!subject.subscribeAstray) throw new NotApplicable('A subscription cannot lose its place on such a topic.');
      const name = await subject.createTopic();
      await subject.subscribeAstray(name, 'astray');
      await subject.subscribe!(name, 'billing');
      await subject.write(name, written('a'));
      const topic = await open(name);
      const sound = { name: 'billing', backlog: 1 };
      const astray = { backlogUnknown: expect.stringMatching(/\.$/) };
      const sampling = [offered(topic, 'positions')!.list(signal), offered(topic, 'stats')!.sample(signal)] as const;
      await expect(Promise.all(sampling)).resolves.toMatchObject([{ holes: [] }, { holes: [] }]);
      for (const { subscriptions } of await Promise.all(sampling)) {
        expect(subscriptions.find((one) => one.name === 'billing')).toMatchObject(sound);
        const found = subscriptions.find((one) => one.name === 'astray');
        expect(found).toBeDefined();
        expect(figureOf(found!).kind).not.toBe('known');
        expect(found).not.toMatchObject({ backlog: 0 });
        expect(found).not.toMatchObject({ caughtUp: true });
        expect(Object.values(found!.parts)).toContainEqual(expect.objectContaining(astray));
      }
    },
  },

  reset: {
    async 'after a reset to a time, the backlog is as foretold and the consumer gets the messages from then on'(trial) {
      const { subject, signal } = trial;
      const { name, topic, part, seen } = await partlyRead(trial);
      const reset = offered(topic, 'reset')!;
      const target = { kind: 'time', time: seen[2]!.publishedAt } as const;
      const move = {
        part,
        cut: await reset.landing({ part, cut: await topic.log(part).offsetAt(target.time, signal) }, target, signal),
      };
      const foretold = await reset.backlogAt(move, signal);
      await reset.move('billing', [move], target, signal, TEST_PERMIT);
      expect((await offered(topic, 'positions')!.list(signal)).subscriptions[0]?.backlog).toBe(foretold);
      expect(await subject.consume!(name, 'billing', 4)).toEqual(['c', 'd', 'e', 'f']);
    },

    async 'a reset to the latest stops where it was foretold to, and keeps what has arrived since'(trial) {
      const { subject, signal } = trial;
      const { name, topic } = await partlyRead(trial);
      const [reset, target] = [offered(topic, 'reset')!, { kind: 'latest' } as const];
      const moves = await Promise.all(
        (await topic.layout(signal)).parts.map(async (each) => {
          const move = { part: each, cut: await topic.log(each).end(signal) };
          return { ...move, cut: await reset.landing(move, target, signal) };
        }),
      );
      await subject.write(name, written('g', 'h'));
      await reset.move('billing', moves, target, signal, TEST_PERMIT);
      expect((await offered(topic, 'positions')!.list(signal)).subscriptions[0]?.caughtUp).toBe(false);
      expect(await subject.consume!(name, 'billing', 2)).toEqual(['g', 'h']);
    },

    async 'the messages between two cuts are counted, also from inside a batch'(trial) {
      const { topic, part, seen } = await partlyRead(trial);
      const reset = offered(topic, 'reset')!;
      if (!reset.countMessages) throw new NotApplicable('Its backlogs are always in messages.');
      const count = await reset.countMessages(part, seen[1]!.offset, seen[5]!.offset, trial.signal);
      expect(count).toEqual({ kind: 'known', value: 4 });
    },
  },

  checkpoints: {
    async "the broker's own client resumes after the last message that a checkpoint covers"({ subject, open, signal }) {
      const name = await subject.createTopic();
      await subject.write(name, written('a', 'b', 'c'));
      const topic = await open(name);
      const { part, seen } = await fullestPart(topic, signal);
      const checkpoints = offered(topic, 'checkpoints')!;
      const bytes = checkpoints.format({ [part.id]: seen[0]!.offset });
      expect(checkpoints.parse(bytes)).toMatchObject({ last: { [part.id]: seen[0]!.offset } });
      expect(await subject.resumeFrom!(name, bytes, 2)).toEqual(['b', 'c']);
    },
  },

  transactions: {
    async 'an open transaction is listed with what it holds back, until it ends'({ subject, open, signal }) {
      const name = await subject.createTopic();
      const topic = await open(name);
      await subject.write(name, written('before'));
      await using _ = await subject.transact!(name, written('open'), 'open');
      await subject.write(name, written('held'));
      const { part } = await fullestPart(topic, signal);
      expect(await openState(topic, signal)).toMatchObject([{ topic: name, part: part.id, heldBack: 2 }]);
      await _[Symbol.asyncDispose]();
      await expect.poll(() => openState(topic, signal), { timeout: 20_000 }).toEqual([]);
    },
  },

  transactionAbort: {
    async 'an abort frees what was held back, and discards what the transaction wrote'({
      subject,
      open,
      signal,
      waitMs,
    }) {
      const name = await subject.createTopic();
      const topic = await open(name);
      await using _ = await subject.transact!(name, written('open'), 'open');
      await subject.write(name, written('held'));
      await offered(topic, 'transactionAbort')!.abort(await openState(topic, signal), signal, TEST_PERMIT);
      await expect.poll(() => openState(topic, signal), { timeout: waitMs }).toEqual([]);
      expect(await subject.consume!(name, 'billing', 1)).toEqual(['held']);
    },
  },

  uncommitted: {
    async 'every message is shown once, as committed, aborted, open or held'({ subject, open, signal }) {
      const name = await subject.createTopic();
      const topic = await open(name);
      await subject.write(name, written('a'));
      await subject.transact!(name, written('b'), 'commit');
      await subject.transact!(name, written('c', 'd'), 'abort');
      await using _ = await subject.transact!(name, written('e'), 'open');
      await subject.write(name, written('f'));
      await subject.transact!(name, written('g'), 'commit');
      const records = await everyRecord(topic, (part) => offered(topic, 'uncommitted')!.log(part), signal);
      expect(records.map(({ value, state }) => `${String(value)} ${state}`).join()).toBe(
        'a plain,b committed,c aborted,d aborted,e open,f held,g held',
      );
    },
  },
};
