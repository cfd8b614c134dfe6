import type { Batch } from '../brokers/block.ts';

/** Those that an unpacker may work out only when asked. */
const FIELDS = ['offset', 'key', 'value', 'headers', 'details', 'eventAt', 'transactionId', 'deletesKey'] as const;

/** Asks for all that a search or the inspector would. An unpacker reports damage in its records, and never throws. */
export function readEverything(batches: Iterable<Batch>): unknown[] {
  try {
    return Array.from(batches, (batch) => [
      batch.schemaVersion,
      batch.verbatim(),
      Array.from(batch.records(), (record) => FIELDS.map((field) => record[field])),
    ]);
  } catch (cause) {
    throw new Error(`an unpacker that threw ${String(cause)}`, { cause });
  }
}
