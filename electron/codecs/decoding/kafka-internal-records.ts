// The layouts of what Kafka's group and transaction coordinators store, up to Kafka 4.4. Names are Kafka's, in camel case.

import type { InternalLog } from '../../../shared/model/schema.ts';

export type InternalScalar = 'int8' | 'int16' | 'uint16' | 'int32' | 'int64' | 'uuid' | 'string' | 'bytes';

/** Strings, bytes and lists can be null by their length. A structure needs a byte for that, so it is marked `nullable`. */
export type InternalType =
  | InternalScalar
  | { list: InternalType }
  | { fields: InternalFields; nullable?: true }
  | { names: string[] };

export interface InternalField {
  type: InternalType;
  since?: number;
  until?: number;
  /** A tagged field is stored only where it differs from its default. */
  tag?: number;
}

export type InternalFields = Record<string, InternalScalar | InternalField>;

export interface InternalRecord {
  name: string;
  key: Record<string, 'string' | 'int32'>;
  value: InternalFields;
  newestVersion: number;
  flexibleFrom: number;
}

const listOf = (item: InternalScalar | InternalFields): InternalField => ({
  type: { list: typeof item === 'string' ? item : { fields: item } },
});
const optional = (fields: InternalFields): InternalField => ({ type: { fields, nullable: true } });
const tagged = (tag: number, field: InternalScalar | InternalField): InternalField =>
  typeof field === 'string' ? { type: field, tag } : { ...field, tag };

const strings = listOf('string');
const partitions = listOf('int32');
const pairs = listOf({ key: 'string', value: 'string' });

const offsetCommit: Omit<InternalRecord, 'name'> = {
  key: { group: 'string', topic: 'string', partition: 'int32' },
  value: {
    offset: 'int64',
    leaderEpoch: { type: 'int32', since: 3 },
    metadata: 'string',
    commitTimestamp: 'int64',
    expireTimestamp: { type: 'int64', since: 1, until: 1 },
    topicId: tagged(0, 'uuid'),
  },
  newestVersion: 4,
  flexibleFrom: 4,
};

const classicGroup: InternalRecord = {
  name: 'GroupMetadata',
  key: { group: 'string' },
  value: {
    protocolType: 'string',
    generation: 'int32',
    protocol: 'string',
    leader: 'string',
    currentStateTimestamp: { type: 'int64', since: 2 },
    members: listOf({
      memberId: 'string',
      groupInstanceId: { type: 'string', since: 3 },
      clientId: 'string',
      clientHost: 'string',
      rebalanceTimeout: { type: 'int32', since: 1 },
      sessionTimeout: 'int32',
      subscription: 'bytes',
      assignment: 'bytes',
    }),
  },
  newestVersion: 4,
  flexibleFrom: 4,
};

function ofGroup(name: string, value: InternalFields, more: InternalRecord['key'] = {}): InternalRecord {
  return { name, key: { groupId: 'string', ...more }, value, newestVersion: 0, flexibleFrom: 0 };
}

function ofMember(name: string, value: InternalFields): InternalRecord {
  return ofGroup(name, value, { memberId: 'string' });
}

const client: InternalFields = { rackId: 'string', clientId: 'string', clientHost: 'string' };
const memberState: InternalFields = { memberEpoch: 'int32', previousMemberEpoch: 'int32', state: 'int8' };
const targetEpoch: InternalFields = { assignmentEpoch: 'int32', assignmentTimestamp: tagged(0, 'int64') };
const assignmentEpochs = tagged(0, partitions);
const topicPartitions = listOf({ topicId: 'uuid', partitions, assignmentEpochs });
const namedPartitions = listOf({ topicId: 'uuid', topicName: 'string', partitions });
const tasks = listOf({ subtopologyId: 'string', partitions, assignmentEpochs });
const taskSets: InternalFields = { activeTasks: tasks, standbyTasks: tasks, warmupTasks: tasks };
const streamsTopics = listOf({ name: 'string', partitions: 'int32', replicationFactor: 'int16', topicConfigs: pairs });
const subscribedTopics: InternalFields = {
  topics: listOf({
    topicId: 'uuid',
    topicName: 'string',
    numPartitions: 'int32',
    partitionMetadata: listOf({ partition: 'int32', racks: strings }),
  }),
};

