import { api, array, bool, int16, int32, int64, int8, list, nullableArray, nullableString } from './types.ts';
import { since, string, uuid } from './types.ts';

const outcomes = list({ name: string, error: int16, message: nullableString });

/** From version 4, a count of -1 means the broker's default. */
export const CreateTopics = api(
  ['CreateTopics', 19, 4, 4, 5],
  {
    topics: list({
      name: string,
      partitions: int32,
      replicas: int16,
      assignments: list({}),
      configs: list({ name: string, value: nullableString }),
    }),
    timeoutMs: int32,
    validateOnly: bool,
  },
  { throttleMs: int32, topics: outcomes },
);

export const DeleteTopics = api(
  ['DeleteTopics', 20, 1, 6, 4],
  { topics: since(6, list({ name: nullableString, id: uuid })), names: since(0, array(string), 5), timeoutMs: int32 },
  {
    throttleMs: int32,
    topics: list({ name: nullableString, id: since(6, uuid), error: int16, message: since(5, nullableString) }),
  },
);

export const DescribeConfigs = api(
  ['DescribeConfigs', 32, 1, 4, 4],
  {
    resources: list({ type: int8, name: string, keys: nullableArray(string) }),
    synonyms: bool,
    documentation: since(3, bool),
  },
  {
    throttleMs: int32,
    results: list({
      error: int16,
      message: nullableString,
      type: int8,
      name: string,
      configs: list({
        name: string,
        value: nullableString,
        readOnly: bool,
        source: int8,
        sensitive: bool,
        synonyms: list({ name: string, value: nullableString, source: int8 }),
        type: since(3, int8),
        documentation: since(3, nullableString),
      }),
    }),
  },
);

export const DescribeLogDirs = api(
  ['DescribeLogDirs', 35, 1, 2, 2],
  { topics: list({ name: string, partitions: array(int32) }) },
  {
    throttleMs: int32,
    folders: list({
      error: int16,
      path: string,
      topics: list({ name: string, partitions: list({ partition: int32, size: int64, lag: int64, future: bool }) }),
    }),
  },
);
