import type { ClusterCapabilityName } from '../../shared/model/cluster-capabilities.ts';
import type { TopicSummary } from '../../shared/model/topic.ts';
import type { Address } from '../net/dialer.ts';
import type { Absent } from './absent.ts';
import type { Convention, LetterCapture } from './dead-letters.ts';
import type { TopicCreation } from './management.ts';
import type { Consuming, ScratchTopics } from './probing.ts';
import type { RequestReply } from './requests.ts';

export type Endpoint = Pick<Address, 'host' | 'port'>;

export interface TopicChanges {
  /** Yields once the watch has begun, and then when the topics may have changed. It may miss some: the engine polls too. */
  watch(namespace: string, signal: AbortSignal): AsyncIterable<unknown>;
}

export interface AdvertisedEndpoints {
  /** The addresses that the cluster gives for itself and its brokers. */
  list(signal: AbortSignal): Promise<Endpoint[]>;
}

/** For a broker whose clients name a dead-letter queue after its source, so that queues are found without opening them. */
export interface QueueNames {
  readonly conventions: readonly Convention[];
}

/** For a broker that keeps dead letters outside its topics. */
export interface SeparateQueues {
  /** Each opens as a topic, though `listTopics` leaves it out. Any other queue is home-made. */
  readonly list: (namespace: string, signal: AbortSignal) => Promise<TopicSummary[]>;
}

export interface ClusterCapabilityTypes {
  creation: TopicCreation;
  scratchTopics: ScratchTopics;
  consuming: Consuming;
  topicChanges: TopicChanges;
  advertisedEndpoints: AdvertisedEndpoints;
  queueNames: QueueNames;
  separateQueues: SeparateQueues;
  letterCapture: LetterCapture;
  requests: RequestReply;
}

export type ClusterCapabilities = { [Name in ClusterCapabilityName]: ClusterCapabilityTypes[Name] | Absent };
