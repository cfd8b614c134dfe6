import { hasCode } from '../../../shared/model/errors.ts';
import { START } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import type { Part } from '../../../shared/model/topic.ts';
import { mapLimited } from '../../async/flow.ts';
import type { Extent, ReadAhead } from '../adapter.ts';
import type { Block, Omission } from '../block.ts';
import { BlockMaker } from './block-format.ts';
import { isReplicated, staleReplicas } from './client/cluster-info.ts';
import { ALL } from './client/stream.ts';
import type { StreamConfig, StreamInfo } from './client/stream.ts';
import { replicaDoubt, takeBaseline } from './removals.ts';
import { StreamLog } from './stream-log.ts';
import type { StreamSource } from './stream-log.ts';
import type { StoredRecord } from './wire/stored.ts';

/** The server answers for at most 1,024 subjects at once. */
const SUBJECTS_PER_GET = 500;
const GETS_AT_ONCE = 32;
const BATCH_BYTES = 8 * 1024 * 1024;
/** Heads have to be put in order before any is passed on. Beyond this only their places are kept, to get them again. */
const HELD_BYTES = 32 * 1024 * 1024;
const OVERHEAD_BYTES = 600;
const KEYS_NAMED = 3;

type FoundHeads = StoredRecord | { sequence: number; subject: string };

/** Whether anything but the limit for each subject removes messages without leaving a marker. */
function dropsByItself({ retention, max_age, max_msgs, max_bytes, discard, allow_msg_ttl }: StreamConfig): boolean {
  const isCapped = discard === 'old' && (max_msgs > 0 || max_bytes > 0);
  return retention !== 'limits' || max_age > 0 || isCapped || allow_msg_ttl === true;
}

/** The last message of each subject that matches, by the server's index. Followed, it has every new message. */
export class HeadsLog extends StreamLog {
  readonly #source: StreamSource;
  readonly #part: Part;
  readonly #filter: string;
  #end: Offset | undefined;
  #endsAtTime = false;

  constructor(source: StreamSource, part: Part, filter: string) {
    super(source, part, filter);
    this.#source = source;
    this.#part = part;
    this.#filter = filter;
  }

  /** It starts before every message, since a read has to tell of the heads that are no longer kept. */
  override async extent(signal: AbortSignal): Promise<Extent> {
    return { start: START, end: await this.end(signal) };
  }

