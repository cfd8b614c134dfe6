// Fields are in the order of the wire, after the message definitions in Kafka's client jar.

import { api, array, bool, bytes, int16, int32, int64, int8, list, nullableArray } from './types.ts';
import { nullableString, orNone, since, string, struct, tagged, uuid } from './types.ts';

/** Version 0 is the one that every broker answers. */
export const ApiVersions = api(
  ['ApiVersions', 18, 0, 0, Infinity],
  {},
  { error: int16, apis: list({ key: int16, oldest: int16, newest: int16 }) },
);

/** Before version 4, asking about a topic could create it. */
export const Metadata = api(
  ['Metadata', 3, 4, 12, 9],
  {
    topics: nullableArray(struct({ id: since(10, uuid), name: string })),
    createMissingTopics: bool,
    clusterOperations: since(8, bool, 10),
    topicOperations: since(8, bool),
  },
  {
    throttleMs: int32,
    brokers: list({ id: int32, host: string, port: int32, rack: nullableString }),
    clusterId: nullableString,
    controller: int32,
    topics: list({
      error: int16,
      name: string,
      id: since(10, uuid),
      internal: bool,
      partitions: list({
        error: int16,
        partition: int32,
        leader: int32,
        leaderEpoch: since(7, orNone(int32)),
        replicas: array(int32),
        inSync: array(int32),
        offline: since(5, array(int32)),
      }),
      operations: since(8, int32),
    }),
    operations: since(8, int32, 10),
  },
);

/** From version 13 a topic goes by its id. A session of 0 with an epoch of -1 takes no slot in the broker's cache. */
export const Fetch = api(
  ['Fetch', 1, 4, 13, 12],
  {
    replica: orNone(int32),
    maxWaitMs: int32,
    minBytes: int32,
    maxBytes: int32,
    committedOnly: bool,
    session: since(7, int32),
    sessionEpoch: since(7, orNone(int32)),
    topics: list({
      name: since(0, string, 12),
      id: since(13, uuid),
      partitions: list({
        partition: int32,
        leaderEpoch: since(9, orNone(int32)),
        offset: int64,
        lastFetchedEpoch: since(12, orNone(int32)),
        logStart: since(5, orNone(int64)),
        maxBytes: int32,
      }),
    }),
    forgotten: since(7, list({})),
    rack: since(11, string),
  },
  {
    throttleMs: int32,
    error: since(7, int16),
    session: since(7, int32),
    topics: list({
      name: since(0, string, 12),
      id: since(13, uuid),
      partitions: list({
        partition: int32,
        error: int16,
        highWatermark: int64,
        lastStable: int64,
        logStart: since(5, int64),
        aborted: list({ producerId: int64, firstOffset: int64 }),
        preferredReplica: since(11, int32),
        records: bytes,
        /** In place of records, when the log does not have `lastFetchedEpoch` all the way to the offset. */
        diverging: tagged(0, struct({ epoch: int32, end: int64 })),
      }),
    }),
  },
);

/** For a cluster that has given its topics no ids. */
export const FetchByName: typeof Fetch = { ...Fetch, versions: [4, 12] };

export const ListOffsets = api(
  ['ListOffsets', 2, 2, 8, 6],
  {
    replica: orNone(int32),
    committedOnly: bool,
    topics: list({
      name: string,
      partitions: list({ partition: int32, leaderEpoch: since(4, orNone(int32)), time: int64 }),
    }),
  },
  {
    throttleMs: int32,
    topics: list({
      name: string,
      partitions: list({
        partition: int32,
        error: int16,
        time: int64,
        offset: int64,
        leaderEpoch: since(4, orNone(int32)),
      }),
    }),
  },
);

export const Produce = api(
  ['Produce', 0, 3, 9, 9],
  {
    transactionalId: nullableString,
    acks: int16,
    timeoutMs: int32,
    topics: list({ name: string, partitions: list({ partition: int32, records: bytes }) }),
  },
  {
    topics: list({
      name: string,
      partitions: list({
        partition: int32,
        error: int16,
        baseOffset: int64,
        appendTime: int64,
        logStart: since(5, int64),
        recordErrors: since(8, list({ index: int32, message: nullableString })),
        message: since(8, nullableString),
      }),
    }),
    throttleMs: int32,
  },
);

export const FindCoordinator = api(
  ['FindCoordinator', 10, 1, 3, 3],
  { key: string, keyType: int8 },
  { throttleMs: int32, error: int16, message: nullableString, id: int32, host: string, port: int32 },
);
