import { afterAll, onTestFinished, vi } from 'vitest';
import type { Adapter } from '../../electron/brokers/adapter.ts';
import { broker } from '../../electron/brokers/kafka/adapter.ts';
import { KafkaConnection } from '../../electron/brokers/kafka/client/connection.ts';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import { createDialer } from '../../electron/net/dialer.ts';
import type { InputOf } from '../../shared/contract/api.ts';
import { profileSchema } from '../../shared/model/connection.ts';
import type { Hole } from '../../shared/model/coverage.ts';
import { WeirError } from '../../shared/model/errors.ts';
import type { Message } from '../../shared/model/message.ts';
import { sharedKafka, startKafka } from '../servers/kafka.ts';
import type { Outcome } from '../support/cli.ts';
import { attachedEngine, valuesOf } from '../support/engine.ts';
import { startKafkaWitness } from '../witnesses/kafka.ts';
import type { KafkaWitness } from '../witnesses/kafka.ts';

const realRequest = Reflect.get(KafkaConnection.prototype, 'request');

/** For a file that compares all of a broker's topics and groups. It becomes that file's `sharedKafka`. */
export async function useOwnKafka(): Promise<void> {
  const server = await startKafka();
  vi.stubEnv('WEIR_TEST_KAFKA', server.url);
  afterAll(() => server.stop());
}

export async function kafkaWitness(server = sharedKafka()): Promise<KafkaWitness> {
  const witness = await startKafkaWitness(server);
  afterAll(() => witness.close());
  return witness;
}

/** An engine whose `connection` may write, and points at the shared Kafka unless told otherwise. */
export function kafkaEngine(profile: Partial<InputOf<'connections.attach'>['profile']> = {}): Promise<EngineClient> {
  return attachedEngine({ url: sharedKafka().url, readOnly: false, ...profile });
}

/** For what can happen after the gate's last check. It lasts as long as the test. */
export function directAdapter(): Adapter {
  const network = { dialer: createDialer(), token: undefined, login: undefined };
  const adapter = broker.open(profileSchema.parse({ name: 'direct', url: sharedKafka().url }), network);
  onTestFinished(() => adapter.close());
  return adapter;
}

/** The broker carries out the first request that `isPicked`. Then `meanwhile` runs, and the answer is lost. */
export function loseAnswer(
  isPicked: (api: string, request: Record<string, unknown>) => boolean,
  meanwhile?: () => Promise<void>,
): void {
  const send = vi.spyOn(KafkaConnection.prototype, 'request');
  onTestFinished(() => send.mockRestore());
  send.mockImplementation(async function (this: KafkaConnection, ...asked) {
    if (!isPicked(asked[0].name, asked[1] as Record<string, unknown>)) return realRequest.apply(this, asked);
    send.mockRestore();
    await this.request(...asked);
    await meanwhile?.();
    throw new WeirError('CONNECTION_LOST', 'The answer was lost.');
  });
}

/** The broker stores the first batch that it is sent, and then answers with this error. */
export function failAfterAppend(error: number): void {
  const send = vi.spyOn(KafkaConnection.prototype, 'request');
  onTestFinished(() => send.mockRestore());
  send.mockImplementation(async function (this: KafkaConnection, ...asked) {
    if (asked[0].name !== 'Produce') return realRequest.apply(this, asked);
    send.mockRestore();
    const answer = (await this.request(...asked)) as { topics: { partitions: { error: number }[] }[] };
    answer.topics[0]!.partitions[0]!.error = error;
    return answer;
  });
}

export async function first<T>(items: AsyncIterable<T>): Promise<T> {
  for await (const item of items) return item;
  throw new Error('The stream ended without an item.');
}

/** Of a command that was run with --json. */
export function holesOf({ notices }: Outcome): Hole[] {
  return notices().flatMap(({ warning }) => (warning?.holes as Hole[] | undefined) ?? []);
}

export function printedValues({ lines }: Outcome): (string | undefined)[] {
  return valuesOf(lines() as unknown as Message[]);
}
