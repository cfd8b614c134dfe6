import { api, array, bool, int16, int32, int64, int8, list, nullableString, orNone, since, string } from './types.ts';

const topicPartitions = list({ name: string, partitions: array(int32) });
const partitionErrors = list({ name: string, partitions: list({ partition: int32, error: int16 }) });
const producer = { producerId: int64, epoch: int16 };

export const InitProducerId = api(
  ['InitProducerId', 22, 0, 4, 2],
  {
    transactionalId: nullableString,
    timeoutMs: int32,
    producerId: since(3, orNone(int64)),
    epoch: since(3, orNone(int16)),
  },
  { throttleMs: int32, error: int16, ...producer },
);

/** Later versions are for brokers. */
export const AddPartitionsToTxn = api(
  ['AddPartitionsToTxn', 24, 0, 3, 3],
  { transactionalId: string, ...producer, topics: topicPartitions },
  { throttleMs: int32, topics: partitionErrors },
);

export const EndTxn = api(
  ['EndTxn', 26, 0, 3, 3],
  { transactionalId: string, ...producer, commit: bool },
  { throttleMs: int32, error: int16 },
);

export const WriteTxnMarkers = api(
  ['WriteTxnMarkers', 27, 0, 1, 1],
  { markers: list({ ...producer, commit: bool, topics: topicPartitions, coordinatorEpoch: int32 }) },
  { markers: list({ producerId: int64, topics: partitionErrors }) },
);

export const ListTransactions = api(
  ['ListTransactions', 66, 0, 0, 0],
  { states: array(string), producerIds: array(int64) },
  {
    throttleMs: int32,
    error: int16,
    unknownStates: array(string),
    transactions: list({ id: string, producerId: int64, state: string }),
  },
);

export const DescribeTransactions = api(
  ['DescribeTransactions', 65, 0, 0, 0],
  { ids: array(string) },
  {
    throttleMs: int32,
    transactions: list({
      error: int16,
      id: string,
      state: string,
      timeoutMs: int32,
      startedAt: int64,
      ...producer,
      topics: topicPartitions,
    }),
  },
);

export const DescribeProducers = api(
  ['DescribeProducers', 61, 0, 0, 0],
  { topics: topicPartitions },
  {
    throttleMs: int32,
    topics: list({
      name: string,
      partitions: list({
        partition: int32,
        error: int16,
        message: nullableString,
        producers: list({
          producerId: int64,
          epoch: int32,
          lastSequence: int32,
          lastTime: int64,
          coordinatorEpoch: int32,
          transactionStart: int64,
        }),
      }),
    }),
  },
);

export const DescribeAcls = api(
  ['DescribeAcls', 29, 1, 3, 2],
  {
    type: int8,
    name: nullableString,
    pattern: int8,
    principal: nullableString,
    host: nullableString,
    operation: int8,
    permission: int8,
  },
  {
    throttleMs: int32,
    error: int16,
    message: nullableString,
    resources: list({
      type: int8,
      name: string,
      pattern: int8,
      acls: list({ principal: string, host: string, operation: int8, permission: int8 }),
    }),
  },
);
