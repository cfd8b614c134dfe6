// Tells the messages that went during a read from the gaps that the stream had before it.

import type { Omission } from '../block.ts';
import { ALL } from './client/stream.ts';
import type { JetStreamApi, StreamConfig, StreamInfo, StreamState } from './client/stream.ts';
import { originName, skipsSequences } from './origins.ts';
import type { StoredRecord } from './wire/stored.ts';

/** The server locks the stream while it lists gaps or subjects, so it is asked only for short lists. */
const MAX_LISTED = 10_000;

type SequenceRange = [from: number, to: number];
type CountAll = (range: SequenceRange) => Promise<number>;

/** What a stream held when a read was planned. */
export interface Baseline {
  state: StreamState;
  /** The sequences that were missing between its ends. Null where they are too many to list. */
  gaps: number[] | null;
  /** How many messages matched the filter. Null where that was not counted. */
  matching: number | null;
}

function gapCount({ first_seq: first, last_seq: last, messages }: StreamState): number {
  return messages === 0 ? 0 : last - first + 1 - messages;
}

export function firstOf(state: StreamState): number {
  return Math.max(1, state.first_seq);
}

export function baselineOf(state: StreamState): Baseline {
  return { state, gaps: gapCount(state) === 0 ? [] : (state.deleted ?? null), matching: null };
}

/** Whether the leader had removed a sequence by then. A replica that is behind can still have it. */
export function goneBy({ state, gaps }: Baseline): (sequence: number) => boolean {
  const known = new Set(gaps);
  return (sequence) => sequence < state.first_seq || known.has(sequence);
}

/** For a user whose gets any replica may answer. */
export function replicaDoubt(stream: JetStreamApi): Omission | undefined {
  if (!stream.readsFromReplicas) return undefined;
  const cause = `Any replica may have answered, and one can be a moment behind though the leader reports it as current. ${stream.leaderAdvice}`;
  return { reason: 'assumed', cause };
}

function countMatching({ subjects = {} }: StreamState): number {
  return Object.values(subjects).reduce((sum, count) => sum + count, 0);
}

export async function takeBaseline(
  stream: JetStreamApi,
  { state }: StreamInfo,
  filter: string,
  signal: AbortSignal,
): Promise<Baseline> {
  const listsGaps = gapCount(state) > 0 && gapCount(state) <= MAX_LISTED;
  const counts = filter !== ALL && (!/[*>]/.test(filter) || (state.num_subjects ?? 0) <= MAX_LISTED);
  if (!listsGaps && !counts) return baselineOf(state);
  const detailed = await stream.info(signal, {
    deleted_details: listsGaps,
    ...(counts && { subjects_filter: filter }),
  });
  return { ...baselineOf(detailed.state), matching: counts ? countMatching(detailed.state) : null };
}

function causesOf({ retention }: StreamConfig): string {
  return retention === 'limits' ? 'A limit, a purge or a delete' : 'A consumer, a limit or a purge';
}

function removesFromWithin(config: StreamConfig): boolean {
  return config.retention !== 'limits' || config.max_msgs_per_subject > 0 || config.allow_msg_ttl === true;
}

function removesByItself(config: StreamConfig): boolean {
  return removesFromWithin(config) || [config.max_age, config.max_msgs, config.max_bytes].some((limit) => limit > 0);
}

const SKIPPED =
  "From here on, new gaps are taken for messages that the mirror's filter left out. NATS does not tell them from removed ones.";
const REPLACED =
  'From here on, new gaps are taken for replaced versions of other subjects. A match that is purged as soon as it comes looks the same.';

/** Judges the sequences that one read did not get. */
export class Removals {
  baseline: Baseline;
  readonly #stream: JetStreamApi;
  readonly #filter: string;
  readonly #assumed = new Set<string>();
  #hasFound = false;

  constructor(stream: JetStreamApi, filter: string, baseline: Baseline) {
    this.#stream = stream;
    this.#filter = filter;
    this.baseline = baseline;
  }

