import { isTransient, WeirError } from '../../../shared/model/errors.ts';
import { Log } from '../../log/log.ts';
import { asWeirError } from '../core/broker-errors.ts';
import { MANAGED } from '../core/channel.ts';
import { type PulsarConnection, type CommandListener, nextId } from '../core/connection.ts';
import type { Segment } from '../core/layout.ts';
import type { PulsarSession } from '../core/session.ts';
import type { Requests } from '../wire/commands.ts';
import { encodeCommand } from '../wire/protocol.ts';
import type { EncodedEntry } from './entry-encoder.ts';
import type { PendingMessage } from './pending.ts';
import type { ProducerSettings } from './settings.ts';

const log = new Log('pulsar');

/** A producer's registration on one physical topic, across the connections that carry it in turn. */
export class ProducerLink {
  readonly name: string;
  /** It registered before the session's first transaction, with a broker that may need to be told of those. */
  mustReopenForTransactions = false;
  readonly #id = nextId();
  readonly #session: PulsarSession;
  readonly #segment: Segment;
  readonly #settings: ProducerSettings;
  #connection: PulsarConnection | undefined;
  #epoch = 0;
  /** Lets an exclusive producer learn that another took the topic while it was away. */
  #topicEpoch: number | undefined;

  constructor(session: PulsarSession, segment: Segment, settings: ProducerSettings) {
    this.#session = session;
    this.#segment = segment;
    this.#settings = settings;
    this.name = segment.legacy ? settings.name : `${settings.name}-seg-${segment.id}`;
  }

  async open(
    listener: CommandListener,
    signal: AbortSignal,
  ): Promise<Requests['producer'][1] & { maxMessageSize: number }> {
    const { topic, legacy } = this.#segment;
    const { nameIsChosen, properties, schema, accessMode, initialSubscription, encrypted } = this.#settings;
    const connection = await this.#session.ownerConnection(topic, signal);
    const txnEnabled = legacy && this.#session.hasClassicTransactions;
    this.mustReopenForTransactions = legacy && !txnEnabled && !connection.features.supportsScalableTopics;
    let dismissed = false;
    connection.listen(this.#id, {
      onLost: (error) => listener.onLost(error),
      onPush(push) {
        dismissed ||= push.closeProducer !== undefined;
        listener.onPush(push);
      },
    });
    this.#connection = connection;
    try {
      const question = {
        topic,
        producerId: this.#id,
        producerName: this.name,
        userProvidedProducerName: nameIsChosen,
        epoch: this.#epoch++,
        txnEnabled,
        metadata: legacy ? [...properties, MANAGED] : properties,
        schema,
        producerAccessMode: accessMode,
        topicEpoch: this.#topicEpoch,
        encrypted,
        initialSubscriptionName: legacy ? initialSubscription : undefined,
      };
      const answer = await connection.request('producer', question, signal);
      // One read can bring both the acceptance and the end, before anyone is ready to hear of it.
      if (dismissed || !connection.isOpen) throw new WeirError('BROKER_UNAVAILABLE', `${topic} was unloaded`);
      this.#topicEpoch = answer.topicEpoch;
      return { ...answer, maxMessageSize: connection.maxMessageSize };
    } catch (error) {
      const failure = asWeirError(error);
      this.#session.forgetOwner(topic);
      // After a time-out or a cancellation the broker may still go on to register it.
      if (signal.aborted || isTransient(failure)) void this.close();
      else this.#detach();
      throw failure;
    }
  }

  send({ parts, sequenceId, highestSequenceId }: EncodedEntry, messages: PendingMessage[]): void {
    const command = {
      producerId: this.#id,
      sequenceId,
      highestSequenceId,
      numMessages: messages.length,
      isChunk: parts.length > 1,
      ...messages[0]!.transaction?.bits,
    };
    for (const part of parts) {
      this.#connection?.write(encodeCommand('send', command, part.length));
      this.#connection?.write(part);
    }
  }

  async close(): Promise<void> {
    await this.#detach()
      ?.request('closeProducer', { producerId: this.#id })
      .catch(log.drop('Could not close a producer'));
  }

  #detach(): PulsarConnection | undefined {
    const connection = this.#connection;
    this.#connection = undefined;
    connection?.unlisten(this.#id);
    return connection;
  }
}
