import { expect } from 'vitest';
import { offered } from '../../electron/brokers/adapter.ts';
import type { Adapter, Topic } from '../../electron/brokers/adapter.ts';
import type { FenceOutcome, Outgoing } from '../../electron/brokers/publish.ts';
import type { Dialer } from '../../electron/net/dialer.ts';
import { FaultyNetwork } from '../faults/faulty-network.ts';
import { TEST_PERMIT } from './write-permit.ts';

/** JSON, which every broker can store. */
export const HELD_SEND_VALUES = ['"first"', '"bystander"', '"held"', '"newer"'];

/**
 * The network holds a publisher's send. That publisher is fenced through `topic`, where a producer that was open all
 * along repeats the send and adds a newer one. Then the held bytes arrive. The topic should have `HELD_SEND_VALUES`.
 */
export async function fenceHeldSend(
  topic: Topic,
  connect: (dialer: Dialer) => Promise<Adapter>,
  key: string,
  signal: AbortSignal,
): Promise<FenceOutcome> {
  const [first, bystanders, held, newer] = HELD_SEND_VALUES.map((value): Outgoing => {
    return {
      key: Buffer.from(key),
      value: Buffer.from(value),
      headers: [],
      eventAt: null,
      sendId: crypto.randomUUID(),
    };
  });
  await using network = new FaultyNetwork();
  const adapter = await connect(network.dialer);
  await using _closing = { [Symbol.asyncDispose]: () => adapter.close() };
  const behindNetwork = offered(await adapter.openTopic(topic.summary.name, signal), 'publish')!;
  await using earlier = behindNetwork.open({ repeatLost: false }, TEST_PERMIT);
  const token = await earlier.token();
  expect(await earlier.send(first!)).toMatchObject({ outcome: 'sent' });
  const publish = offered(topic, 'publish')!;
  await using bystander = publish.open(undefined, TEST_PERMIT);
  expect(await bystander.send(bystanders!)).toMatchObject({ outcome: 'sent' });

  network.stall();
  using _healing = { [Symbol.dispose]: () => network.heal() };
  const lateOutcome = earlier.send(held!);
  await expect.poll(() => network.held.includes(held!.value!), { interval: 5, timeout: 30_000 }).toBe(true);
  const fenced = await publish.fence(token, signal, TEST_PERMIT);
  expect(await publish.fence(token, signal, TEST_PERMIT)).toEqual(fenced);
  for (const message of [held!, newer!]) expect(await bystander.send(message)).toMatchObject({ outcome: 'sent' });
  network.heal();
  await lateOutcome;
  return fenced;
}
