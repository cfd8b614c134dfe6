// WEIR_SOAK_MINUTES sets the length. Most of it switches views and topics, and the rest is one unbroken tail.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Page } from '@playwright/test';
import { say } from '../../build/project.ts';
import { at, enter, launchWeir, openTab, rowsOf } from '../window/app.ts';
import type { Weir } from '../window/app.ts';
import { createTopic, retainingNamespace } from '../window/topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import type { Measurement } from './harness.ts';

const MINUTES = Number(process.env.WEIR_SOAK_MINUTES ?? 10);
const SWITCHING_SHARE = 0.7;
const MESSAGES_PER_SECOND = 500;
const TAIL_MS = 3000;
const GLANCE_MS = 400;

/** Each with its unit, and the growth that still counts as flat. */
const GAUGES = {
  "main process's heap": ['MB', 5],
  "main process's buffers": ['MB', 10],
  "main process's resident memory": ['MB', 50],
  "page's heap": ['MB', 10],
  "page's resident memory": ['MB', 50],
  "page's DOM nodes": ['nodes', 500],
  'open sockets': ['sockets', 2],
} as const;
type Sample = Record<keyof typeof GAUGES, number>;

async function sample({ app, page }: Weir): Promise<Sample> {
  const inspector = await page.context().newCDPSession(page);
  await inspector.send('HeapProfiler.collectGarbage');
  const { usedSize } = await inspector.send('Runtime.getHeapUsage');
  const { nodes } = await inspector.send('Memory.getDOMCounters');
  await inspector.detach();
  const main = await app.evaluate((electron) => {
    process.getBuiltinModule('node:v8').setFlagsFromString('--expose-gc');
    process.getBuiltinModule('node:vm').runInNewContext('gc(); gc()');
    const { heapUsed, external, rss } = process.memoryUsage();
    // Unlike the list of active resources, the report has idle sockets too.
    Object.assign(process.report, { excludeNetwork: true });
    const { libuv } = process.report.getReport() as { libuv: { type: string }[] };
    const tab = electron.app.getAppMetrics().find(({ type }) => type === 'Tab');
    const sockets = libuv.filter(({ type }) => type === 'tcp').length;
    return { heapUsed, external, rss, sockets, pageKilobytes: tab?.memory.workingSetSize ?? NaN };
  });
  return {
    "main process's heap": main.heapUsed / 2 ** 20,
    "main process's buffers": main.external / 2 ** 20,
    "main process's resident memory": main.rss / 2 ** 20,
    "page's heap": usedSize / 2 ** 20,
    "page's resident memory": main.pageKilobytes / 1024,
    "page's DOM nodes": nodes,
    'open sockets': main.sockets,
  };
}

function lowerQuartile(values: number[]): number {
  return values.toSorted((one, other) => one - other)[Math.floor(values.length / 4)]!;
}

/** The first third fills caches. Pools rise and fall, but a leak raises the floor: of the last third over the middle one. */
async function* growthOver(
  weir: Weir,
  what: string,
  minutes: number,
  round: () => Promise<unknown>,
): AsyncGenerator<Measurement> {
  const samples: Sample[] = [];
  for (const end = performance.now() + minutes * 60_000; performance.now() < end || samples.length < 3;) {
    await round();
    samples.push(await sample(weir));
  }
  const third = Math.floor(samples.length / 3);
  for (const [gauge, [unit, atMost]] of Object.entries(GAUGES)) {
    const values = samples.map((each) => each[gauge as keyof Sample]);
    say(`${what}, ${gauge}: ${values.map((value) => Number(value.toFixed(1))).join(' ')}`);
    const ours = lowerQuartile(values.slice(-third)) - lowerQuartile(values.slice(-2 * third, -third));
    yield {
      measure: `Soak: growth of the ${gauge}, ${minutes.toFixed(1)} min of ${what}`,
      unit,
      ours,
      aim: { atMost },
    };
  }
}

async function startTail(page: Page, topic: string): Promise<void> {
  await page.getByRole('treeitem', { name: topic }).click();
  await openTab(page, 'Messages');
  await page.getByRole('button', { name: 'Live tail' }).click();
  await rowsOf(page).first().waitFor();
}

async function visitEveryView(page: Page, topic: string): Promise<void> {
  await startTail(page, topic);
  await sleep(TAIL_MS);
  await openTab(page, 'Search');
  await enter(page, 'Text', 'needle');
  for (const tab of await page.getByRole('tablist').first().getByRole('tab').all()) {
    await sleep(GLANCE_MS);
    await tab.click();
  }
}

export default async function* measureSoak(): AsyncGenerator<Measurement> {
  const namespace = await retainingNamespace();
  const witness = await startWitness();
  const names = ['soak-left', 'soak-right'];
  const topics = await Promise.all(names.map((name) => createTopic(namespace, name)));
  const stopping = new AbortController();
  const write = async (): Promise<void> => {
    for (let firstSeq = 0; !stopping.signal.aborted; firstSeq += MESSAGES_PER_SECOND) {
      const burst = { count: MESSAGES_PER_SECOND, firstSeq, needleEvery: 1000 };
      await Promise.all([sleep(1000), ...topics.map(({ name }) => witness.generate({ topic: name, ...burst }))]);
    }
  };
  const writing = write();
  try {
    await using weir = await launchWeir(at(topics[0]!.name));
    const { page } = weir;
    await page.getByRole('textbox', { name: 'Filter topics' }).fill(`${namespace}/soak`);
    yield* growthOver(weir, 'tail and view switching', MINUTES * SWITCHING_SHARE, async () => {
      for (const name of names) await visitEveryView(page, name);
    });
    await startTail(page, names[0]!);
    yield* growthOver(weir, 'one tail', MINUTES * (1 - SWITCHING_SHARE), () => sleep(TAIL_MS));
    if (weir.errors.length > 0) throw new Error(`The page logged errors: ${weir.errors.join('\n')}`);
  } finally {
    stopping.abort();
    await writing.finally(() => witness.close());
    await Promise.all(topics.map((topic) => topic.remove()));
  }
}
