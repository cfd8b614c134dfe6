import { expect, vi } from 'vitest';
import type { NatsWitness } from '../witnesses/nats.ts';

export const SETTLED = { timeout: 60_000, interval: 50 };

/** A request that falls into an election gets no answer, so each waits only briefly. */
export async function ask({ connection }: Pick<NatsWitness, 'connection'>, endpoint: string, input?: object) {
  const reply = await connection.request(`$JS.API.${endpoint}`, input ? JSON.stringify(input) : '', { timeout: 500 });
  return reply.json<{ cluster?: { leader?: string; leader_since?: string } }>();
}

/** Waits until a stream has a leader other than `not`, and gives its name. */
export async function leaderOf(witness: NatsWitness, stream: string, not?: string): Promise<string> {
  let leader: string | undefined;
  const isLed = async () => (leader = (await ask(witness, `STREAM.INFO.${stream}`)).cluster?.leader) && leader !== not;
  await vi.waitFor(async () => expect(await isLed()).toBe(true), SETTLED);
  return leader!;
}
