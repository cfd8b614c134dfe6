// The tables of both layouts, written out apart from the adapter's own names so that each checks the other.

export type Layout = 'released' | 'vulkan';

export const NAMES = {
  released: {
    streams: 'stream_config',
    groups: 'consumer_group_config',
    workers: 'worker_config',
    owner: 'stream_id',
    migration: 'version',
    key: 'message_key',
    headId: 'message_id',
    cursors: 'consumer_group_cursor',
    leases: 'claim_lease',
    leaseEnd: 'expires_at',
    failures: 'exception_queue',
    bindings: 'binding_config',
    pattern: 'pattern',
    regex: 'pattern_regex',
  },
  vulkan: {
    streams: 'topic',
    groups: 'consumer_group',
    workers: 'worker',
    owner: 'topic_id',
    migration: 'migration_version',
    key: 'compaction_key',
    headId: 'head_id',
    cursors: 'cursor',
    leases: 'lease',
    leaseEnd: 'until',
    failures: 'delivery',
    bindings: 'binding',
    pattern: 'display',
    regex: 'pattern',
  },
} as const;

const NOW = 'timestamptz NOT NULL DEFAULT now()';
const COUNTER = 'bigint NOT NULL DEFAULT 0';

/** `schema` is quoted. */
export function sharedTables(layout: Layout, schema: string): string {
  const { streams, groups, workers, owner, migration } = NAMES[layout];
  return `
    CREATE SCHEMA IF NOT EXISTS ${schema};
    CREATE TABLE ${schema}.${streams} (id bigserial PRIMARY KEY, name text NOT NULL,
      ${layout === 'vulkan' ? 'schema_version bigint NOT NULL DEFAULT 1,' : ''} partition_size bigint NOT NULL,
      retention_ttl_ns ${COUNTER}, allow_drop_past_committed boolean NOT NULL DEFAULT false,
      delivery_log_mode text NOT NULL DEFAULT 'failures');
    CREATE TABLE ${schema}.${groups} (id bigserial PRIMARY KEY, ${owner} bigint NOT NULL, name text NOT NULL);
    CREATE TABLE ${schema}.${workers} (id bigserial PRIMARY KEY, consumer_group_id bigint, name text NOT NULL);
    CREATE TABLE ${schema}.worker_instance (id bigserial PRIMARY KEY, worker_id bigint NOT NULL, expires_at ${NOW});
    CREATE TABLE ${schema}.migration_log (id bigserial PRIMARY KEY, ${owner} bigint, consumer_group_id bigint,
      ${migration} int NOT NULL, status text NOT NULL);
    INSERT INTO ${schema}.migration_log (${migration}, status) VALUES (1, 'success');`;
}

export function streamTables(layout: Layout, schema: string, id: string): string {
  const names = NAMES[layout];
  const by = (released: string, vulkan = ''): string => (layout === 'released' ? released : vulkan);
  const group = 'consumer_group_id bigint NOT NULL';
  return `
    CREATE TABLE ${schema}.message_log_${id} (id bigserial PRIMARY KEY, ${by('schema_version int NOT NULL,')}
      routing_key text, ${names.key} text, compaction_rank ${by('bigint', COUNTER)}, payload jsonb NOT NULL,
      options jsonb, created_at ${NOW}) PARTITION BY RANGE (id);
    CREATE INDEX ON ${schema}.message_log_${id} (${names.key}, id) WHERE ${names.key} IS NOT NULL;
    CREATE TABLE ${schema}.compaction_head_${id} (compaction_key text PRIMARY KEY, ${names.headId} bigint ${by('', 'NOT NULL')},
      compaction_rank bigint ${by(`, schema_version int, updated_at ${NOW}`)});
    CREATE TABLE ${schema}.${names.cursors}_${id} (${group} UNIQUE, claimed ${COUNTER}, committed ${COUNTER}, settled_head ${COUNTER});
    CREATE TABLE ${schema}.${names.leases}_${id} (${group}, low bigint NOT NULL, high bigint NOT NULL, ${names.leaseEnd} ${NOW});
    CREATE TABLE ${schema}.${names.failures}_${id} (${group}, message_id bigint NOT NULL, status text NOT NULL,
      attempts int NOT NULL DEFAULT 0, ${by('delays int NOT NULL DEFAULT 0,')} can_run_after ${NOW}, last_error text,
      updated_at ${NOW}, PRIMARY KEY (consumer_group_id, message_id));
    CREATE TABLE ${schema}.delivery_log_${id} (${group}, message_id bigint NOT NULL, attempt int NOT NULL,
      status text NOT NULL DEFAULT 'failure', error text NOT NULL, attempted_at ${NOW},
      ${by('id bigserial PRIMARY KEY', 'PRIMARY KEY (consumer_group_id, message_id, attempt)')});
    CREATE TABLE ${schema}.${names.bindings}_${id} (${group}, ${names.pattern} text, ${names.regex} text NOT NULL);
    CREATE TABLE ${schema}.idempotency_key_${id} (idempotency_key uuid PRIMARY KEY, created_at ${NOW});`;
}