  /** For `[from, to)`, which lies before the stream's first message by now. Undefined if it was an old gap. */
  atStart(from: number, to: number, { config }: StreamInfo): Omission | undefined {
    const count = to - from - this.#oldGaps(from, to);
    if (count <= 0) return undefined;
    const skips = skipsSequences(config);
    const { state } = this.baseline;
    // The start of an empty mirror moves with each sequence that it skips.
    if (skips && !this.#hasFound && state.messages === 0 && from > state.last_seq)
      return removesByItself(config) ? this.#assume(SKIPPED) : undefined;
    const cause = `${causesOf(config)} has moved the start of the stream.`;
    if (this.#filter !== ALL) return { reason: 'removed', cause: `${cause} Some of what went may have matched.` };
    // What went before the baseline may have had gaps of its own.
    const isExact = !skips && (from > state.last_seq || (this.baseline.gaps && from >= firstOf(state)));
    return { reason: 'removed', cause, amount: { count, unit: isExact ? 'messages' : 'offsets' } };
  }

  /** For `[from, to)`, of which `found` is what was there. `countAll` counts that range without the filter. */
  async within(
    [from, to]: SequenceRange,
    found: StoredRecord[],
    now: StreamInfo,
    countAll: CountAll,
    signal: AbortSignal,
  ): Promise<Omission | undefined> {
    this.#hasFound ||= found.length > 0;
    const doubt = (): Omission | undefined => {
      const { cause } = replicaDoubt(this.#stream) ?? {};
      return cause === undefined ? undefined : this.#assume(cause);
    };
    if (!skipsSequences(now.config)) return (await this.#lost([from, to], found, now, countAll, signal)) ?? doubt();
    // Only of the sequences that the baseline covers is it known which the mirror took.
    const known = Math.max(from, Math.min(to, this.baseline.state.last_seq + 1));
    const old = found.filter(({ sequence }) => sequence < known);
    const lost = await this.#lost([from, known], old, now, countAll, signal);
    const hasNewGaps = found.length - old.length < to - known;
    return lost ?? (hasNewGaps && removesFromWithin(now.config) ? this.#assume(SKIPPED) : undefined) ?? doubt();
  }

  /** Once for a read, since a tail would otherwise say it with every poll. */
  #assume(cause: string): Omission | undefined {
    if (this.#assumed.has(cause)) return undefined;
    this.#assumed.add(cause);
    return { reason: 'assumed', cause };
  }

  async #lost(
    [from, to]: SequenceRange,
    found: StoredRecord[],
    now: StreamInfo,
    countAll: CountAll,
    signal: AbortSignal,
  ): Promise<Omission | undefined> {
    const { state, gaps } = this.baseline;
    const isCountable = gaps !== null || from > state.last_seq;
    const lacking = (present: number): number => to - from - present - this.#oldGaps(from, to);
    const { mirror } = now.config;
    const orBefore = mirror ? `, or from ${originName(mirror)} before they were copied` : '';
    const removed = `${causesOf(now.config)} removed messages from within the stream meanwhile${orBefore}.`;
    if (lacking(found.length) <= 0) return undefined;
    if (this.#filter === ALL && isCountable) {
      return { reason: 'removed', cause: removed, amount: { count: lacking(found.length), unit: 'messages' } };
    }
    if (!this.#mayHaveLost(from, now.state)) return undefined;
    // Among sequences that are newer than the baseline, a match may have come and gone without changing any count.
    const isNew = to > state.last_seq + 1;
    if (!isNew && (await this.#matchesAreIntact(signal))) return undefined;
    if (isCountable && to - from <= MAX_LISTED && lacking(await countAll([from, to])) <= 0) return undefined;
    // In a bucket such gaps are routine, and the limit that makes them never takes a subject's last message.
    const replaces = now.config.retention === 'limits' && now.config.max_msgs_per_subject > 0;
    if (isNew && replaces && (await this.#matchesAreIntact(signal))) return this.#assume(REPLACED);
    return { reason: 'removed', cause: `${removed} NATS does not tell which, so some may be missing here.` };
  }

  #oldGaps(from: number, to: number): number {
    return this.baseline.gaps?.filter((gap) => gap >= from && gap < to).length ?? 0;
  }

  /** False when the move of the stream's start, short of `from`, accounts for all that has gone. */
  #mayHaveLost(from: number, now: StreamState): boolean {
    const { state, gaps } = this.baseline;
    const gone = now.last_seq - now.messages - (state.last_seq - state.messages);
    const [was, is] = [firstOf(state), firstOf(now)];
    const passedGaps = gaps ? this.#oldGaps(was, is) : gapCount(state);
    return is > from || gone > Math.max(is > was ? 1 : 0, is - was - passedGaps);
  }

  /** As many match as before, and none of them is new. */
  async #matchesAreIntact(signal: AbortSignal): Promise<boolean> {
    const { state, matching } = this.baseline;
    if (matching === null) return false;
    const now = await this.#stream.info(signal, { subjects_filter: this.#filter });
    if (countMatching(now.state) !== matching) return false;
    return ((await this.#stream.last(this.#filter, signal))?.sequence ?? 0) <= state.last_seq;
  }
}
