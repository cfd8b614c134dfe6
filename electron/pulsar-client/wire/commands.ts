// The commands of pulsar.proto that this client uses, keyed by their field in BaseCommand.

export interface KeyValue {
  key: string;
  value: string;
}

export interface IntRange {
  start: number;
  end: number;
}

export interface MessageIdData {
  ledgerId: number;
  entryId: number;
  batchIndex?: number;
  batchSize?: number;
  /** Signed 64-bit words in decimal. */
  ackSet?: string[];
}

export interface SchemaData {
  name: string;
  /** A name of `Schema.Type`. */
  type: string;
  schemaData: Uint8Array;
  properties: KeyValue[];
}

export interface FeatureFlags {
  supportsAuthRefresh?: boolean;
  supportsBrokerEntryMetadata?: boolean;
  supportsGetPartitionedMetadataWithoutAutoCreation?: boolean;
  supportsScalableTopics?: boolean;
  supportsTcMetadataDiscovery?: boolean;
}

export interface SegmentInfo {
  segmentId: number;
  hashStart: number;
  hashEnd: number;
  state: 'ACTIVE' | 'SEALED';
  parentIds: number[];
  childIds: number[];
  createdAtEpoch: number;
  sealedAtEpoch?: number;
  createdAtMs: number;
  sealedAtMs?: number;
  legacyTopicName?: string;
  entryBucketSplits: number[];
}

export interface TopicDag {
  epoch: number;
  segments: SegmentInfo[];
  segmentBrokers: { segmentId: number; brokerUrl: string }[];
  controllerBrokerUrl?: string;
  controllerBrokerUrlTls?: string;
}

export interface SegmentAssignment {
  layoutEpoch: number;
  segments: { segmentId: number; segmentTopic: string; bucketRanges: IntRange[] }[];
}

export interface BrokerUrls {
  brokerServiceUrl?: string | undefined;
  brokerServiceUrlTls?: string | undefined;
}

export interface TransactionBits {
  txnidMostBits: number;
  txnidLeastBits: number;
}

/** `error` is a name of `ServerError`. */
export interface Refusal {
  error?: string;
  message?: string;
}

export type AccessMode = 'Shared' | 'Exclusive' | 'WaitForExclusive' | 'ExclusiveWithFencing';
type Empty = Record<never, never>;

export interface Subscribe {
  topic: string;
  subscription: string;
  subType: 'Exclusive' | 'Shared' | 'Failover' | 'Key_Shared';
  consumerId: number;
  consumerName?: string | undefined;
  priorityLevel?: number | undefined;
  durable: boolean;
  forceTopicCreation: false;
  startMessageId?: MessageIdData | undefined;
  initialPosition?: 'Latest' | 'Earliest';
  metadata?: KeyValue[];
  readCompacted?: boolean | undefined;
  schema?: SchemaData | undefined;
  replicateSubscriptionState?: boolean | undefined;
  subscriptionProperties?: KeyValue[];
  keySharedMeta?: { keySharedMode: 'STICKY'; hashRanges: IntRange[]; entryBucketDispatch: true };
}

export interface Ack extends Partial<TransactionBits> {
  consumerId: number;
  ackType: 'Individual' | 'Cumulative';
  messageId: MessageIdData[];
}