const GROUP_RECORDS: Record<number, InternalRecord> = {
  0: { name: 'LegacyOffsetCommit', ...offsetCommit },
  1: { name: 'OffsetCommit', ...offsetCommit },
  2: classicGroup,
  3: ofGroup('ConsumerGroupMetadata', { epoch: 'int32', metadataHash: tagged(0, 'int64') }),
  4: ofGroup('ConsumerGroupPartitionMetadata', subscribedTopics),
  5: ofMember('ConsumerGroupMemberMetadata', {
    instanceId: 'string',
    ...client,
    subscribedTopicNames: strings,
    subscribedTopicRegex: 'string',
    rebalanceTimeoutMs: 'int32',
    serverAssignor: 'string',
    classicMemberMetadata: tagged(
      0,
      optional({ sessionTimeoutMs: 'int32', supportedProtocols: listOf({ name: 'string', metadata: 'bytes' }) }),
    ),
  }),
  6: ofGroup('ConsumerGroupTargetAssignmentMetadata', targetEpoch),
  7: ofMember('ConsumerGroupTargetAssignmentMember', { topicPartitions }),
  8: ofMember('ConsumerGroupCurrentMemberAssignment', {
    ...memberState,
    assignedPartitions: topicPartitions,
    partitionsPendingRevocation: topicPartitions,
  }),
  9: ofGroup('ShareGroupPartitionMetadata', subscribedTopics),
  10: ofMember('ShareGroupMemberMetadata', { ...client, subscribedTopicNames: strings }),
  11: ofGroup('ShareGroupMetadata', { epoch: 'int32', metadataHash: 'int64' }),
  12: ofGroup('ShareGroupTargetAssignmentMetadata', targetEpoch),
  13: ofMember('ShareGroupTargetAssignmentMember', { topicPartitions }),
  14: ofMember('ShareGroupCurrentMemberAssignment', { ...memberState, assignedPartitions: topicPartitions }),
  15: ofGroup('ShareGroupStatePartitionMetadata', {
    initializingTopics: namedPartitions,
    initializedTopics: namedPartitions,
    deletingTopics: listOf({ topicId: 'uuid', topicName: 'string' }),
  }),
  16: ofGroup(
    'ConsumerGroupRegularExpression',
    { topics: strings, version: 'int64', timestamp: 'int64' },
    { regularExpression: 'string' },
  ),
  17: ofGroup('StreamsGroupMetadata', {
    epoch: 'int32',
    metadataHash: 'int64',
    validatedTopologyEpoch: tagged(0, 'int32'),
    lastAssignmentConfigs: tagged(1, pairs),
    storedDescriptionTopologyEpoch: tagged(2, 'int32'),
    failedDescriptionTopologyEpoch: tagged(3, 'int32'),
  }),
  19: ofMember('StreamsGroupMemberMetadata', {
    instanceId: 'string',
    ...client,
    rebalanceTimeoutMs: 'int32',
    topologyEpoch: 'int32',
    processId: 'string',
    userEndpoint: optional({ host: 'string', port: 'uint16' }),
    clientTags: pairs,
  }),
  20: ofGroup('StreamsGroupTargetAssignmentMetadata', targetEpoch),
  21: ofMember('StreamsGroupTargetAssignmentMember', taskSets),
  22: ofMember('StreamsGroupCurrentMemberAssignment', {
    ...memberState,
    ...taskSets,
    activeTasksPendingRevocation: tasks,
    standbyTasksPendingRevocation: tasks,
    warmupTasksPendingRevocation: tasks,
  }),
  23: ofGroup('StreamsGroupTopology', {
    epoch: 'int32',
    subtopologies: listOf({
      subtopologyId: 'string',
      sourceTopics: strings,
      sourceTopicRegex: strings,
      stateChangelogTopics: streamsTopics,
      repartitionSinkTopics: strings,
      repartitionSourceTopics: streamsTopics,
      copartitionGroups: listOf({
        sourceTopics: listOf('int16'),
        sourceTopicRegex: listOf('int16'),
        repartitionSourceTopics: listOf('int16'),
      }),
    }),
  }),
};

const TRANSACTION_STATES = [
  'Empty',
  'Ongoing',
  'PrepareCommit',
  'PrepareAbort',
  'CompleteCommit',
  'CompleteAbort',
  'Dead',
  'PrepareEpochFence',
];

const transactionLog: InternalRecord = {
  name: 'TransactionLog',
  key: { transactionalId: 'string' },
  value: {
    producerId: 'int64',
    producerEpoch: 'int16',
    transactionTimeoutMs: 'int32',
    transactionStatus: { type: { names: TRANSACTION_STATES } },
    transactionPartitions: listOf({ topic: 'string', partitionIds: partitions }),
    transactionLastUpdateTimestampMs: 'int64',
    transactionStartTimestampMs: 'int64',
    previousProducerId: tagged(0, 'int64'),
    nextProducerId: tagged(1, 'int64'),
    clientTransactionVersion: tagged(2, 'int16'),
    nextProducerEpoch: tagged(3, 'int16'),
  },
  newestVersion: 1,
  flexibleFrom: 1,
};

/** By the number with which a key begins. */
export const INTERNAL_RECORDS: Record<InternalLog, Record<number, InternalRecord>> = {
  'consumer-offsets': GROUP_RECORDS,
  'transaction-state': { 0: transactionLog },
};
