import { z } from 'zod';
import type { Coverage } from './coverage.ts';
import type { Failure } from './errors.ts';
import type { Message, MessageRow } from './message.ts';
import { fieldMapSchema, withGuess } from './queue-fields.ts';
import type { FieldMap, SourceGuess } from './queue-fields.ts';
import { criteriaSchema } from './search.ts';
import type { Histogram } from './search.ts';

/** Every replayed copy carries this one header, whose value is `topic#position` of its letter. */
export const REPLAY_HEADER = 'weir-replay-of';

/**
 * `replayed`: a copy arrived in its source. `rehearsed`: one arrived only elsewhere, so the letter is still outstanding.
 * `unconfirmed`: a replay stopped before the broker answered, and the next one will look for it in the target.
 * `unknown`: it looked, and the target could not tell. `came-back`: it was replayed, and its copy failed too.
 */
export const LETTER_STATUSES = [
  'waiting',
  'rehearsed',
  'replayed',
  'came-back',
  'failed',
  'unconfirmed',
  'unknown',
  'discarded',
] as const;
export type LetterStatus = (typeof LETTER_STATUSES)[number];

/** What a dead letter has beyond a message. Whatever was not recorded is null. */
export interface LetterFields {
  origin: { topic: string; part: string | null; position: string | null } | null;
  /** Set where the origin's topic is only a guess. */
  sourceGuess: SourceGuess | null;
  /** `unknown` where the letter does not name it, or its topic cannot be read. */
  original: 'found' | 'gone' | 'unknown';
  /** A pointer is shown with the key, value and headers of its original, while that exists. */
  body: 'copy' | 'pointer';
  consumer: string | null;
  reason: string | null;
  attempts: number | null;
  replayed: boolean;
  status: LetterStatus;
  /** The last thing that a replay did with it. */
  lastReplay: { at: string; target: string; position: string | null; error: Failure | null } | null;
  /** The topics other than its source that were sent a copy. */
  rehearsedIn: string[];
  /** The letter, as `topic#position`, whose replayed copy failed again and became this one. */
  returnOf: string | null;
  /** Its original is not at hand, so it was decoded with the source's newest schema. */
  schemaAssumed: boolean;
  /** When an edit was kept for it. Absent if it has none. */
  editedAt?: string;
}

/** A value that replays send in place of a letter's own, until the letter is settled or discarded. */
export interface KeptEdit {
  position: string;
  /** The value itself, or under a binary schema its decoded JSON. */
  text: string;
  at: string;
}

export const editTextSchema = z.string().max(32 << 20);

export type DeadLetter = Message & LetterFields;
export type LetterRow = MessageRow & LetterFields;

export interface QueueProtection {
  /** The queue's retention could not be read, so `risk` goes by its subscriptions alone. */
  isUnsure?: true;
  /** How the queue can lose letters, or null if something prevents that. */
  risk: string | null;
  subscriptions: string[];
  canProtect: boolean;
  canAcknowledge: boolean;
}

export interface QueueSummary {
  name: string;
  role: 'dead' | 'retry';
  recognisedBy: 'name' | 'settings' | 'messages' | 'operator';
  convention: string | null;
  /** The topic that most of its letters came from. */
  source: string | null;
  /** Set where that is only a guess, for some of those letters or for all. */
  sourceGuess: SourceGuess | null;
  otherSources: number;
  mark: QueueMark | null;
  /** The fields that its letters are read by, until a mark confirms or replaces them. */
  proposed: FieldMap | null;
  /** These are null when the queue could not be read. */
  count: number | null;
  notReplayed: number | null;
  oldestAt: string | null;
  newestAt: string | null;
  /** With a hole, the counts are of what was read. */
  coverage: Coverage | null;
  /** Null when the broker would not tell. */
  protection: QueueProtection | null;
  failure: Failure | null;
}

