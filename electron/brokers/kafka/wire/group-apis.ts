import { api, array, bool, bytes, int16, int32, int64, int8, list, nullableArray, nullableString } from './types.ts';
import { nullableStruct, orNone, since, string, struct, uuid } from './types.ts';

const topicPartitions = struct({ name: string, partitions: array(int32) });
const assignment = struct({ topics: list({ id: uuid, name: string, partitions: array(int32) }) });
const groupQuery = { groups: array(string), operations: bool };
const outcome = { error: int16, message: nullableString };
const groupHeading = {
  ...outcome,
  name: string,
  state: string,
  epoch: int32,
  assignmentEpoch: int32,
  assignor: string,
};
const client = { rack: nullableString, epoch: int32, client: string, host: string, subscribed: array(string) };

/** The type comes with version 5. Before it, every group is a classic one. */
export const ListGroups = api(
  ['ListGroups', 16, 1, 5, 3],
  { states: since(4, array(string)), types: since(5, array(string)) },
  {
    throttleMs: int32,
    error: int16,
    groups: list({ name: string, protocol: string, state: since(4, string), type: since(5, string) }),
  },
);

export const DescribeGroups = api(['DescribeGroups', 15, 3, 5, 5], groupQuery, {
  throttleMs: int32,
  groups: list({
    error: int16,
    name: string,
    state: string,
    protocol: string,
    assignor: string,
    members: list({
      id: string,
      instance: since(4, nullableString),
      client: string,
      host: string,
      subscription: bytes,
      assignment: bytes,
    }),
    operations: int32,
  }),
});

/** How the members of a classic group tell each other what they read. Later versions only add fields. */
export const ClassicAssignment = struct({ version: int16, topics: array(topicPartitions) });
export const ClassicSubscription = struct({ version: int16, topics: array(string) });

export const ConsumerGroupDescribe = api(['ConsumerGroupDescribe', 69, 0, 0, 0], groupQuery, {
  throttleMs: int32,
  groups: list({
    ...groupHeading,
    members: list({
      id: string,
      instance: nullableString,
      ...client,
      pattern: nullableString,
      assignment,
      target: assignment,
    }),
    operations: int32,
  }),
});

export const ShareGroupDescribe = api(['ShareGroupDescribe', 77, 1, 1, 0], groupQuery, {
  throttleMs: int32,
  groups: list({ ...groupHeading, members: list({ id: string, ...client, assignment }), operations: int32 }),
});

const keyValues = list({ key: string, value: string });
const internalTopics = list({ name: string, partitions: int32, replicas: int16, configs: keyValues });
const taskOffsets = list({ subtopology: string, partition: int32, offset: int64 });
const tasks = list({ subtopology: string, partitions: array(int32) });
const taskAssignment = struct({ active: tasks, standby: tasks, warmUp: tasks });

export const StreamsGroupDescribe = api(['StreamsGroupDescribe', 89, 0, 0, 0], groupQuery, {
  throttleMs: int32,
  groups: list({
    ...outcome,
    name: string,
    state: string,
    epoch: int32,
    assignmentEpoch: int32,
    topology: nullableStruct({
      epoch: int32,
      subtopologies: list({
        id: string,
        sources: array(string),
        repartitionSinks: array(string),
        changelogs: internalTopics,
        repartitionSources: internalTopics,
      }),
    }),
    members: list({
      id: string,
      epoch: int32,
      instance: nullableString,
      rack: nullableString,
      client: string,
      host: string,
      topologyEpoch: int32,
      process: string,
      endpoint: nullableStruct({ host: string, port: int16 }),
      tags: keyValues,
      taskOffsets,
      taskEndOffsets: taskOffsets,
      assignment: taskAssignment,
      target: taskAssignment,
      isClassic: bool,
    }),
    operations: int32,
  }),
});

const committedOffsets = list({
  name: string,
  partitions: list({
    partition: int32,
    offset: int64,
    leaderEpoch: since(5, int32),
    metadata: nullableString,
    error: int16,
  }),
});

export const OffsetFetch = api(
  ['OffsetFetch', 9, 8, 8, 6],
  { groups: list({ name: string, topics: nullableArray(topicPartitions) }), requireStable: bool },
  { throttleMs: int32, groups: list({ name: string, topics: committedOffsets, error: int16 }) },
);

/** Before Kafka 3.0, a request has room for one group. */
export const OffsetFetchOfOne = api(
  ['OffsetFetch', 9, 3, 7, 6],
  { group: string, topics: nullableArray(topicPartitions), requireStable: since(7, bool) },
  { throttleMs: int32, topics: committedOffsets, error: int16 },
);

export const FindCoordinators = api(
  ['FindCoordinator', 10, 4, 4, 3],
  { keyType: int8, keys: array(string) },
  { throttleMs: int32, coordinators: list({ key: string, id: int32, host: string, port: int32, ...outcome }) },
);

/** `operations` has a bit for each that the ACLs allow on the cluster. */
export const DescribeCluster = api(
  ['DescribeCluster', 60, 0, 0, 0],
  { operations: bool },
  {
    throttleMs: int32,
    ...outcome,
    clusterId: string,
    controller: int32,
    brokers: list({ id: int32, host: string, port: int32, rack: nullableString }),
    operations: int32,
  },
);

export const OffsetCommit = api(
  ['OffsetCommit', 8, 5, 9, 8],
  {
    group: string,
    generation: orNone(int32),
    member: string,
    instance: since(7, nullableString),
    topics: list({
      name: string,
      partitions: list({ partition: int32, offset: int64, leaderEpoch: since(6, orNone(int32)), metadata: string }),
    }),
  },
  { throttleMs: int32, topics: list({ name: string, partitions: list({ partition: int32, error: int16 }) }) },
);

export const DescribeShareGroupOffsets = api(
  ['DescribeShareGroupOffsets', 90, 0, 1, 0],
  { groups: list({ name: string, topics: nullableArray(topicPartitions) }) },
  {
    throttleMs: int32,
    groups: list({
      name: string,
      topics: list({
        name: string,
        id: uuid,
        partitions: list({
          partition: int32,
          offset: int64,
          leaderEpoch: int32,
          lag: since(1, orNone(int64)),
          ...outcome,
        }),
      }),
      ...outcome,
    }),
  },
);

export const AlterShareGroupOffsets = api(
  ['AlterShareGroupOffsets', 91, 0, 0, 0],
  { group: string, topics: list({ name: string, partitions: list({ partition: int32, offset: int64 }) }) },
  {
    throttleMs: int32,
    ...outcome,
    topics: list({ name: string, id: uuid, partitions: list({ partition: int32, ...outcome }) }),
  },
);

export const OffsetDelete = api(
  ['OffsetDelete', 47, 0, 0, Infinity],
  { group: string, topics: list({ name: string, partitions: list({ partition: int32 }) }) },
  {
    error: int16,
    throttleMs: int32,
    topics: list({ name: string, partitions: list({ partition: int32, error: int16 }) }),
  },
);

export const DeleteShareGroupOffsets = api(
  ['DeleteShareGroupOffsets', 92, 0, 0, 0],
  { group: string, topics: list({ name: string }) },
  { throttleMs: int32, ...outcome, topics: list({ name: string, id: uuid, ...outcome }) },
);
