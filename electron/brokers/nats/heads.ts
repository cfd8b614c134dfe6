import { WeirError } from '../../../shared/model/errors.ts';
import { START } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import { mapLimited } from '../../async/flow.ts';
import { strictUtf8 } from '../../codecs/decoding/text.ts';
import type { PartLog, ReadAhead } from '../adapter.ts';
import type { Block } from '../block.ts';
import type { Heads } from '../positions.ts';
import type { Subjects } from '../subjects.ts';
import { BlockMaker } from './block-format.ts';
import { ALL } from './client/stream.ts';
import type { StreamConfig } from './client/stream.ts';
import { describeDuration } from './facts.ts';
import { StreamLog } from './stream-log.ts';
import type { LogSource } from './stream-log.ts';
import type { Stored } from './wire/stored.ts';
import { subjectObjection } from './wire/subjects.ts';

/** The server answers for at most 1,024 subjects at once. */
const SUBJECTS_PER_GET = 500;
const GETS_AT_ONCE = 32;
const BATCH_BYTES = 8 * 1024 * 1024;
/** Heads have to be put in order before any is passed on. Beyond this only their places are kept, to get them again. */
const HELD_BYTES = 32 * 1024 * 1024;
const OVERHEAD_BYTES = 600;

type Found = Stored | { sequence: number; subject: string };

/** The last message of each subject that matches, by the server's index. Followed, it has every new message. */
class HeadsLog extends StreamLog {
  readonly #source: LogSource;
  readonly #filter: string;
  #end: Offset | undefined;

  constructor(source: LogSource, filter: string) {
    super(source, filter);
    this.#source = source;
    this.#filter = filter;
  }

  override async end(signal: AbortSignal): Promise<Offset> {
    return (this.#end = await super.end(signal));
  }

  /** The index is asked about the whole past at once. */
  override before(offset: Offset): Promise<Offset | null> {
    return Promise.resolve(offset === START ? null : START);
  }

  override async *read(
    from: Offset,
    to: Offset | null,
    readAhead: () => ReadAhead,
    signal: AbortSignal,
  ): AsyncGenerator<Block> {
    if (to === null) return yield* super.read(from, to, readAhead, signal);
    const { stream, keyPrefix } = this.#source;
    const { config, state } = await stream.info(signal);
    const heads = (await this.#find(config, to, signal)).filter(({ sequence }) => sequence >= Number(from));
    const blocks = new BlockMaker(from, state.first_seq, keyPrefix);
    do {
      const fitting = (heads.length * readAhead().bytes) / Math.max(1, state.bytes);
      let count = Math.ceil(Math.min(SUBJECTS_PER_GET, Math.max(GETS_AT_ONCE, fitting)));
      // Those that were written during the read go with the last block.
      if ((heads[count]?.sequence ?? 0) >= Number(to)) count = heads.length;
      const messages = await mapLimited(heads.splice(0, count), GETS_AT_ONCE, async (head) =>
        'body' in head ? head : stream.next(head.sequence, head.subject, signal),
      );
      const kept = messages.filter((message) => message !== null);
      yield* blocks.upTo(heads[0]?.sequence ?? Number(to), kept);
    } while (heads.length > 0);
  }

  async #find(config: StreamConfig, to: Offset, signal: AbortSignal): Promise<Found[]> {
    const { stream } = this.#source;
    const listed = this.#filter === ALL ? await stream.subjects(ALL, signal) : [[this.#filter] as const];
    const subjects = [...new Set(listed.map(([subject]) => subject))];
    const found: Found[] = [];
    let heldBytes = 0;
    const keep = (head: Stored | null): void => {
      if (!head) return;
      heldBytes += OVERHEAD_BYTES + head.headers.length + head.body.length;
      found.push(heldBytes <= HELD_BYTES ? head : { sequence: head.sequence, subject: head.subject.toString() });
    };
    for (let at = 0; at < subjects.length; at += SUBJECTS_PER_GET) {
      const wanted = new Set(subjects.slice(at, at + SUBJECTS_PER_GET));
      const query = { multi_last: [...wanted], up_to_seq: Number(to) - 1, max_bytes: BATCH_BYTES };
      const batch = wanted.size > 1 && query.up_to_seq > 0 ? await stream.batch(config, query, signal) : null;
      for (const head of batch?.messages ?? []) if (wanted.delete(head.subject.toString())) keep(head);
      await mapLimited([...wanted], GETS_AT_ONCE, async (subject) => keep(await this.#headOf(subject, to, signal)));
    }
    return found.sort((one, other) => one.sequence - other.sequence);
  }

  /**
   * A write during the read may remove the version that was current when it began, as in a bucket without history.
   * So a read up to the present takes the newest, even from beyond its end, rather than lose the key.
   */
  async #headOf(subject: string, to: Offset, signal: AbortSignal): Promise<Stored | null> {
    const { stream } = this.#source;
    const last = await stream.last(subject, signal);
    if (!last || last.sequence < Number(to) || to === this.#end) return last;
    let head: Stored | null = null;
    for (let [low, high] = [1, Number(to)]; low < high;) {
      const middle = head ? Math.floor((low + high) / 2) : low;
      const next = await stream.next(middle, subject, signal);
      if (next && next.sequence < Number(to)) [head, low] = [next, next.sequence + 1];
      else high = middle;
    }
    return head;
  }
}

/** No stored subject has this form, so it stands for a key that cannot be one. */
const NO_SUBJECT = '$WEIR.NO.SUCH.SUBJECT';

function subjectOf({ keyPrefix }: LogSource, key: Buffer): string {
  const subject = keyPrefix + (strictUtf8(key) ?? '');
  return subjectObjection(subject) === undefined ? subject : NO_SUBJECT;
}

export function natsSubjects(source: LogSource): Subjects {
  const { keyPrefix } = source;
  return {
    areKeys: keyPrefix === '',
    matching(_, filter): PartLog {
      const whole = filter.startsWith(keyPrefix) ? filter : keyPrefix + filter;
      const objection = subjectObjection(whole, { wildcards: true });
      if (objection === undefined) return new StreamLog(source, whole);
      throw new WeirError('INVALID_INPUT', objection, {
        hint: 'Tokens are separated by dots. * stands for one token, and > for all that follow.',
      });
    },
    ofKey: (_, key) => new StreamLog(source, subjectOf(source, key)),
  };
}

export function natsHeads(source: LogSource): Heads {
  return {
    log: (_, key) => new HeadsLog(source, key ? subjectOf(source, key) : ALL),
    index: { knowsPast: true, history: (_, key) => new StreamLog(source, subjectOf(source, key)) },
    async caveats(_, signal) {
      const { config } = await source.stream.info(signal);
      return [
        config.retention !== 'limits' &&
          'Consuming removes messages from this stream, so these are the last that are left, not the last written.',
        config.max_age > 0 && `A key is gone once it has not been written for ${describeDuration(config.max_age)}.`,
        config.discard === 'old' &&
          (config.max_msgs > 0 || config.max_bytes > 0) &&
          'At its size limit the stream drops its oldest messages, and with them any key that was not written since.',
      ].filter((caveat) => caveat !== false);
    },
  };
}