export function describeSource({
  source,
  sourceGuess,
  otherSources,
}: Pick<QueueSummary, 'source' | 'sourceGuess' | 'otherSources'>): string | null {
  const others = otherSources > 0 ? ` and ${otherSources.toLocaleString('en')} more` : '';
  return source === null ? null : withGuess(source + others, sourceGuess);
}

/** `uncaptured` says which failures leave no trace, until `queues.capture` makes a queue for them. */
export type InboxEvent = { queue: QueueSummary } | { incomplete: string } | { uncaptured: string };

/** An operator's word on a topic, which wins over its name and its messages. */
export const queueMarkSchema = z.object({
  isQueue: z.boolean(),
  /** Where the letters that name no origin came from. */
  source: z.string().min(1).max(4096).optional(),
  /** Even when empty, it takes the place of what Weir would propose. */
  fields: fieldMapSchema.optional(),
});
export type QueueMark = z.infer<typeof queueMarkSchema>;

export const BUILT_IN_GROUPINGS = ['cause', 'source', 'consumer', 'status'] as const;
/** One of BUILT_IN_GROUPINGS, or a field as a filter names it, such as `key` or `value.country`. */
export const groupingSchema = z.string().trim().min(1).max(1024);

/** Every field that is given must hold. */
export const letterChoiceSchema = z.object({
  where: criteriaSchema.shape.where,
  group: z.object({ by: groupingSchema, value: z.string().nullable() }).optional(),
  positions: z.array(z.string().max(4096)).max(100_000).optional(),
  /** Leaves out those that were replayed or discarded. */
  outstanding: z.boolean().optional(),
});
export type LetterChoice = z.infer<typeof letterChoiceSchema>;

export interface LetterGroup {
  /** Null for letters that have no such field. */
  value: string | null;
  /** In a grouping by source: set where it is only a guess, for some of the letters or for all. */
  sourceGuess?: SourceGuess | undefined;
  count: number;
  notReplayed: number;
  /** Null where none of its letters has a time. */
  firstAt: number | null;
  lastAt: number | null;
  /** Letters in each of a few equal steps of time, the same for every group. */
  timeline: number[];
}

export interface LetterOverview {
  count: number;
  notReplayed: number;
  byStatus: Partial<Record<LetterStatus, number>>;
  /** On how many letters the filter failed, as it does where a field is missing. */
  filterErrors: number;
  hasReasons: boolean;
  histogram: Histogram | null;
  /** The largest first. */
  groups: LetterGroup[];
  groupsLeftOut: number;
}

/** Something that is true of the letters much more often than of their source's other messages. */
export interface Distinction {
  /** A filter that picks the messages of which it is true. */
  where: string;
  shareOfLetters: number;
  shareOfOthers: number;
}

export interface Contrast {
  source: string | null;
  sourceGuess: SourceGuess | null;
  lettersSampled: number;
  othersSampled: number;
  distinctions: Distinction[];
  /** Of the source. Null without one. */
  coverage: Coverage | null;
}

const headerName = z
  .string()
  .min(1)
  .max(4096)
  .refine((name) => name !== REPLAY_HEADER, `cannot be ${REPLAY_HEADER}, the header by which Weir finds its copies`);

/** As in `value.items[0].price`. */
const fieldPath = z.string().trim().min(1).max(1024);
/** CEL, over the same variables as a filter. */
const expression = z.string().max(16384);

/** Each step sees what the steps before it did. */
export const replayStepSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('filter'), where: z.string().trim().min(1).max(16384) }),
  z.object({ kind: z.literal('setHeader'), name: headerName, value: z.string().max(65536) }),
  z.object({ kind: z.literal('removeHeader'), name: headerName }),
  z.object({ kind: z.literal('computeHeader'), name: headerName, expression }),
  /** `value` is JSON. */
  z.object({ kind: z.literal('setField'), path: fieldPath, value: z.string().max(1 << 20) }),
  z.object({ kind: z.literal('computeField'), path: fieldPath, expression }),
  z.object({ kind: z.literal('removeField'), path: fieldPath }),
  z.object({ kind: z.literal('renameField'), path: fieldPath, to: fieldPath }),
]);
export type ReplayStep = z.infer<typeof replayStepSchema>;