  override async end(signal: AbortSignal): Promise<Offset> {
    return (this.#end = await super.end(signal));
  }

  /** The index is asked about the whole past at once. */
  override before(offset: Offset): Promise<Offset | null> {
    return Promise.resolve(offset === START ? null : START);
  }

  /** A removed message has no time, so the gap at the cut may have been written before it, and is put there. */
  override async offsetAt(time: number, signal: AbortSignal): Promise<Offset> {
    this.#endsAtTime = true;
    const cut = await new StreamLog(this.#source, this.#part, ALL).offsetAt(time, signal);
    return String((await this.#source.stream.next(Number(cut), ALL, signal))?.sequence ?? cut);
  }

  override async *read(
    from: Offset,
    to: Offset | null,
    readAhead: () => ReadAhead,
    signal: AbortSignal,
  ): AsyncGenerator<Block> {
    if (to === null) return yield* this.#follow(from, readAhead, signal);
    const { stream, keyPrefix } = this.#source;
    const { found, later } = await this.#find(await this.describe(signal), to, signal);
    const info = await this.describe(signal);
    let lacks = await this.#forgotten(later, Number(to), info, signal);
    let doubt = replicaDoubt(stream);
    const heads = found.filter(({ sequence }) => sequence >= Number(from));
    const blocks = new BlockMaker(from, info.state.first_seq, keyPrefix);
    do {
      const fitting = (heads.length * readAhead().bytes) / Math.max(1, info.state.bytes);
      let count = Math.ceil(Math.min(SUBJECTS_PER_GET, Math.max(GETS_AT_ONCE, fitting)));
      // Those that were written during the read go with the last block.
      if ((heads[count]?.sequence ?? 0) >= Number(to)) count = heads.length;
      const some = heads.splice(0, count);
      const messages = await mapLimited(some, GETS_AT_ONCE, async (head) =>
        'body' in head ? head : stream.next(head.sequence, head.subject, signal),
      );
      if (some.some((head) => !('body' in head))) await this.describe(signal);
      const kept = messages.filter((one) => one !== null).filter((one) => this.#isNow(to) || one.sequence < Number(to));
      if (kept.length < some.length) lacks ??= { reason: 'removed', cause: 'Some heads went while they were read.' };
      yield* blocks.upTo(heads[0]?.sequence ?? Number(to), kept, lacks ?? doubt);
      [lacks, doubt] = [undefined, undefined];
    } while (heads.length > 0);
  }

  /** A version that went before it was seen is no head, so nothing is missing for it. */
  async *#follow(from: Offset, readAhead: () => ReadAhead, signal: AbortSignal): AsyncGenerator<Block> {
    for await (const { omitted, lacks: _, ...block } of super.read(from, null, readAhead, signal)) {
      if (omitted) yield* new BlockMaker(block.from, 1, this.#source.keyPrefix).upTo(Number(block.to), []);
      else yield block;
    }
  }

  #isNow(to: Offset): boolean {
    return to === this.#end && !this.#endsAtTime;
  }

  /** `later` has the subjects whose messages all lie from `to` on. */
  async #find(info: StreamInfo, to: Offset, signal: AbortSignal): Promise<{ found: FoundHeads[]; later: string[] }> {
    const { stream } = this.#source;
    const listed = this.#filter === ALL ? await stream.subjects(ALL, signal) : [[this.#filter] as const];
    const subjects = [...new Set(listed.map(([subject]) => subject))];
    const found: FoundHeads[] = [];
    const later: string[] = [];
    let heldBytes = 0;
    const keep = (head: StoredRecord): void => {
      heldBytes += OVERHEAD_BYTES + head.headers.length + head.body.length;
      found.push(heldBytes <= HELD_BYTES ? head : { sequence: head.sequence, subject: head.subject.toString() });
    };
    for (let at = 0; at < subjects.length; at += SUBJECTS_PER_GET) {
      const wanted = new Set(subjects.slice(at, at + SUBJECTS_PER_GET));
      const batch = wanted.size > 1 && Number(to) > 1 ? await this.#inOneGet(info, wanted, Number(to) - 1, signal) : [];
      for (const head of batch) if (wanted.delete(head.subject.toString())) keep(head);
      await mapLimited([...wanted], GETS_AT_ONCE, async (subject) => {
        const last = await stream.last(subject, signal);
        if (!last) return;
        // A write during the read may remove the version that was current when it began, as in a bucket without
        // history. So a read up to the present takes the newest, even from beyond its end, rather than lose the key.
        const head = last.sequence < Number(to) || this.#isNow(to) ? last : await this.#lastBefore(subject, to, signal);
        if (head) keep(head);
        else later.push(subject);
      });
    }
    return { found: found.sort((one, other) => one.sequence - other.sequence), later };
  }

  /**
   * The heads up to a sequence, or some of them. A replica that is behind would give older versions, so it is also
   * asked for the leader's newest message up to there, and counts only if it has that.
   */
  async #inOneGet(info: StreamInfo, subjects: Set<string>, upTo: number, signal: AbortSignal): Promise<StoredRecord[]> {
    const { stream } = this.#source;
    const ask = async (wanted: Iterable<string>): Promise<StoredRecord[]> => {
      const query = { multi_last: [...new Set(wanted)], up_to_seq: upTo, max_bytes: BATCH_BYTES };
      return (await stream.batch(info.config, query, signal))?.messages ?? [];
    };
    if (!isReplicated(info.cluster)) return ask(subjects);
    if (!info.config.allow_direct || staleReplicas(info.cluster).length > 0) return [];
    const newest = await this.#newestUpTo(upTo, signal);
    if (!newest) return [];
    const heads = await ask([...subjects, newest.subject.toString()]);
    return heads.some(({ sequence }) => sequence === newest.sequence) ? heads : [];
  }

  async #newestUpTo(sequence: number, signal: AbortSignal): Promise<StoredRecord | null> {
    try {
      const next = await this.#source.stream.next(sequence, ALL, signal);
      return next?.sequence === sequence ? next : await this.#lastBefore(ALL, String(sequence + 1), signal);
    } catch (error) {
      // Such a user may still get each key by itself.
      if (hasCode(error, 'NOT_ALLOWED')) return null;
      throw error;
    }
  }

  async #lastBefore(subject: string, to: Offset, signal: AbortSignal): Promise<StoredRecord | null> {
    let head: StoredRecord | null = null;
    for (let [low, high] = [1, Number(to)]; low < high;) {
      const middle = head ? Math.floor((low + high) / 2) : low;
      const next = await this.#source.stream.next(middle, subject, signal);
      if (next && next.sequence < Number(to)) [head, low] = [next, next.sequence + 1];
      else high = middle;
    }
    return head;
  }

  /** Of the subjects that have only later messages, those that may have had one before `to`. */
  async #forgotten(later: string[], to: number, info: StreamInfo, signal: AbortSignal): Promise<Omission | undefined> {
    if (later.length === 0 || to <= 1) return undefined;
    const { stream, keyPrefix } = this.#source;
    const { state, gaps } = await takeBaseline(stream, info, ALL, signal);
    if (state.first_seq <= 1 && gaps?.every((gap) => gap >= to)) return undefined;
    const counts = new Map(await stream.subjects(this.#filter, signal));
    const mayHaveLost = await mapLimited(later, GETS_AT_ONCE, async (subject) => {
      if (dropsByItself(info.config) || (counts.get(subject) ?? 0) >= info.config.max_msgs_per_subject) return true;
      const oldest = await stream.next(1, subject, signal);
      return !oldest || /^(?:Nats-Rollup|Nats-Marker-Reason|KV-Operation):/m.test(oldest.headers.toString());
    });
    const keys = later
      .filter((_, index) => mayHaveLost[index])
      .map((one) => JSON.stringify(one.slice(keyPrefix.length)));
    if (keys.length === 0) return undefined;
    const more = keys.length > KEYS_NAMED ? ` and ${(keys.length - KEYS_NAMED).toLocaleString('en')} more` : '';
    const named = `${keys.sort().slice(0, KEYS_NAMED).join(', ')}${more}`;
    return {
      reason: 'removed',
      cause: `The stream keeps only later versions of ${named}, so Weir cannot know whether there was a value then, or which.`,
    };
  }
}