/** Commands that get an answer, as `[question, answer]`. The connection adds and matches the request id. */
export interface Requests {
  lookupTopic: [
    { topic: string; authoritative: boolean; advertisedListenerName?: string | undefined },
    BrokerUrls & { response?: 'Redirect' | 'Connect'; authoritative?: boolean; proxyThroughServiceUrl?: boolean },
  ];
  partitionMetadata: [{ topic: string; metadataAutoCreationEnabled: boolean }, { partitions?: number }];
  getTopicsOfNamespace: [{ namespace: string; mode: 'PERSISTENT' | 'ALL' }, { topics: string[] }];
  getSchema: [
    { topic: string; schemaVersion?: Uint8Array | undefined },
    { schema?: SchemaData; schemaVersion?: Buffer },
  ];
  subscribe: [Subscribe, Empty];
  closeConsumer: [{ consumerId: number }, Empty];
  consumerStats: [{ consumerId: number }, { msgBacklog?: number }];
  getLastMessageId: [
    { consumerId: number },
    { lastMessageId: MessageIdData; consumerMarkDeletePosition?: MessageIdData },
  ];
  ack: [Ack, Empty];
  producer: [
    {
      topic: string;
      producerId: number;
      producerName: string;
      txnEnabled?: boolean;
      userProvidedProducerName: boolean;
      epoch: number;
      metadata: KeyValue[];
      schema: SchemaData | undefined;
      producerAccessMode: AccessMode;
      topicEpoch: number | undefined;
      encrypted?: boolean | undefined;
      initialSubscriptionName?: string | undefined;
    },
    { lastSequenceId?: number; schemaVersion?: Buffer; topicEpoch?: number },
  ];
  closeProducer: [{ producerId: number }, Empty];
  scalableTopicSubscribe: [
    {
      topic: string;
      subscription: string;
      consumerName: string;
      consumerId: number;
      consumerType: 'STREAM' | 'CHECKPOINT';
    },
    { assignment?: SegmentAssignment },
  ];
  scalableTopicUnsubscribe: [{ consumerId: number }, Empty];
  tcClientConnectRequest: [{ tcId: number; scalable: boolean }, Empty];
  newTxn: [{ tcId: number; txnTtlMillis: number; scalable: boolean }, Partial<TransactionBits>];
  addPartitionToTxn: [TransactionBits & { partitions: string[]; scalable: boolean }, Empty];
  addSubscriptionToTxn: [
    TransactionBits & { subscription: { topic: string; subscription: string }[]; scalable: boolean },
    Empty,
  ];
  endTxn: [TransactionBits & { txnAction: 'COMMIT' | 'ABORT'; scalable: boolean }, Empty];
}

/** Commands that are sent without a request id. */
export interface Notices {
  connect: {
    clientVersion: string;
    protocolVersion: number;
    authMethodName?: string;
    authData?: Uint8Array;
    proxyToBrokerUrl?: string | undefined;
    featureFlags: FeatureFlags;
  };
  authResponse: {
    clientVersion: string;
    protocolVersion: number;
    response: { authMethodName: string; authData: Uint8Array };
  };
  ping: Empty;
  pong: Empty;
  flow: { consumerId: number; messagePermits: number };
  ack: Ack;
  redeliverUnacknowledgedMessages: { consumerId: number; messageIds: MessageIdData[] };
  send: Partial<TransactionBits> & {
    producerId: number;
    sequenceId: number;
    highestSequenceId?: number;
    numMessages: number;
    isChunk?: boolean;
  };
  scalableTopicLookup: { sessionId: number; topic: string; createIfMissing: boolean };
  scalableTopicClose: { sessionId: number };
  watchScalableTopics: { watchId: number; namespace: string; propertyFilters: KeyValue[] };
  watchScalableTopicsClose: { watchId: number };
  watchTcAssignments: { watchId: number };
  watchTcAssignmentsClose: { watchId: number };
}

/** What the broker sends to one producer, consumer or watch. Exactly one field is present. */
export interface Push {
  sendReceipt?: { sequenceId: number; messageId?: MessageIdData };
  sendError?: Refusal & { sequenceId: number };
  closeProducer?: Empty;
  closeConsumer?: Empty;
  reachedEndOfTopic?: Empty;
  scalableTopicUpdate?: Refusal & { dag?: TopicDag; resolvedTopicName?: string };
  scalableTopicAssignmentUpdate?: { assignment: SegmentAssignment };
  watchScalableTopicsUpdate?: Refusal & {
    snapshot?: { topics: string[] };
    diff?: { added: string[]; removed: string[] };
  };
  watchTcAssignmentsUpdate?: Refusal & {
    snapshot?: { parallelism: number; assignments: (BrokerUrls & { tcId: number })[] };
  };
}

export interface Connected {
  serverVersion: string;
  protocolVersion?: number;
  maxMessageSize?: number;
  featureFlags?: FeatureFlags;
}

/** The fields by which any incoming command is routed. */
export interface Routing extends Refusal {
  requestId?: number;
  producerId?: number;
  consumerId?: number;
  sessionId?: number;
  watchId?: number;
  errorCode?: string;
  errorMessage?: string;
  producerReady?: boolean;
  challenge?: { authData?: Uint8Array };
}