export const replayOptionsSchema = z.object({
  /** By default each letter goes to its source. */
  topic: z.string().min(1).max(4096).optional(),
  /** Where messages have subjects: the one for every copy. By default each keeps its own. */
  subject: z.string().min(1).max(4096).optional(),
  targetConnection: z.string().min(1).max(4096).optional(),
  steps: z.array(replayStepSchema).max(50).default([]),
  /** A new value for the one chosen letter: its text, or under a binary schema its decoded JSON. */
  edit: editTextSchema.optional(),
  /** Send letters as they are stored, even where an edit is kept. */
  ignoreEdits: z.boolean().optional(),
  /** The target is the letters' final home, so arrival there settles them as arrival in their source would. */
  final: z.boolean().default(false),
  /** Also send those that were sent before. */
  again: z.boolean().default(false),
  /** Also send those that were discarded. */
  discarded: z.boolean().default(false),
  /** Jobs that this replay goes on from, such as a trial. What they sent is left out, even with `again`. */
  after: z.array(z.string().min(1).max(256)).max(1000).default([]),
  /** One copy of each original, however many letters it became. */
  once: z.boolean().default(false),
  /** Letters whose key has had a newer message. `unchecked` spares reading the source for them. */
  superseded: z.enum(['send', 'skip', 'unchecked']).default('send'),
  /** Letters that may or may not have been sent. `ask` reports them, and holds back their keys. */
  unknown: z.enum(['ask', 'send', 'skip']).default('ask'),
  /** The source's schema version, for letters whose original is gone. */
  assumeSchema: z.string().min(1).max(256).optional(),
  /** Send only the first so many. */
  limit: z.number().int().min(1).optional(),
  /** Send only one: the first that can go, and if possible without overtaking one of its key. */
  tryOne: z.boolean().optional(),
  /** Letters a second. */
  rate: z.number().positive().max(1e7).optional(),
  /** A subscription of the queue, on which letters are acknowledged once their sends are confirmed. */
  acknowledge: z.string().min(1).max(4096).optional(),
});
export type ReplayOptions = z.infer<typeof replayOptionsSchema>;

export interface SupersededLetter {
  position: string;
  key: string;
  /** The key's newest message in the source. */
  newer: { topic: string; position: string; publishedAt: string | null };
}

/** A letter that would be sent ahead of an earlier one of its key. */
export interface OvertakingLetter {
  position: string;
  key: string;
  earlier: string;
}

export interface ReplayPreview {
  counts: Record<'chosen' | 'toSend' | 'superseded' | 'repeated' | 'unconfirmed' | 'unknown' | 'unsendable', number> & {
    /** Of those to send, how many wait for an earlier one of their key or for a choice of `unknown`. */
    heldBack: number;
    /** Of those to send, how many go to a target that does not settle them. */
    rehearsed: number;
    /** Those that the target has already, and that `final` settles without another copy. */
    madeFinal: number;
    /** The chosen letters that are left out as discarded. */
    discarded: number;
  };
  /** How many are left out, by reason. */
  skipped: [reason: string, count: number][];
  /** `guess` is set where some letters go there only by a guess. */
  targets: { connection: string; topic: string; count: number; guess: SourceGuess | null }[];
  headersRemoved: string[];
  headersAdded: string[];
  samples: { before: MessageRow; after: MessageRow }[];
  /** The first of them. */
  superseded: SupersededLetter[];
  overtaking: { count: number; first: OvertakingLetter[] };
  /** The positions of the letters that go with a hand edit. */
  edited: string[];
}

/** How many copies a plan expects to store. `toSend` also counts the letters that its job will report as not sent. */
export function copiesExpected({ toSend, unsendable, heldBack }: ReplayPreview['counts']): number {
  return toSend - unsendable - heldBack;
}

/** The usual name of the subscription that keeps a queue's letters. */
export const KEEPING_SUBSCRIPTION = 'weir-keep';
