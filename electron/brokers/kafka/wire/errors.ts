import { WeirError } from '../../../../shared/model/errors.ts';
import type { ErrorCode } from '../../../../shared/model/errors.ts';
import { missingAcl } from './acls.ts';

const AWAY = 'BROKER_UNAVAILABLE';
const REFUSED = 'BROKER_REFUSED';

/** The errors that Weir's requests can meet. Those that are `AWAY` pass, or are mended by fresh metadata. */
const ERRORS = {
  UNKNOWN_SERVER_ERROR: [-1, REFUSED, 'the broker met an error of its own'],
  OFFSET_OUT_OF_RANGE: [1, REFUSED, 'the offset is outside the log'],
  CORRUPT_MESSAGE: [2, 'CORRUPT_DATA', 'a record is damaged'],
  UNKNOWN_TOPIC_OR_PARTITION: [3, AWAY, 'the broker does not have it'],
  LEADER_NOT_AVAILABLE: [5, AWAY, 'it has no leader'],
  NOT_LEADER_OR_FOLLOWER: [6, AWAY, 'its leader has changed'],
  REQUEST_TIMED_OUT: [7, 'TIMEOUT', 'the broker ran out of time'],
  BROKER_NOT_AVAILABLE: [8, AWAY, 'a broker is away'],
  REPLICA_NOT_AVAILABLE: [9, AWAY, 'the replica is away'],
  MESSAGE_TOO_LARGE: [10, 'LIMIT_EXCEEDED', "it is larger than the topic's max.message.bytes"],
  NETWORK_EXCEPTION: [13, AWAY, 'the broker lost a connection'],
  COORDINATOR_LOAD_IN_PROGRESS: [14, AWAY, 'the coordinator is loading'],
  COORDINATOR_NOT_AVAILABLE: [15, AWAY, 'there is no coordinator'],
  NOT_COORDINATOR: [16, AWAY, 'the coordinator has moved'],
  INVALID_TOPIC_EXCEPTION: [17, 'INVALID_INPUT', 'the topic is not valid for this'],
  RECORD_LIST_TOO_LARGE: [18, 'LIMIT_EXCEEDED', 'it is larger than a log segment'],
  NOT_ENOUGH_REPLICAS: [19, AWAY, 'too few replicas are in sync'],
  NOT_ENOUGH_REPLICAS_AFTER_APPEND: [20, 'TIMEOUT', 'too few replicas stored it'],
  UNKNOWN_MEMBER_ID: [25, REFUSED, 'the group has members'],
  REBALANCE_IN_PROGRESS: [27, REFUSED, 'the group has members'],
  TOPIC_AUTHORIZATION_FAILED: [29, 'NOT_ALLOWED', 'no ACL allows this on the topic'],
  GROUP_AUTHORIZATION_FAILED: [30, 'NOT_ALLOWED', 'no ACL allows this on the group'],
  CLUSTER_AUTHORIZATION_FAILED: [31, 'NOT_ALLOWED', 'no ACL allows this on the cluster'],
  INVALID_TIMESTAMP: [32, 'INVALID_INPUT', 'the topic does not accept that timestamp'],
  UNSUPPORTED_SASL_MECHANISM: [33, 'AUTHENTICATION_FAILED', 'the listener does not offer that mechanism'],
  ILLEGAL_SASL_STATE: [34, 'AUTHENTICATION_FAILED', 'the listener does not use SASL'],
  UNSUPPORTED_VERSION: [35, 'UNSUPPORTED', 'the broker does not offer this'],
  TOPIC_ALREADY_EXISTS: [36, 'ALREADY_EXISTS', 'it exists already'],
  INVALID_PARTITIONS: [37, 'INVALID_INPUT', 'the number of partitions is not valid'],
  INVALID_REPLICATION_FACTOR: [38, 'INVALID_INPUT', 'the number of replicas is not valid'],
  INVALID_CONFIG: [40, 'INVALID_INPUT', 'a setting is not valid'],
  NOT_CONTROLLER: [41, AWAY, 'the controller has moved'],
  INVALID_REQUEST: [42, REFUSED, 'the request is not valid'],
  POLICY_VIOLATION: [44, REFUSED, "the cluster's policy forbids it"],
  OUT_OF_ORDER_SEQUENCE_NUMBER: [45, REFUSED, 'an earlier batch is missing'],
  DUPLICATE_SEQUENCE_NUMBER: [46, REFUSED, 'it was stored already'],
  INVALID_PRODUCER_EPOCH: [47, REFUSED, 'the producer has been fenced'],
  INVALID_TXN_STATE: [48, REFUSED, 'the transaction is no longer open'],
  INVALID_TRANSACTION_TIMEOUT: [50, 'INVALID_INPUT', "the timeout is over the broker's transaction.max.timeout.ms"],
  CONCURRENT_TRANSACTIONS: [51, AWAY, 'the last transaction is still ending'],
  TRANSACTIONAL_ID_AUTHORIZATION_FAILED: [53, 'NOT_ALLOWED', 'no ACL allows this on the transactional id'],
  SECURITY_DISABLED: [54, 'UNSUPPORTED', 'the cluster has no authorizer'],
  KAFKA_STORAGE_ERROR: [56, AWAY, "the broker's disk failed"],
  SASL_AUTHENTICATION_FAILED: [58, 'AUTHENTICATION_FAILED', 'the credentials were refused'],
  NON_EMPTY_GROUP: [68, REFUSED, 'the group has members'],
  GROUP_ID_NOT_FOUND: [69, 'NOT_FOUND', 'there is no such group'],
  TOPIC_DELETION_DISABLED: [73, REFUSED, 'the cluster does not allow topics to be deleted'],
  FENCED_LEADER_EPOCH: [74, AWAY, 'its leader has changed'],
  UNKNOWN_LEADER_EPOCH: [75, AWAY, 'its leader is changing'],
  OFFSET_NOT_AVAILABLE: [78, AWAY, 'its new leader is catching up'],
  GROUP_SUBSCRIBED_TO_TOPIC: [86, REFUSED, 'the group has members'],
  INVALID_RECORD: [87, 'INVALID_INPUT', 'the broker refused a record'],
  THROTTLING_QUOTA_EXCEEDED: [89, AWAY, 'a quota is used up'],
  PRODUCER_FENCED: [90, REFUSED, 'the producer has been fenced'],
  UNKNOWN_TOPIC_ID: [100, AWAY, 'the broker does not have it'],
  INCONSISTENT_TOPIC_ID: [103, AWAY, 'the broker has another topic of that name'],
  TRANSACTIONAL_ID_NOT_FOUND: [105, 'NOT_FOUND', 'there is no such transactional id'],
} as const satisfies Record<string, readonly [number, ErrorCode, string]>;

export type ErrorName = keyof typeof ERRORS;

export function isError(number: number, ...names: ErrorName[]): boolean {
  return names.some((name) => ERRORS[name][0] === number);
}

/** Throws unless the broker's answer is a success. `action` completes "Cannot ...". */
export function check({ error, message }: { error: number; message?: string | null }, action: string): void {
  if (error === 0) return;
  const known = Object.entries(ERRORS).find(([, [number]]) => number === error);
  const [name, [, code, cause]] = known ?? [`error ${error}`, [error, REFUSED, 'the broker refused'] as const];
  const acl = missingAcl(name, action);
  const reason = acl?.reason ?? (message?.replace(/\.$/, '') || cause);
  // The log keeps `serverError` and not the text.
  throw Object.assign(new WeirError(code, `Cannot ${action}: ${reason} (${name}).`, { hint: acl?.hint }), {
    serverError: known?.[0] ?? `error-${error}`,
  });
}
