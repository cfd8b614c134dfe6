// What the end-to-end probe needs beyond a topic's capabilities. It is used on scratch topics only.

import type { TopicCreation } from './management.ts';
import type { WritePermit } from './write-permit.ts';

/** Topics that the probe makes and removes, even where Weir manages no others. Each takes its own name as a key. */
export interface ScratchTopics extends Pick<TopicCreation, 'prepare' | 'create'> {
  remove(name: string, signal: AbortSignal, permit: WritePermit): Promise<void>;
}

export interface ConsumerType {
  /** The broker's word for it, such as `Stream`. */
  name: string;
  /** It promises each key's messages in order. */
  ordered: boolean;
}

export interface Consumed {
  key: string | null;
  value: string | null;
}

export interface TrialConsumer extends AsyncDisposable {
  /** Waits for a message, and acknowledges it. */
  receive(signal: AbortSignal): Promise<Consumed>;
}

/** With it, the probe also tries a split, each type of consumer, a dead letter and transactions. */
export interface Consuming {
  /** The kind of topic that these consumers are made for. */
  readonly kind: string;
  readonly types: readonly ConsumerType[];
  /** From the earliest message. Deleting the topic removes whatever it leaves on the broker. */
  open(topic: string, type: string, signal: AbortSignal, permit: WritePermit): Promise<TrialConsumer>;
  /** Refuses each message that is written from now on, until it is moved to `queue`, which exists. */
  refuseAll(topic: string, queue: string, signal: AbortSignal, permit: WritePermit): Promise<AsyncDisposable>;
}
