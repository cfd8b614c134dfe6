// For tests: a gate with a real store, over a broker that only says which cluster it is.

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { Job } from '../../../shared/model/change.ts';
import { profileSchema } from '../../../shared/model/connection.ts';
import { sleep } from '../../async/flow.ts';
import type { Adapter, Broker } from '../../brokers/adapter.ts';
import type { Identification } from '../../brokers/identity.ts';
import { Connections } from '../connections/connections.ts';
import { Store } from '../store/store.ts';
import type { AuditRow } from '../store/tables/audit.ts';
import type { Change } from './change.ts';
import { Gate } from './gate.ts';

const { signal } = new AbortController();

export const caller = { actor: 'tester', signal };
export const orders = { kind: 'topic', name: 'ns/orders', instance: null } as const;
export const profile = profileSchema.parse({ name: 'shop', url: 'made-up://shop', readOnly: false });
export const identification: Identification = {
  describe: async () => ({ traits: {}, marks: ['shop'] }),
  fingerprint: async () => ({ origin: null, marks: [], createdAt: null }),
};

const broker: Broker = {
  addressOf: ({ url }) => url,
  endpointsOf: () => [],
  open: () =>
    ({
      connect: async () => ({ lost: new Promise(() => undefined) }),
      identification,
      close: async () => undefined,
    }) as unknown as Adapter,
};

export const endless: Change['apply'] = async (job) => {
  for (;;) {
    await job.report([{ item: 'one', outcome: 'done' }]);
    await sleep(5, job.signal);
  }
};

export interface SampleGate {
  home: string;
  store: Store;
  connections: Connections;
  gate: Gate;
  change: (more?: Partial<Change>) => Promise<Change>;
  /** Gives the plan's id. */
  plan: (more?: Partial<Change>) => Promise<string>;
  /** Each gives the job once its run has ended. */
  apply: (id: string, typed?: string) => Promise<Job>;
  ended: (id: string) => Promise<Job>;
  /** Oldest first. */
  audit: () => Promise<AuditRow[]>;
}

function newHome(): string {
  const home = mkdtempSync(join(tmpdir(), 'weir-gate-'));
  onTestFinished(() => rmSync(home, { recursive: true }));
  return home;
}

/** Two of these on one home are what two processes have. */
export async function openGate(home = newHome()): Promise<SampleGate> {
  const store = new Store(home);
  const connections = new Connections(store, async () => broker);
  const gate = new Gate(store, connections);
  onTestFinished(() => gate.close().then(() => store.close()));
  if ((await connections.list()).length === 0) await connections.save({ profile });
  const change: SampleGate['change'] = async (more) => ({
    title: 'Do it',
    connection: await connections.open('shop'),
    topic: orders.name,
    facts: [],
    detail: null,
    resources: [{ ...orders, lease: 'exclusive' }],
    apply: async () => ({ note: 'Did it.' }),
    ...more,
  });
  const origin = { action: 'test.write', owner: caller.actor, access: [] };
  const ended: SampleGate['ended'] = async (id) => (await Array.fromAsync(gate.watch(id, signal, signal))).at(-1)!.job;
  return {
    home,
    store,
    connections,
    gate,
    change,
    plan: async (more) => (await gate.hold(origin, await change(more), signal)).id,
    apply: async (id, typed) => ended((await gate.start(id, typed, caller)).id),
    ended,
    audit: async () => (await store.audit.list({ limit: 100 })).reverse(),
  };
}
