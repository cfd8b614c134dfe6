import { randomBytes } from 'node:crypto';
import { jetstream, jetstreamManager } from '@nats-io/jetstream';
import type { ConsumerConfig, JetStreamOptions, JsMsg, StoredMsg, StreamConfig } from '@nats-io/jetstream';
import { Kvm } from '@nats-io/kv';
import type { KvOptions } from '@nats-io/kv';
import { connect, headers as newHeaders } from '@nats-io/transport-node';
import type { MsgHdrs, NodeConnectionOptions } from '@nats-io/transport-node';

export interface Publication {
  subject: string;
  value: string | Uint8Array;
  headers?: [string, string][];
}

export type NatsWitness = Awaited<ReturnType<typeof startNatsWitness>>;

export function freshName(): string {
  return `s${randomBytes(5).toString('hex')}`;
}

export function toHeaders(pairs: [string, string][]): MsgHdrs {
  const headers = newHeaders();
  for (const [name, value] of pairs) headers.append(name, value);
  return headers;
}

/** The client groups repeated names. */
export function headersOf({ header }: StoredMsg): [string, string][] {
  return [...header].flatMap(([name, values]) => values.map((value): [string, string] => [name, value]));
}

/** The official client, which writes what Weir reads and reads what Weir writes. */
export async function startNatsWitness(url: string, options: NodeConnectionOptions = {}, where: JetStreamOptions = {}) {
  const connection = await connect({ servers: url, reconnectTimeWait: 50, maxReconnectAttempts: -1, ...options });
  const manager = await jetstreamManager(connection, { timeout: 30_000, ...where });
  const js = jetstream(connection, { timeout: 30_000, ...where });

  /** Hands the next `count` deliveries to `handle`. */
  async function take(stream: string, name: string, count: number, handle: (message: JsMsg) => unknown) {
    const values: string[] = [];
    const consumer = await js.consumers.get(stream, name);
    for await (const message of await consumer.fetch({ max_messages: count, expires: 20_000 })) {
      values.push(message.string());
      await handle(message);
    }
    await connection.flush();
    return values;
  }

  async function addConsumer(stream: string, name: string, config: object = {}): Promise<void> {
    await manager.consumers.add(stream, { durable_name: name, ack_policy: 'explicit', ...config } as ConsumerConfig);
  }

  return {
    connection,
    manager,
    js,
    take,
    addConsumer,
    consume: (stream: string, name: string, count: number) => take(stream, name, count, (message) => message.ackAck()),

    /** It takes the subjects below its own name. */
    async createStream(config: Partial<StreamConfig> = {}): Promise<string> {
      const { name = freshName() } = config;
      await manager.streams.add({ subjects: [`${name}.>`], ...config, name });
      return name;
    },

    async createBucket(config: Partial<KvOptions> = {}, name = freshName()) {
      return { name, stream: `KV_${name}`, kv: await new Kvm(js).create(name, config) };
    },

    async publish(messages: Publication[]): Promise<void> {
      for (let at = 0; at < messages.length; at += 2000) {
        const sends = messages.slice(at, at + 2000).map(({ subject, value, headers = [] }) => {
          return js.publish(subject, value, headers.length > 0 ? { headers: toHeaders(headers) } : {});
        });
        await Promise.all(sends);
      }
    },

    async read(stream: string): Promise<StoredMsg[]> {
      const messages: StoredMsg[] = [];
      for (;;) {
        const query = { seq: (messages.at(-1)?.seq ?? 0) + 1, next_by_subj: '>' };
        const message = await manager.streams.getMessage(stream, query);
        if (!message) return messages;
        messages.push(message);
      }
    },

    /** Has a new consumer refuse every message until the server gives up on it. */
    async exhaust(stream: string, name: string, count: number): Promise<void> {
      await addConsumer(stream, name, { max_deliver: 1 });
      await take(stream, name, count, (message) => message.nak());
      // The server notices only when it next looks for something to deliver.
      await Array.fromAsync(await (await js.consumers.get(stream, name)).fetch({ max_messages: 1, expires: 1000 }));
    },

    /** Every stream's messages and consumers, with their positions. */
    async inventory(): Promise<Record<string, unknown>> {
      const entries = (await Array.fromAsync(manager.streams.list())).map(async ({ config, state }) => {
        const consumers = (await Array.fromAsync(manager.consumers.list(config.name))).map((one) => {
          return [one.name, one.delivered.stream_seq, one.ack_floor.stream_seq, one.num_pending, one.paused];
        });
        return [config.name, [config, state.messages, state.first_seq, state.last_seq, consumers]] as const;
      });
      return Object.fromEntries(await Promise.all(entries));
    },

    [Symbol.asyncDispose]: () => connection.close(),
  };
}
