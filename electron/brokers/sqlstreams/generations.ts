// The two layouts of tables that Weir knows. Every generation calls itself version 1, so only names tell them apart.

type SharedTable = 'streams' | 'groups' | 'workers' | 'instances' | 'migrations';
type StreamTable = 'log' | 'heads' | 'cursors' | 'leases' | 'failures' | 'attempts' | 'bindings' | 'idempotency';
export type TableName = SharedTable | StreamTable;
export type ColumnName = 'streamId' | 'key' | 'headId' | 'leaseEnd' | 'pattern' | 'migration';

export interface Generation {
  title: string;
  /** Each message has its own schema version and may go uncompacted. Before, a version was a stream of its own. */
  isReleased: boolean;
  shared: Record<SharedTable, string>;
  /** Each is followed by `_` and the stream's id. */
  perStream: Record<StreamTable, string>;
  columns: Record<ColumnName, string>;
}

export const RELEASED: Generation = {
  title: 'sqlstreams',
  isReleased: true,
  shared: {
    streams: 'stream_config',
    groups: 'consumer_group_config',
    workers: 'worker_config',
    instances: 'worker_instance',
    migrations: 'migration_log',
  },
  perStream: {
    log: 'message_log',
    heads: 'compaction_head',
    cursors: 'consumer_group_cursor',
    leases: 'claim_lease',
    failures: 'exception_queue',
    attempts: 'delivery_log',
    bindings: 'binding_config',
    idempotency: 'idempotency_key',
  },
  columns: {
    streamId: 'stream_id',
    key: 'message_key',
    headId: 'message_id',
    leaseEnd: 'expires_at',
    pattern: 'pattern',
    migration: 'version',
  },
};

export const VULKAN: Generation = {
  title: 'Vulkan',
  isReleased: false,
  shared: { ...RELEASED.shared, streams: 'topic', groups: 'consumer_group', workers: 'worker' },
  perStream: { ...RELEASED.perStream, cursors: 'cursor', leases: 'lease', failures: 'delivery', bindings: 'binding' },
  columns: {
    streamId: 'topic_id',
    key: 'compaction_key',
    headId: 'head_id',
    leaseEnd: 'until',
    pattern: 'display',
    migration: 'migration_version',
  },
};

/** The catalogue of the layout between the two, which Weir names and refuses. */
export const LATE_VULKAN_CATALOGUE = 'topic_config';

/** The columns that Weir uses in each table. */
export function columnsUsed({ isReleased, columns }: Generation): Record<TableName, string[]> {
  const { streamId, key, headId, leaseEnd, pattern, migration } = columns;
  const since = (...names: string[]): string[] => (isReleased ? names : []);
  const settings = ['partition_size', 'retention_ttl_ns', 'allow_drop_past_committed', 'delivery_log_mode'];
  const group = 'consumer_group_id';
  return {
    streams: ['id', 'name', ...settings, ...(isReleased ? [] : ['schema_version'])],
    groups: ['id', 'name', streamId],
    workers: ['id', 'name', group],
    instances: ['id', 'worker_id', 'expires_at'],
    migrations: ['id', 'status', group, streamId, migration],
    log: ['id', 'routing_key', key, 'compaction_rank', 'payload', 'options', 'created_at', ...since('schema_version')],
    heads: ['compaction_key', headId, 'compaction_rank', ...since('schema_version', 'updated_at')],
    cursors: [group, 'claimed', 'committed', 'settled_head'],
    leases: [group, 'low', 'high', leaseEnd],
    failures: [
      group,
      'message_id',
      'status',
      'attempts',
      'can_run_after',
      'last_error',
      'updated_at',
      ...since('delays'),
    ],
    attempts: [group, 'message_id', 'attempt', 'status', 'error', 'attempted_at'],
    bindings: [group, pattern],
    idempotency: ['idempotency_key'],
  };
}
