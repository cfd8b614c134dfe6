// A broker stores a send only for a producer that is registered on its connection, and lets no two producers share a
// name. So once a new producer has had a publisher's names, nothing more of that publisher can be stored.

import { randomBytes } from 'node:crypto';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import { isServerError } from '../../pulsar-client/core/broker-errors.ts';
import { retry } from '../../pulsar-client/core/retry.ts';
import { refusedFence } from '../publish.ts';
import type { FenceOutcome } from '../publish.ts';
import { newClient, rawSchema } from './publish-target.ts';
import type { PublishTarget } from './publish-target.ts';

/** A publisher needs a producer for each schema version that it has open, and a fence must know all their names. */
const NAMES_PER_PUBLISHER = 4;
const TOKEN = /^weir-[\da-f]{16}$/;
/**
 * When a name is taken, a broker pings its holder and drops it after 5 s of silence. An old broker waits for its own
 * keep-alive instead, which takes up to a minute.
 */
const NAME_WAIT_MS = 70_000;
const NAME_BACKOFF = { initialMs: 100, maxMs: 1000 };

export function newToken(): string {
  return `weir-${randomBytes(8).toString('hex')}`;
}

export function producerNames(token: string): string[] {
  return Array.from({ length: NAMES_PER_PUBLISHER }, (_, index) => (index === 0 ? token : `${token}-${index}`));
}

/** ProducerBusy also stands for a topic that has an exclusive producer, or too many. */
export function isNameTaken(error: unknown, name: string): boolean {
  return isServerError(error, 'ProducerBusy') && messageOf(error).includes(name);
}

export async function fencePublisher(
  { session, summary, anyPart }: PublishTarget,
  token: string,
  signal: AbortSignal,
): Promise<FenceOutcome> {
  try {
    if (!TOKEN.test(token)) throw new WeirError('NOT_FOUND', 'It did not write to Pulsar.');
    await using client = await newClient(session);
    // A namespace can refuse producers that state no schema. The latest one adds no version.
    const schema = rawSchema(await session.getSchema(anyPart, undefined, signal));
    for (const name of producerNames(token)) {
      const producer = await retry(() => client.createProducer({ topic: summary.name, name, schema, signal }), {
        signal,
        backoff: NAME_BACKOFF,
        forMs: NAME_WAIT_MS,
        alsoWhen: (error) => isNameTaken(error, name),
      });
      await producer.close();
    }
    return { outcome: 'fenced' };
  } catch (error) {
    return refusedFence(error, signal);
  }
}
