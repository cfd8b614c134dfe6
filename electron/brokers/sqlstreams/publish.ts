import { hash, randomUUID } from 'node:crypto';
import { hasCode, isTransient, messageOf, toFailure, WeirError } from '../../../shared/model/errors.ts';
import type { Failure } from '../../../shared/model/errors.ts';
import type { Cursor } from '../../../shared/model/message.ts';
import { formatPosition, START } from '../../../shared/model/offset.ts';
import { Backoff } from '../../async/backoff.ts';
import { strictUtf8 } from '../../codecs/decoding/text.ts';
import { refusedFence } from '../publish.ts';
import type { FenceOutcome, Outgoing, Publish, Publisher, PublisherOptions, SendOutcome } from '../publish.ts';
import type { SqlStream } from './catalog.ts';
import { timedOut } from './client/database.ts';
import type { Database } from './client/database.ts';
import { STATE } from './client/errors.ts';
import type { Privileges } from './client/errors.ts';
import { isStorable, sql } from './client/sql.ts';
import type { Sql } from './client/sql.ts';
import { PART } from './groups.ts';
import { checkWritable } from './standby.ts';

const NEVER = new AbortController().signal;
const MAX_VERSION = 2 ** 31 - 1;
const SEND_TIMEOUT_MS = 30_000;
const RECONNECTING = { initialMs: 25, maxMs: 500 };
/** The library's default. */
const IDEMPOTENCY_KEY_TTL_MS = 86_400_000;
const HELD_BACK: SendOutcome = {
  outcome: 'failed',
  error: { code: 'PARTLY_DONE', message: 'It is held back behind an earlier message with its key, which failed.' },
};

export function unsupportedWrite({ generation }: SqlStream, what: string): string {
  return `${generation.title} does not support ${what}: Weir edits the library's tables itself.`;
}

function jsonObjection(text: string): string | undefined {
  try {
    let storable = true;
    JSON.parse(text, (name, value: unknown) => {
      storable &&= isStorable(name) && (typeof value !== 'string' || isStorable(value));
    });
    return storable ? undefined : 'has \\u0000 or half of a surrogate pair, which jsonb cannot store.';
  } catch (error) {
    // The parser quotes the text, and an objection can end in the audit log.
    const place = / at position \d+/.exec(messageOf(error))?.[0];
    return `is not JSON${place ?? ''}, and a stream stores nothing else.`;
  }
}

function objection({ version }: SqlStream, message: Outgoing): string | undefined {
  const { key, value, headers, eventAt, orderingKey, subject, rank, schemaVersion, details } = message;
  if (value === null) return 'It has no value. A stream has no tombstones; the JSON null is the text null.';
  const text = strictUtf8(value);
  const fault = typeof text === 'string' ? jsonObjection(text) : 'is not text, and a stream stores only JSON.';
  if (fault) return `Its value ${fault}`;
  const optionsFault = details?.options === undefined ? undefined : jsonObjection(details.options);
  if (optionsFault) return `Its "options" ${optionsFault}`;
  if (headers.length > 0) return 'It has headers, which a stream cannot store.';
  if (eventAt !== null) return 'It has an event time, which a stream cannot store.';
  if (orderingKey) return 'It has an ordering key, which a stream cannot store.';
  if (key && !isStorable(strictUtf8(key) ?? '\0')) return 'Its key is not text that PostgreSQL can store.';
  if (!isStorable(subject ?? '')) return 'Its subject is not text that PostgreSQL can store.';
  if (rank !== undefined) {
    if (!/^-?\d{1,19}$/.test(rank) || BigInt.asIntN(64, BigInt(rank)) !== BigInt(rank))
      return `Its rank, ${rank}, is not a whole number of 64 bits.`;
    if (!key) return 'It has a rank and no key.';
  }
  if (schemaVersion === undefined) return undefined;
  if (version !== null && schemaVersion !== version)
    return `Its schema version is ${schemaVersion}, and this stream is that of version ${version}.`;
  const isVersion = /^[1-9]\d*$/.test(schemaVersion) && Number(schemaVersion) <= MAX_VERSION;
  return isVersion ? undefined : `Its schema version, ${schemaVersion}, is not a whole number from 1.`;
}

/**
 * One statement, as consumers need it: the idempotency key comes first, so that the transaction has an id before the
 * message has one, and the head moves with it, since a compacted message that is no head is never delivered.
 */
