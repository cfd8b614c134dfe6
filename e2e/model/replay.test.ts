// Whatever happens to processes and sends, no letter is lost, doubled, reordered within its key, or acknowledged early.

import * as fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { headerText } from '../../electron/brokers/dead-letters.ts';
import { itemsSettled } from '../../shared/model/change.ts';
import { FAULTS, QUEUE, SCRATCH, SOURCE } from './memory-broker.ts';
import { scenarioArbitrary } from './scenario.ts';
import { probeProcess } from './simulated-process.ts';
import { REPLAY_NUMBER, Simulation } from './simulation.ts';

const SEED = Number(process.env.WEIR_MODEL_SEED ?? 16);
const RUNS = Number(process.env.WEIR_MODEL_RUNS ?? 100);

vi.mock('../../electron/engine/store/store-thread.ts', async () => ({
  StoreThread: (await import('./simulated-process.ts')).SimulatedStoreThread,
}));
vi.mock('../../electron/engine/scan/worker-pool.ts', async () => {
  const { filterBlock } = await import('../../electron/engine/scan/filter/filter-block.ts');
  const { mendBlock } = await import('../../electron/engine/scan/filter/mend-block.ts');
  const { unpackPacked } = await import('../../electron/engine/scan/filter/packed.ts');
  class WorkerPool {
    warm = () => undefined;
    close = async () => undefined;
    filterBlock = (task) => (task.selection.shape === 'mended' ? mendBlock : filterBlock)(task, unpackPacked);
  }
  return { WorkerPool };
});
vi.mock('../../electron/async/flow.ts', async (original) => {
  const flow = await original();
  return { ...flow, sleep: (ms, signal) => flow.sleep(Math.min(ms, 1), signal) };
});

function copiesIn({ broker }: Simulation, topic: string) {
  return broker.logs.get(topic)!.flatMap((record) => {
    const replay = headerText(record, REPLAY_NUMBER);
    return replay === null
      ? []
      : { letter: Number(record.value), replay: Number(replay), offset: Number(record.offset) };
  });
}

function expectSafety(simulation: Simulation) {
  const { broker, keys, replays } = simulation;
  for (const topic of [SOURCE, SCRATCH]) {
    const copies = copiesIn(simulation, topic);
    const letters = copies.map(({ letter }) => letter);
    const originals = topic === SOURCE ? keys.length : 0;
    expect(broker.logs.get(topic), `every copy in ${topic} has its step`).toHaveLength(originals + copies.length);
    expect(letters, `no letter is doubled in ${topic}`).toEqual([...new Set(letters)]);
    for (const [key, ofKey] of Map.groupBy(letters, (letter) => keys[letter])) {
      if (key === null) continue;
      const inOrder = [...keys.keys()].filter((letter) => keys[letter] === key);
      expect(ofKey, `no letter of ${key} overtakes another in ${topic}`).toEqual(inOrder.slice(0, ofKey.length));
    }
    for (const [number, own] of Map.groupBy(copies, ({ replay }) => replay)) {
      const { target, key, letters: known, toSend } = replays[number];
      const isPlanned = ({ letter }) => target === topic && letter < known && (key === null || keys[letter] === key);
      expect(own.filter(isPlanned), `replay ${number} keeps to its plan`).toEqual(own);
      expect(own.length, `replay ${number} sends no more than it planned`).toBeLessThanOrEqual(toSend);
    }
  }
  // A fence would hide such a send, but not every broker has one.
  const turns = broker.senders.filter((sender, index) => sender !== broker.senders[index - 1]);
  expect(turns.length, 'no process sends after another has taken its lease').toBe(new Set(turns).size);
  const arrivals = new Map(copiesIn(simulation, SOURCE).map(({ letter, offset }) => [letter, offset]));
  for (const [offset, sourceLength] of broker.acknowledged) {
    const letter = Number(broker.logs.get(QUEUE)![offset].value);
    expect(arrivals.get(letter) ?? Infinity, `letter ${letter} arrives before its ack`).toBeLessThan(sourceLength);
  }
}

/** A letter that one job sent and another found counts as sent for the first, and as skipped for the second. */
async function expectTrueCounts(simulation: Simulation) {
  const jobs = await simulation.jobs();
  for (const [number, { jobId, target }] of simulation.replays.entries()) {
    const job = jobs.find(({ id }) => id === jobId);
    if (job?.state !== 'done' && job?.state !== 'partial') continue;
    expect(itemsSettled(job), `the counts of replay ${number} add up`).toBe(job.total);
    const stored = copiesIn(simulation, target).filter(({ replay }) => replay === number).length;
    const { sent = 0, unknown = 0 } = job.counts;
    // A broker that deduplicates confirms a repeat as it does a first send, and keeps the earlier job's copy.
    if (simulation.protection === 'deduplication') continue;
    expect(stored, `replay ${number} stored what it counts as sent`).toBeGreaterThanOrEqual(sent);
    expect(stored, `replay ${number} counts all that it stored`).toBeLessThanOrEqual(sent + unknown);
  }
}

test('a replay is exact through kills, pauses, lost and late receipts, two processes and two targets', async () => {
  let skippedMs = 0;
  const now = Date.now;
  vi.spyOn(Date, 'now').mockImplementation(() => now() + skippedMs);
  vi.spyOn(process, 'kill').mockImplementation(probeProcess);
  onTestFinished(() => void vi.restoreAllMocks());
  const events = new Set<string>();

  const isExact = async (scenario) => {
    await using simulation = new Simulation(scenario, (ms) => (skippedMs += ms));
    await simulation.start(scenario.letters);
    for (const round of scenario.rounds) {
      await simulation.play(round);
      expectSafety(simulation);
    }
    await expectTrueCounts(simulation);
    await simulation.finish(SCRATCH);
    await simulation.finish(SOURCE);
    simulation.broker.deliverDelayed();
    expectSafety(simulation);
    expect(copiesIn(simulation, SOURCE), 'no letter is lost').toHaveLength(simulation.keys.length);
    expect(simulation.broker.acknowledged.size, 'every letter is acknowledged').toBe(simulation.keys.length);
    for (const event of [...simulation.events, ...simulation.broker.events]) events.add(event);
  };
  await fc.assert(fc.asyncProperty(scenarioArbitrary, isExact), {
    seed: SEED,
    numRuns: RUNS,
    unbiased: true,
    includeErrorInReport: true,
  });

  const interruptions = ['kill', 'suspend', 'quit', 'pause and go on', 'pause and quit', 'pause and kill'];
  const consequences = ['resumed', 'refused beside another job', 'fenced', 'deduplicated'];
  expect(events, 'the scenarios reach every kind of event').toEqual(
    new Set([...FAULTS, ...interruptions, ...consequences]),
  );
}, 600_000);
