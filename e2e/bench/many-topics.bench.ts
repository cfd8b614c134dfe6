import { mapLimited } from '../../electron/async/flow.ts';
import { rest, startPrivatePulsar } from '../servers/pulsar.ts';
import type { PulsarServer } from '../servers/pulsar.ts';
import { at, launchWeir } from '../window/app.ts';
import { medianOf } from './harness.ts';
import type { Measurement } from './harness.ts';
import { stallsDuring } from './window-stall.bench.ts';

const TOPICS = 10_000;
const STARTS = 5;
const REFRESHES = 6;
const KEY_INTERVAL_MS = 60;
const WORDS = ['orders', 'payments', 'shipments', 'invoices', 'returns'];

/** Real topics of one partition each, in one namespace, so that the tree shows them all at once. */
async function createTopics(server: PulsarServer): Promise<void> {
  const names = Array.from({ length: TOPICS }, (_, index) => `${WORDS[index % WORDS.length]}-${index}`);
  await mapLimited(names, 16, (name) =>
    rest('PUT', `/admin/v2/persistent/public/default/${name}/partitions`, 1, server),
  );
}

async function timeToTree(server: PulsarServer): Promise<number> {
  const startedAt = performance.now();
  await using weir = await launchWeir(at(undefined, server));
  await weir.page.waitForFunction(() => document.querySelector('[role=treeitem].topic'));
  return performance.now() - startedAt;
}

async function* measureTyping(server: PulsarServer): AsyncGenerator<Measurement> {
  await using weir = await launchWeir(at(undefined, server));
  const { page } = weir;
  await page.waitForFunction(() => document.querySelector('[role=treeitem].topic'));
  await page.getByRole('textbox', { name: 'Filter topics' }).focus();
  yield* stallsDuring(weir, 'typing in the filter while 10,000 topics refresh', async () => {
    for (let round = 0; round < REFRESHES; round++) {
      // The broker announces a new scalable topic, which makes Weir list the namespace again.
      const name = `orders-new-${round}`;
      const creating = rest('PUT', `/admin/v2/scalable/public/default/${name}?numInitialSegments=1`, {}, server);
      await page.keyboard.type(name, { delay: KEY_INTERVAL_MS });
      await creating;
      await page.waitForFunction((label) => document.querySelector(`[role=treeitem][title$="/${label}"]`), name);
      for (const _ of name) await page.keyboard.press('Backspace', { delay: KEY_INTERVAL_MS });
    }
  });
}

export default async function* measureManyTopics(): AsyncGenerator<Measurement> {
  const server = await startPrivatePulsar();
  try {
    await createTopics(server);
    const ours = await medianOf(STARTS, () => timeToTree(server));
    yield { measure: 'Window: start to a tree of 10,000 topics', unit: 'ms', ours, aim: { atMost: 2000 } };
    yield* measureTyping(server);
  } finally {
    await server.stop();
  }
}
