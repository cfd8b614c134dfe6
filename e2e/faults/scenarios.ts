// What must hold on every broker when the network or the broker fails.

import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import type { Broker } from '../../electron/brokers/adapter.ts';
import { brokerFor } from '../../electron/brokers/registry.ts';
import { createEngine } from '../../electron/engine/api/engine.ts';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import { OUTAGE_MS } from '../../electron/engine/scan/retry-budget.ts';
import type { Dialer } from '../../electron/net/dialer.ts';
import type { InputOf } from '../../shared/contract/api.ts';
import type { MessageRow } from '../../shared/model/message.ts';
import type { SearchStatus } from '../../shared/model/search.ts';
import type { Subject, Written } from '../conformance/subject.ts';
import { gather, scratchFolder, textOf } from '../support/engine.ts';
import { FaultyNetwork } from './faulty-network.ts';

type ProfileInput = Omit<InputOf<'connections.attach'>['profile'], 'name'>;

/** A real broker, written to by its own client and never through the faulty network. */
export interface Target extends Pick<Subject, 'createTopic' | 'write'> {
  profile: ProfileInput;
}

const MESSAGES = 3000;
/** Well into the megabyte that a search of them receives. */
const MIDWAY_BYTES = 300_000;
const SHORT_SILENCE_MS = 1500;
/** How long a killed Pulsar broker stays the owner of its topics. */
const FAILOVER_MS = 32_000;
const LONGEST_TEST_MS = 240_000;
const SOON = { timeout: 90_000, interval: 25 };

/** JSON, since not every broker stores other values. Two in three match the search. */
function orders(first: number, count: number): Written[] {
  return Array.from({ length: count }, (_, index) => {
    const seq = first + index;
    const value = JSON.stringify({ at: `#${seq}`, tag: seq % 3 ? 'wanted' : 'other', padding: 'x'.repeat(300) });
    return { key: `k${seq % 13}`, value, headers: [] };
  });
}