function insertion({ table, column, generation }: SqlStream, message: Outgoing, idempotencyKey: string): Sql {
  const { isReleased } = generation;
  const { key, value, subject, rank, schemaVersion = '1', details } = message;
  const since = (piece: Sql): Sql => (isReleased ? piece : sql``);
  const precedence = (row: Sql): Sql =>
    sql`(${since(sql`${row}.schema_version,`)} ${row}.compaction_rank, ${row}.${column.headId})`;
  return sql`
    WITH claim AS (
      INSERT INTO ${table.idempotency} (idempotency_key) VALUES (${idempotencyKey}) ON CONFLICT DO NOTHING RETURNING 1
    ), message AS (
      INSERT INTO ${table.log} (${since(sql`schema_version,`)} routing_key, ${column.key}, compaction_rank, payload, options)
      SELECT ${since(sql`${schemaVersion}::int,`)} ${subject ?? null}::text, ${key?.toString() ?? null}::text,
        ${rank ?? (isReleased ? null : '0')}::bigint, ${value!.toString()}::jsonb, ${details?.options ?? null}::jsonb
      FROM claim RETURNING id, ${since(sql`schema_version,`)} ${column.key} AS key, compaction_rank
    ), head AS (
      INSERT INTO ${table.heads} AS held (compaction_key, ${column.headId}, ${since(sql`schema_version,`)} compaction_rank)
      SELECT key, id, ${since(sql`schema_version,`)} compaction_rank FROM message
      WHERE key IS NOT NULL AND compaction_rank IS NOT NULL
      ON CONFLICT (compaction_key) DO UPDATE
      SET ${column.headId} = excluded.${column.headId}, compaction_rank = excluded.compaction_rank
        ${since(sql`, schema_version = excluded.schema_version, updated_at = now()`)}
      WHERE (${precedence(sql`held`)} > ${precedence(sql`excluded`)}) IS NOT TRUE
    )
    SELECT id FROM message`;
}

/** PostgreSQL takes any 32 hexadecimal digits for a UUID. */
function idempotencyKeyOf(sendId: string): string {
  return hash('sha256', sendId).slice(0, 32);
}

/** A message and its idempotency key are written by one transaction, which writes no other message. */
async function findSent(
  db: Database,
  { table }: SqlStream,
  sendIds: string[],
  since: Cursor,
  signal: AbortSignal,
): Promise<Map<string, string>> {
  const rows = await db.query<{ sendId: string; id: string }>(
    sql`SELECT asked.send_id AS "sendId", message.id
        FROM unnest(${sendIds}::text[], ${sendIds.map(idempotencyKeyOf)}::uuid[]) AS asked (send_id, key)
        JOIN ${table.idempotency} claim ON claim.idempotency_key = asked.key
        JOIN ${table.log} message ON message.xmin = claim.xmin AND message.id >= ${since[PART] ?? START}::bigint`,
    signal,
  );
  return new Map(rows.map(({ sendId, id }) => [sendId, formatPosition(PART, id)]));
}

function failureOf(stream: SqlStream, error: unknown): Failure {
  if (!(error instanceof WeirError) || error.brokerCode !== STATE.noPartition) return toFailure(error);
  return {
    code: 'BROKER_REFUSED',
    message: `The next partition of ${stream.summary.name} does not exist yet.`,
    hint: 'Weir leaves creating it to the library. Try again once a real producer has written.',
    brokerCode: STATE.noPartition,
  };
}

/** A session that the server ends, as it does when it shuts down, may have committed first. */
function mayHaveCommitted(error: unknown): boolean {
  return hasCode(error, 'CONNECTION_LOST') || (error instanceof WeirError && error.brokerCode === STATE.shutDown);
}

