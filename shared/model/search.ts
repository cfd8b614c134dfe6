import { z } from 'zod';
import type { Coverage } from './coverage.ts';
import type { Failure } from './errors.ts';
import type { Cursor, MessageRow } from './message.ts';

/** `earliest`, `latest`, a time as `readTime` takes it, a position, or an id as the broker prints it. */
export const placeSchema = z.string().trim().min(1).max(4096);

/** What a message must satisfy. Every field that is given must hold. */
export const criteriaSchema = z.object({
  /** Occurs in the key, the value or a header. */
  contains: z.string().min(1, 'The text to look for is empty').max(4096).optional(),
  ignoreCase: z.boolean().optional(),
  /** The whole key, as stored or as shown. The empty string is the empty key. */
  key: z.string().max(65536).optional(),
  /** A filter in the broker's own syntax, such as `orders.*.paid`, which the server applies. */
  subject: z.string().min(1, 'The subject filter is empty').max(4096).optional(),
  /** A header with this name and, if given, this value. */
  header: z.object({ name: z.string().min(1).max(4096), value: z.string().max(65536).optional() }).optional(),
  /** A CEL expression. */
  where: z.string().trim().min(1, 'The filter is empty').max(16384).optional(),
});
export type Criteria = z.infer<typeof criteriaSchema>;

export const searchSchema = z.object({
  topics: z.array(z.string().min(1)).min(1).max(100),
  criteria: criteriaSchema.default({}),
  from: placeSchema.optional(),
  to: placeSchema.optional(),
  /** `live` searches what arrives from now on, until stopped. */
  order: z.enum(['newest', 'oldest', 'live']).default('newest'),
  /** CEL expressions, such as `value.status`, that fill each row's `cells`. */
  columns: z.array(z.string().min(1).max(1024)).max(20).default([]),
  /** Read an active part as fast as it goes, even if that load could make the broker split it. */
  fullSpeed: z.boolean().default(false),
  /** Also aborted, open and held messages. */
  uncommitted: z.boolean().optional(),
  /** Read whatever it takes to find every message of a range of time, where producers stamp them out of order. */
  exact: z.boolean().optional(),
});
export type Search = z.infer<typeof searchSchema>;

export interface SavedSearch {
  name: string;
  search: Search;
  /** The connection that it was saved on in the window. The command line's searches name none. */
  connection?: string | undefined;
}

export interface PartProgress {
  topic: string;
  part: string;
  scanned: number;
  /** An estimate from 0 to 1, or null before there is one. */
  fraction: number | null;
  done: boolean;
  /** The publish times of the oldest and newest message looked at. */
  coveredFrom: number | null;
  coveredTo: number | null;
}

export interface ScanProgress {
  scanned: number;
  matched: number;
  /** Scanned messages whose bytes showed that they cannot match. They were not decoded, so they add to no count below. */
  ruledOut: number;
  undecodable: number;
  filterErrors: number;
  messagesPerSecond: number;
  /** Estimates; null while unknown, and for a live scan. */
  fraction: number | null;
  secondsLeft: number | null;
  parts: PartProgress[];
  /** Why the scan is reading slower than it could. */
  throttled: string | null;
  /** The broker cannot be reached, and the scan is waiting for it. */
  stale: Failure | null;
  coverage: Coverage;
}

/** Matches per bucket of publish time. */
export interface Histogram {
  start: number;
  bucketMs: number;
  counts: number[];
}

export interface SearchStatus extends ScanProgress {
  /** `complete` is only the end of the run: `coverage` tells what it read. Running it again continues, or retries holes. */
  state: 'ready' | 'running' | 'stopped' | 'failed' | 'complete';
  failure: Failure | null;
  histogram: Histogram | null;
}

export interface TailUpdate {
  /** Oldest first. */
  rows: MessageRow[];
  /** See `MessagePage.instance`. */
  instance: string | null;
  /** How many messages arrived before these rows and are not shown, because they came too fast. */
  skipped: number;
  /** Where those end and these rows begin, to page to them from. Null if none was skipped. */
  afterSkipped: Cursor | null;
  /** Where the tail began, to page older from. */
  start: Cursor;
  /** Where it has got to, to resume from. */
  next: Cursor;
  stale: Failure | null;
  /** Since the tail began. */
  coverage: Coverage;
}

export interface FilterProblem {
  message: string;
  /** Character offsets in the expression. */
  from: number;
  to: number;
}

export interface SampledField {
  /** As a filter writes it, such as `value.customer.id` or `headers["content-type"]`. */
  path: string;
  /** The commonest, other than null. */
  type: string;
  /** Where the sample has more than one: all of them, the commonest first. */
  types?: string[];
}

export function describeTypes({ type, types = [type] }: SampledField): string {
  return types.join(' or ');
}

export interface ExportProgress {
  written: number;
  done: boolean;
  /** Once it is done: of the scan that it came from, and of reading that again. */
  coverage?: Coverage;
  /** Once it is done, if it wrote another number of messages than the search had found. */
  mismatch?: ExportMismatch;
}

export interface ExportMismatch {
  expected: number;
  /** Where the messages went: beside the chosen file if that existed, which is then kept. Null if there were none. */
  file: string | null;
  message: string;
}
