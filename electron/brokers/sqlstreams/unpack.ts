import type { Attempt } from '../../../shared/model/message.ts';
import { tooLarge } from '../block.ts';
import type { Batch, Block, RawRecord } from '../block.ts';

export interface Death {
  runs: number;
  lastError: string | null;
  attempts: Attempt[];
}

/** A block is a JSON array of these. Whatever can pass 2^53 is text, and so is the payload. */
export interface Row {
  id: string;
  time: number;
  createdAt: string | null;
  key: string | null;
  /** Null when it is too large, or when a dead letter's message is gone. Only then is `size` null too. */
  payload: string | null;
  size: number | null;
  version: string | null;
  routingKey: string | null;
  rank: string | null;
  options: string | null;
  death: Death | null;
}

function toRecord({ id, time, createdAt, key, payload, size, routingKey, rank, options, death }: Row): RawRecord {
  const details = { createdAt, options, runs: death && String(death.runs), lastError: death?.lastError };
  return {
    offset: id,
    publishedAt: time,
    eventAt: null,
    key: key === null ? null : Buffer.from(key),
    value: payload === null ? null : Buffer.from(payload),
    headers: [],
    state: 'plain',
    orderingKey: undefined,
    producer: undefined,
    transactionId: undefined,
    subject: routingKey ?? undefined,
    rank: rank ?? undefined,
    attemptLog: death?.attempts,
    details: Object.fromEntries(
      Object.entries(details).filter((entry): entry is [string, string] => typeof entry[1] === 'string'),
    ),
    unreadable: payload !== null ? undefined : size === null ? 'Retention has removed its message.' : tooLarge(size),
    // There are no tombstones: a JSON null is a value like any other.
    deletesKey: false,
  };
}

export function* unpack({ bytes, omitted }: Block): Generator<Batch> {
  if (omitted) return;
  for (const row of JSON.parse(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString()) as Row[]) {
    const times = { earliestTime: row.time, latestTime: row.time };
    yield {
      count: 1,
      ...times,
      schemaVersion: row.version ?? undefined,
      verbatim: () => null,
      records: () => [toRecord(row)],
    };
  }
}
