import { afterAll } from 'vitest';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import type { InputOf } from '../../shared/contract/api.ts';
import { startNats } from '../servers/nats.ts';
import { attachedEngine, connection } from '../support/engine.ts';
import { startNatsWitness } from '../witnesses/nats.ts';
import type { Publication } from '../witnesses/nats.ts';

/** A server, its official client and an engine that may write, for the tests of one file. */
export async function natsStage() {
  const server = await startNats();
  const witness = await startNatsWitness(server.url);
  afterAll(async () => {
    await witness[Symbol.asyncDispose]();
    await server[Symbol.asyncDispose]();
  });
  return { server, witness, api: await attachedEngine({ url: server.url, readOnly: false }) };
}

/** `v1` and so on, so that a value names its sequence. Odd ones go to `STREAM.odd`, the rest to `STREAM.even`. */
export function sequenced(stream: string, count: number, first = 1): Publication[] {
  return Array.from({ length: count }, (_, index) => {
    return { subject: `${stream}.${(first + index) % 2 ? 'odd' : 'even'}`, value: `v${first + index}` };
  });
}

export async function headsOf(api: EngineClient, topic: string, input: Partial<InputOf<'heads.read'>> = {}) {
  const updates = api.stream('heads.read', { connection, topic, query: { show: 'all' }, ...input });
  return (await Array.fromAsync(updates)).flatMap(({ heads }) => heads);
}
