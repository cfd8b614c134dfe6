import { isTransient, WeirError } from '../../../shared/model/errors.ts';
import { Log } from '../../log/log.ts';
import type { KeyValue, SchemaData, Subscribe } from '../wire/commands.ts';
import type { Delivery } from '../wire/frames.ts';
import { asWeirError } from './broker-errors.ts';
import { type PulsarConnection, nextId } from './connection.ts';
import type { PulsarSession } from './session.ts';

const log = new Log('pulsar');

/** Marks a client of a legacy segment as one that follows layouts. Any other client blocks a migration. */
export const MANAGED: KeyValue = { key: '__pulsar.v5.managed', value: 'true' };

/** A consumer without a schema counts as one of bytes, and keeps an empty topic from taking its first schema. */
export const ANY_SCHEMA: SchemaData = { name: '', type: 'AutoConsume', schemaData: new Uint8Array(), properties: [] };

export interface ChannelEvents {
  onDelivery(delivery: Delivery): void;
  /** The topic is terminated and the backlog is empty, though writes that were under way can still follow. */
  onEndOfTopic?(): void;
  /** Called at most once, and never after `close`. */
  onClosed(error: WeirError): void;
}

export type ChannelRequest = Omit<Subscribe, 'consumerId' | 'forceTopicCreation'>;

/** One consumer on one physical topic, for as long as its connection lasts. It never creates the topic. */
export class Channel {
  readonly consumerId = nextId();
  readonly connection: PulsarConnection;
  #subscribed = false;
  #failure: WeirError | undefined;

  private constructor(connection: PulsarConnection) {
    this.connection = connection;
  }

  static open(
    session: PulsarSession,
    request: ChannelRequest,
    events: ChannelEvents,
    signal?: AbortSignal,
  ): Promise<Channel> {
    const subscribe = (subscription: string): Promise<Channel> =>
      Channel.#subscribe(session, { ...request, subscription }, events, signal);
    // Nobody comes back to a subscription that is not durable, so its name may change.
    return request.durable === false
      ? session.readerNames.subscribeAs(request.topic, request.subscription, subscribe)
      : subscribe(request.subscription);
  }

  static async #subscribe(
    session: PulsarSession,
    request: ChannelRequest,
    events: ChannelEvents,
    signal?: AbortSignal,
  ): Promise<Channel> {
    const { topic } = request;
    const channel = new Channel(await session.ownerConnection(topic, signal));
    const { connection, consumerId } = channel;
    const lose = (error: WeirError): void => {
      if (channel.#failure) return;
      channel.#failure = error;
      connection.unlisten(consumerId);
      session.forgetOwner(topic);
      if (channel.#subscribed) events.onClosed(error);
    };
    connection.listen(consumerId, {
      onLost: lose,
      onPush(push) {
        if (push.reachedEndOfTopic) events.onEndOfTopic?.();
        if (push.closeConsumer) lose(new WeirError('BROKER_UNAVAILABLE', `The broker closed the reader of ${topic}`));
      },
      onDelivery(delivery) {
        try {
          events.onDelivery(delivery);
        } catch (error) {
          // One consumer's fault must not take the shared connection down.
          connection.request('closeConsumer', { consumerId }).catch(log.drop('Could not close a consumer'));
          lose(asWeirError(error));
        }
      },
    });
    // An older broker would take the unknown type for a schema to register.
    const schema = request.schema?.type === ANY_SCHEMA.type && !connection.knowsAnySchema ? undefined : request.schema;
    const subscribe = { ...request, schema, consumerId, forceTopicCreation: false } as const;
    const subscribing = connection.request('subscribe', subscribe, signal);
    try {
      await subscribing;
      if (channel.#failure) throw channel.#failure;
    } catch (error) {
      if (!signal?.aborted) session.forgetOwner(topic);
      // After a time-out or a cancellation the broker may still go on to subscribe.
      if (signal?.aborted || isTransient(error)) void channel.close();
      connection.unlisten(consumerId);
      throw error;
    }
    channel.#subscribed = true;
    return channel;
  }

  /** Throws why the channel is gone, if it is. */
  check(): void {
    if (this.#failure) throw this.#failure;
  }

  flow(messagePermits: number): void {
    if (this.#failure || messagePermits <= 0) return;
    this.connection.send('flow', { consumerId: this.consumerId, messagePermits });
    // The broker can then refill the socket while this turn works through what it has.
    this.connection.hurry();
  }

  /** Never fails: a broker that cannot be told drops the consumer with the connection. */
  async close(): Promise<void> {
    if (this.#failure) return;
    this.#failure = new WeirError('CLOSED', 'The reader is closed');
    this.connection.unlisten(this.consumerId);
    await this.connection
      .request('closeConsumer', { consumerId: this.consumerId })
      .catch(log.drop('Could not close a consumer'));
  }
}