const seqOf = (value: string | null | undefined): number => Number(/#(\d+)/.exec(value ?? '')?.[1]);

/** Equal only if nothing is missing, repeated, or out of its key's order. */
function byKey(seqs: number[]): Record<string, number[] | undefined> {
  return { ...Object.groupBy(seqs, (seq) => `k${seq % 13}`) };
}

const seqsOf = (rows: MessageRow[]): number[] => rows.map(({ value }) => seqOf(textOf(value)));
const range = (count: number): number[] => Array.from({ length: count }, (_, seq) => seq);
const wanted = (count: number): number[] => range(count).filter((seq) => seq % 3);

export interface Observer {
  api: EngineClient;
  /** Adds a connection whose sockets come from that dialer, for the length of the test. Gives its name. */
  attach(profile: ProfileInput, dialer: Dialer): Promise<string>;
}

/** One engine for a file's tests. */
export function startObserver(): Observer {
  const dialers = new Map<string, Dialer>();
  const findBroker = async (url: string): Promise<Broker> => {
    const broker = await brokerFor(url);
    return {
      ...broker,
      open: (profile, network) => broker.open(profile, { ...network, dialer: dialers.get(profile.name)! }),
    };
  };
  const engine = createEngine({ home: scratchFolder(), findBroker });
  afterAll(() => engine.close());
  const api = engine.client();
  return {
    api,
    async attach(profile, dialer) {
      const connection = `connection ${dialers.size}`;
      dialers.set(connection, dialer);
      await api.call('connections.attach', { profile: { ...profile, name: connection } });
      onTestFinished(async () => {
        await api.call('connections.remove', { connection });
      });
      return connection;
    },
  };
}

/** A connection through a network of its own. */
class Trial {
  readonly network: FaultyNetwork;
  readonly #api: EngineClient;
  readonly #target: Target;
  readonly #connection: Promise<string>;

  constructor(observer: Observer, target: Target, silenceMs?: number) {
    this.network = new FaultyNetwork(silenceMs);
    this.#api = observer.api;
    this.#target = target;
    this.#connection = observer.attach(target.profile, this.network.dialer);
    onTestFinished(() => this.network[Symbol.asyncDispose]());
  }

  async search(topic: string, order: 'oldest' | 'newest' = 'oldest') {
    const api = this.#api;
    const search = { topics: [topic], criteria: { contains: 'wanted' }, order };
    const { searchId } = await api.call('search.open', { connection: await this.#connection, search });
    const found = async (): Promise<number[]> => {
      const rows: MessageRow[] = [];
      const nextPage = (): Promise<MessageRow[]> =>
        api.call('search.rows', { searchId, start: rows.length, count: 1000 });
      for (let page; (page = await nextPage()).length > 0;) rows.push(...page);
      return order === 'oldest' ? seqsOf(rows) : seqsOf(rows).reverse();
    };
    const run = () => {
      const running = gather((signal) => api.stream('search.run', { searchId }, signal));
      onTestFinished(() => running[Symbol.asyncDispose]());
      const status = (): SearchStatus | undefined => running.items.at(-1);
      return {
        status,
        stop: () => running[Symbol.asyncDispose]().then(() => api.call('search.status', { searchId })),
        async ended(): Promise<SearchStatus> {
          await expect.poll(() => running.error ?? status()?.state, SOON).toMatch(/complete|failed/);
          return status()!;
        },
      };
    };
    const expectExact = async (running = run(), count = MESSAGES): Promise<void> => {
      expect(await running.ended()).toMatchObject({ state: 'complete', failure: null, matched: wanted(count).length });
      expect(byKey(await found())).toEqual(byKey(wanted(count)));
    };
    return { run, found, expectExact };
  }

  /** On a new topic, and once it is known to be following. */
  async tail() {
    const topic = await this.#target.createTopic();
    const input = { connection: await this.#connection, topic };
    const updates = gather((signal) => this.#api.stream('messages.tail', input, signal));
    onTestFinished(() => updates[Symbol.asyncDispose]());
    await expect.poll(() => updates.error ?? updates.items.length, SOON).toBeGreaterThan(0);
    let written = 0;
    const seen = (): number[] => seqsOf(updates.items.flatMap(({ rows }) => rows));
    const tail = {
      topic,
      stale: () => updates.items.at(-1)?.stale,
      /** Few enough that the tail skips none for coming too fast. */
      write: (count = 40) => this.#target.write(topic, orders((written += count) - count, count)),
      async expectAll(): Promise<void> {
        // A repeat would come before the last message of its key.
        const hasLast = (): boolean => range(13).every((back) => seen().includes(written - 1 - back));
        await expect.poll(() => updates.error ?? (hasLast() && tail.stale()), SOON).toBeNull();
        expect(byKey(seen())).toEqual(byKey(range(written)));
      },
    };
    await tail.write(13);
    await tail.expectAll();
    return tail;
  }
}

async function filledTopic(target: Target, count: number): Promise<string> {
  const topic = await target.createTopic();
  for (let first = 0; first < count; first += 500) await target.write(topic, orders(first, Math.min(500, count)));
  return topic;
}

/** A retry budget goes by the wall clock, so a long outage need not be sat through. */
function skippingClock(): (ms: number) => void {
  const now = Date.now.bind(Date);
  let skipped = 0;
  const spy = vi.spyOn(Date, 'now').mockImplementation(() => now() + skipped);
  onTestFinished(() => spy.mockRestore());
  return (ms) => void (skipped += ms);
}

/**
 * A search must outlast an outage that is shorter than its retry budget. On a busy machine a JVM can take longer than
 * that to restart, so once a failover's time has passed the clock runs too slowly to use up the rest.
 */
function keepWithinRetryBudget(): Disposable {
  const now = Date.now.bind(Date);
  const slowFrom = now() + FAILOVER_MS;
  const pace = (OUTAGE_MS - FAILOVER_MS) / LONGEST_TEST_MS;
  const spy = vi.spyOn(Date, 'now');
  spy.mockImplementation(() => Math.min(now(), slowFrom + Math.floor((now() - slowFrom) * pace)));
  return { [Symbol.dispose]: () => spy.mockRestore() };
}

/** A search is held half-way and a tail is open while `outage` kills or restarts a broker. */
export async function expectToOutlast(observer: Observer, target: Target, outage: () => Promise<void>): Promise<void> {
  const [searching, tailing] = [new Trial(observer, target), new Trial(observer, target)];
  const [topic, tail] = await Promise.all([filledTopic(target, MESSAGES), tailing.tail()]);
  const search = await searching.search(topic);
  searching.network.after(MIDWAY_BYTES, searching.network.stall);
  const running = search.run();
  await expect.poll(() => searching.network.strikes, SOON).toBe(1);
  using _clock = keepWithinRetryBudget();
  const ending = outage();
  // The proxy holds what the broker had sent already, which could be all that the search needs.
  await Promise.race([ending, searching.network.serverLeft]);
  searching.network.cut();
  searching.network.heal();
  await ending;
  await tail.write();
  await tail.expectAll();
  await search.expectExact(running);
}

export function testNetworkFaults(name: string, observer: Observer, target: Target): void {
  let filling: Promise<string> | undefined;
  const filled = (): Promise<string> => (filling ??= filledTopic(target, MESSAGES));

  describe(`${name} over a faulty network`, () => {
    test.each(['oldest', 'newest'] as const)('a search from the %s is exact through two cuts', async (order) => {
      const trial = new Trial(observer, target);
      const { network } = trial;
      const search = await trial.search(await filled(), order);
      network.after(MIDWAY_BYTES, () => {
        network.cut();
        network.after(MIDWAY_BYTES / 2, network.cut);
      });
      await search.expectExact();
      expect(network.strikes).toBe(2);
    });

    test.each(['cut', 'halfOpen'] as const)(
      'a search is exact when it meets a fault as it begins: %s',
      async (fault) => {
        const trial = new Trial(observer, target, SHORT_SILENCE_MS);
        const topic = await filled();
        await (await trial.search(topic)).expectExact();
        const search = await trial.search(topic);
        trial.network.after(1, trial.network[fault]);
        await search.expectExact();
        expect(trial.network.strikes).toBe(1);
      },
    );

    test('a tail has no gap or repeat after a cut, and says so while it is cut off', async () => {
      const trial = new Trial(observer, target);
      const tail = await trial.tail();
      trial.network.after(5000, trial.network.goDown);
      await tail.write();
      await expect.poll(() => tail.stale(), SOON).not.toBeNull();
      await tail.write();
      trial.network.heal();
      await tail.expectAll();
    });

    test.each(['stall', 'halfOpen'] as const)('a search and a tail get past silent connections: %s', async (fault) => {
      const searching = new Trial(observer, target, SHORT_SILENCE_MS);
      const tailing = new Trial(observer, target, SHORT_SILENCE_MS);
      const [search, tail] = [await searching.search(await filled()), await tailing.tail()];
      searching.network.after(MIDWAY_BYTES, searching.network[fault]);
      tailing.network.after(5000, tailing.network[fault]);
      const running = search.run();
      await tail.write();
      const healOnceGivenUp = async ({ network }: Trial): Promise<void> => {
        await expect.poll(() => network.abandoned, SOON).toBeGreaterThan(0);
        network.heal();
      };
      await Promise.all([searching, tailing].map(healOnceGivenUp));
      await tail.write();
      await tail.expectAll();
      await search.expectExact(running);
    });

    test('a search and a tail are exact when bytes come one at a time', async () => {
      const trial = new Trial(observer, target);
      trial.network.mode = 'trickling';
      const tail = await trial.tail();
      const search = await trial.search(tail.topic);
      await search.expectExact(search.run(), 13);
    });

    test('a search waits out a failover, then fails with what it covered, and continues later', async () => {
      const trial = new Trial(observer, target);
      const { network } = trial;
      const search = await trial.search(await filled());
      network.after(2 * MIDWAY_BYTES, network.stall);
      const running = search.run();
      await expect.poll(() => network.strikes, SOON).toBe(1);
      // By its next report it has taken in what arrived.
      const atStrike = running.status();
      await expect.poll(() => running.status(), SOON).not.toBe(atStrike);
      const skip = skippingClock();
      network.goDown();
      await expect.poll(() => running.status()?.stale ?? null, SOON).not.toBeNull();
      skip(FAILOVER_MS);
      const { refused } = network;
      await expect.poll(() => network.refused, SOON).toBeGreaterThan(refused + 1);
      expect(running.status()?.state).toBe('running');

      // An attempt that began after one skip has its own time, so the clock goes on skipping.
      await expect.poll(() => (skip(FAILOVER_MS), running.status()?.state), SOON).toBe('failed');
      const { failure, matched, scanned, parts } = await running.ended();
      expect(failure?.code).toMatch(/^CONNECT|UNAVAILABLE/);
      expect(scanned).toBeLessThan(MESSAGES);
      expect(parts.some(({ done }) => !done)).toBe(true);
      const found = await search.found();
      expect(found).toHaveLength(matched);
      const all = byKey(wanted(MESSAGES));
      for (const [key, seqs = []] of Object.entries(byKey(found)))
        expect(seqs).toEqual(all[key]?.slice(0, seqs.length));

      network.heal();
      await search.expectExact();
    });

    test('a stalled search stops when it is told to, and continues exactly', async () => {
      const trial = new Trial(observer, target);
      const search = await trial.search(await filled());
      trial.network.after(MIDWAY_BYTES, trial.network.stall);
      const running = search.run();
      await expect.poll(() => trial.network.strikes, SOON).toBe(1);
      expect(await running.stop()).toMatchObject({ state: 'stopped' });
      trial.network.heal();
      await search.expectExact();
    });
  });
}
