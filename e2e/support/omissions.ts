import { afterAll } from 'vitest';
import type { Adapter, PartLog } from '../../electron/brokers/adapter.ts';
import type { Block } from '../../electron/brokers/block.ts';
import { brokerFor } from '../../electron/brokers/registry.ts';
import { createDialer } from '../../electron/net/dialer.ts';
import { profileSchema } from '../../shared/model/connection.ts';
import { PLENTY } from '../conformance/subject.ts';

export const never = new AbortController().signal;

export async function openAdapter(url: string): Promise<Adapter> {
  const network = { dialer: createDialer({}), token: undefined, login: undefined };
  const adapter = (await brokerFor(url)).open(profileSchema.parse({ name: 'direct', url }), network);
  afterAll(() => adapter.close());
  return adapter;
}

/** How many messages the blocks have, and each omission as `from-to: amount`, with `~` where it is scattered. */
export function tally(blocks: Block[]): { messages: number; missing: string[] } {
  const missing = blocks.flatMap(({ from, to, omitted, lacks }) => {
    const { amount } = omitted ?? lacks ?? {};
    return (omitted ?? lacks) ? `${omitted ? '' : '~'}${from}-${to}: ${amount?.count ?? 'some'}` : [];
  });
  return { messages: blocks.reduce((sum, { messages }) => sum + messages, 0), missing };
}

/** Plans a read of the whole log, lets `meanwhile` happen, and only then reads. */
export async function readAfter(log: PartLog, meanwhile: () => Promise<unknown>): Promise<ReturnType<typeof tally>> {
  const { start, end } = await log.extent(never);
  await meanwhile();
  return tally(await Array.fromAsync(log.read(start, end, PLENTY, never)));
}
