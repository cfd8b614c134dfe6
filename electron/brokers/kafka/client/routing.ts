import type { Metadata } from '../wire/log-apis.ts';
import type { KafkaApi, RequestDraft, ResponseOf } from '../wire/types.ts';

export type ClusterMetadata = ResponseOf<typeof Metadata>;
export type TopicMetadata = ClusterMetadata['topics'][number];
export type Node = Pick<ClusterMetadata['brokers'][number], 'id' | 'host' | 'port'>;

export interface TopicPartition {
  topic: string;
  partition: number;
  /** The id that the topic must still have. Without it, any topic of the name will do. */
  topicId?: string | undefined;
}

/** Sends one request, to a broker that the cluster chose. */
export type SendRequest = <Request, Response>(
  api: KafkaApi<Request, Response>,
  request: RequestDraft<Request>,
) => Promise<Response>;