/** While the server is away it sends again under the same idempotency key, which stores nothing twice. */
async function store(
  db: Database,
  stream: SqlStream,
  message: Outgoing,
  { sendTimeoutMs = SEND_TIMEOUT_MS, signal }: PublisherOptions,
): Promise<SendOutcome> {
  const { sendId } = message;
  const statement = insertion(stream, message, sendId ? idempotencyKeyOf(sendId) : randomUUID());
  const { log, idempotency, heads } = stream.table;
  const privileges: Privileges = [
    [log, 'INSERT'],
    [idempotency, 'INSERT'],
    [heads, 'INSERT, UPDATE'],
  ];
  const deadline = Date.now() + sendTimeoutMs;
  let mayBeStored = false;
  for (const backoff = new Backoff(RECONNECTING); ; await backoff.wait()) {
    try {
      const [row] = await db.once<{ id: string }>(statement, NEVER, privileges);
      return row ? { outcome: 'sent', position: formatPosition(PART, row.id) } : { outcome: 'sent', isRepeat: true };
    } catch (error) {
      mayBeStored ||= mayHaveCommitted(error);
      // A repeat can time out behind the first attempt. Any other statement would only add to the queue for a lock.
      const canPass = isTransient(error) && (mayBeStored || !timedOut(error));
      if (!canPass || signal?.aborted || Date.now() > deadline)
        return { outcome: mayBeStored ? 'unknown' : 'failed', error: failureOf(stream, error) };
    }
  }
}

/** The library's janitor removes an idempotency key after the time that the stream's row gives. */
async function deduplication(db: Database, stream: SqlStream, signal: AbortSignal): Promise<FenceOutcome> {
  const { ms } = await db.row<{ ms: number | null }>(
    sql`SELECT (SELECT (to_jsonb(own) ->> 'idempotency_key_ttl_ns')::float8 / 1e6
                FROM ${stream.table.streams} own WHERE id = ${stream.id}::bigint) AS ms`,
    signal,
  );
  const windowMs = ms ?? IDEMPOTENCY_KEY_TTL_MS;
  const caveat =
    'A late send of the earlier run is dropped by its idempotency key, for as long as the stream keeps those.';
  return { outcome: 'deduplicated', windowMs, caveat };
}

/** Whether the server refused what this message holds: bad data, or a value or key over one of its limits. */
function isOwnFault({ brokerCode = '' }: Failure): boolean {
  return /^(22|54)/.test(brokerCode);
}

function openPublisher(db: Database, stream: SqlStream, options: PublisherOptions): Publisher {
  const token = randomUUID();
  let turn: Promise<unknown> = Promise.resolve();
  let stoppedBy: SendOutcome | undefined;
  const stoppedKeys = new Set<string | undefined>();
  async function sendNow(message: Outgoing): Promise<SendOutcome> {
    const refusal = objection(stream, message);
    if (refusal) return { outcome: 'failed', error: { code: 'INVALID_INPUT', message: refusal } };
    if (stoppedBy) return stoppedBy;
    const key = message.key?.toString();
    if (stoppedKeys.has(key)) return HELD_BACK;
    const sent = await store(db, stream, message, options);
    if (sent.outcome === 'sent') return sent;
    // Later ones would overtake it. After any other failure they would fail too, and each would use up an id.
    if (sent.outcome === 'unknown' || !isOwnFault(sent.error)) stoppedBy = { outcome: 'failed', error: sent.error };
    else if (key !== undefined) stoppedKeys.add(key);
    return sent;
  }
  return {
    token: () => Promise.resolve(token),
    send(message) {
      const sending = turn.then(() => sendNow(message));
      turn = sending;
      return sending;
    },
    async [Symbol.asyncDispose]() {
      await turn;
    },
  };
}

export function sqlPublish(writer: Database, stream: SqlStream): Publish {
  return {
    unsupported: unsupportedWrite(stream, 'producing from outside its Go API'),
    plainVersions: true,
    unmarked: true,
    deduplicates: 'invisibly',
    ownFields: stream.generation.isReleased ? ['subject', 'rank', 'schemaVersion'] : ['subject', 'rank'],
    caveats: [
      "jsonb keeps every digit, but not a value's spacing, the order of its fields or a field that is repeated.",
      stream.generation.isReleased
        ? 'A message moves the head of its key only if it has a rank. Without a schema version it gets 1, and groups of another version skip it.'
        : 'A message with a key is compacted. Without a rank it gets 0, and is never delivered if the head has a greater one.',
    ],
    objection: (message) => objection(stream, message),
    checkWritable: (signal) => checkWritable(writer, signal),
    findSent: (sendIds, since, signal) => findSent(writer, stream, sendIds, since, signal),
    open: (options = {}) => openPublisher(writer, stream, options),
    fence: (_token, signal) =>
      deduplication(writer, stream, signal).catch((error: unknown) => refusedFence(error, signal)),
  };
}
