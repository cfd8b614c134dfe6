import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test, vi } from 'vitest';
import type { ScalableStats } from '../electron/pulsar-client/core/admin-types.ts';
import { startSandbox, type Sandbox } from '../electron/sandbox/sandbox.ts';
import { brokerInventory, rest } from './servers/pulsar.ts';
import { followTutorial } from './support/tutorial.ts';
import { startWitness } from './witnesses/pulsar.ts';

const HOST = `
  const { startSandbox } = await import(${JSON.stringify(new URL('../electron/sandbox/sandbox.ts', import.meta.url))});
  console.log(JSON.stringify(await startSandbox()));`;

/** Makes a folder the temporary one, here and in child processes, to see what a server leaves in it. */
async function watchTemporaryFolder() {
  const folder = await mkdtemp(join(tmpdir(), 'weir-sandbox-test-'));
  for (const name of ['TMPDIR', 'TEMP']) vi.stubEnv(name, folder);
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await rm(folder, { recursive: true });
  });
  return async () => (await readdir(folder)).filter((name) => name.startsWith('weir-pulsar-'));
}

test('the sandbox has a history and a living shop, serves the tutorial, and vanishes when its parent is killed', async () => {
  const serverFolders = await watchTemporaryFolder();
  const host = spawn(process.execPath, ['--input-type=module', '-e', HOST], { stdio: ['ignore', 'pipe', 'inherit'] });
  onTestFinished(() => void host.kill('SIGKILL'));
  const failed = once(host, 'exit').then(() => ['the host ended']);
  const [line] = await Promise.race([once(createInterface({ input: host.stdout }), 'line'), failed]);
  const sandbox = JSON.parse(line) as Sandbox;
  const stats = () => rest<ScalableStats>('GET', '/admin/v2/scalable/public/shop/orders/stats', undefined, sandbox);

  const { layout, subscriptions } = await stats();
  const parents = Object.values(layout.segments).map(({ parentIds = [] }) => parentIds.join());
  expect(parents).toEqual(['', '', '0', '0', '1', '1', '3,4', '5', '2', '2']);
  expect(subscriptions.billing?.msgBacklog).toBeGreaterThan(0);
  expect(await brokerInventory('public/shop', sandbox)).toMatchObject({
    'topic://public/shop/payments': { ledger: {} },
    'persistent://public/shop/shipments-partition-3': { tracking: expect.anything() },
    'persistent://public/shop/audit-log': {},
  });
  await expect.poll(async () => (await stats()).msgRateIn).toBeGreaterThan(0);
  await expect.poll(async () => (await stats()).subscriptions.billing?.consumers.length).toBeGreaterThan(0);
  await expect.poll(async () => (await stats()).subscriptions.fulfilment?.msgBacklog).toBeLessThan(10);
  const slow = () => rest('GET', '/admin/v3/transactions/slowTransactions/0', undefined, sandbox).catch(() => ({}));
  await expect.poll(async () => JSON.stringify(await slow())).toContain('persistent://public/shop/invoices');

  const witness = await startWitness(sandbox);
  onTestFinished(() => witness.close());
  const orders = await witness.read({ topic: sandbox.topic, limit: 10_500 });
  const firstOrder = orders.filter(({ key }) => key === 'order-1001');
  expect(firstOrder[0]?.text).toContain('"id":9007199254740993,"status":"created"');
  expect(firstOrder.at(-1)?.properties['event-type']).toMatch(/delivered|cancelled/);
  expect(orders.filter(({ key }) => key === 'order-1000').length).toBeGreaterThan(orders.length / 6);
  // Letters without a reason come last, once their redeliveries have run out.
  const reasons = async () =>
    new Set(
      (await witness.read({ topic: `${sandbox.topic}-DLQ` })).map(({ properties }) => properties.reason?.slice(0, 11)),
    );
  await expect.poll(reasons, { timeout: 90_000 }).toEqual(new Set(['Out of stoc', 'Fraud check', undefined]));
  const stock = await witness.read({ topic: 'topic://public/shop/stock', limit: 1000 });
  expect(new Set(stock.map(({ value }) => (value?.length ? 'level' : 'deleted')))).toEqual(
    new Set(['level', 'deleted']),
  );
  expect(await witness.read({ topic: 'topic://public/shop/refunds', count: 1 })).toHaveLength(1);

  const withoutReason = async () =>
    (await witness.read({ topic: `${sandbox.topic}-DLQ` })).filter(({ properties }) => !properties.reason).length;
  await expect.poll(withoutReason, { timeout: 90_000 }).toBeGreaterThan(50);
  await followTutorial(sandbox, join(tmpdir(), 'home'));

  expect(await serverFolders()).toHaveLength(1);
  host.kill('SIGKILL');
  await expect.poll(serverFolders).toEqual([]);
  await expect.poll(() => stats().catch((error: Error) => error.message)).toBe('fetch failed');
}, 300_000);

test('cancelling while the shop is being filled stops the server and removes its data', async () => {
  const serverFolders = await watchTemporaryFolder();
  const cancel = new AbortController();
  const onProgress = (text: string) => text.includes('merging') && cancel.abort();
  await expect(startSandbox({ signal: cancel.signal, onProgress })).rejects.toMatchObject({ code: 'CANCELLED' });
  expect(await serverFolders()).toEqual([]);
}, 300_000);
