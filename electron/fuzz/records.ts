import type { Batch } from '../brokers/block.ts';
import { looksBinary } from '../codecs/binary.ts';

/** Those that an unpacker may work out only when asked. */
const FIELDS = ['offset', 'key', 'value', 'headers', 'details', 'eventAt', 'transactionId', 'deletesKey'] as const;

/** A search rules out a batch by its text only if the batch denies having a binary value. */
function verbatimOf(batch: Batch): Buffer[] | null {
  const buffers = batch.verbatim();
  const hidesNothing = buffers && batch.holdsBinary?.() === false;
  if (hidesNothing && Array.from(batch.records()).some(({ value }) => value && looksBinary(value))) {
    throw new Error('nothing, but denied having a binary value');
  }
  return buffers;
}

/** Asks for all that a search or the inspector would. An unpacker reports damage in its records, and never throws. */
export function readEverything(batches: Iterable<Batch>): unknown[] {
  try {
    return Array.from(batches, (batch) => [
      batch.schemaVersion,
      verbatimOf(batch),
      Array.from(batch.records(), (record) => FIELDS.map((field) => record[field])),
    ]);
  } catch (cause) {
    throw new Error(`an unpacker that threw ${String(cause)}`, { cause });
  }
}
