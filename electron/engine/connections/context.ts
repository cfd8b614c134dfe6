import type { Topic } from '../../brokers/adapter.ts';
import type { Store } from '../store/store.ts';
import type { Connection } from './connection.ts';
import type { Connections } from './connections.ts';

/** What every operation is given. Higher layers extend it with their own services. */
export interface CallContext {
  store: Store;
  connections: Connections;
  signal: AbortSignal;
}

export async function openTopic(
  input: { connection: string; topic: string },
  { connections, signal }: CallContext,
): Promise<{ connection: Connection; topic: Topic }> {
  const connection = await connections.open(input.connection);
  return { connection, topic: await connection.topic(input.topic, signal) };
}
