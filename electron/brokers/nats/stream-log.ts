import { WeirError } from '../../../shared/model/errors.ts';
import { START } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import { scope, sleep } from '../../async/flow.ts';
import type { PartLog, ReadAhead } from '../adapter.ts';
import type { Block } from '../block.ts';
import { BlockMaker } from './block-format.ts';
import type { Stream } from './client/stream.ts';
import { Fetcher } from './fetcher.ts';
import type { Fetched } from './fetcher.ts';

/** Being told of new messages would take a consumer or a subscription, and both change what others see. */
const POLL_MS = { least: 25, most: 250 };
const POLLS_BETWEEN_CHECKS = 20;
const LONG_READ_MESSAGES = 1000;

export interface LogSource {
  stream: Stream;
  /** What precedes the key in a subject: `$KV.NAME.` in a bucket, and nothing in any other stream. */
  keyPrefix: string;
}

/** The messages of a stream whose subjects match a filter. An offset is a sequence. */
export class StreamLog implements PartLog {
  readonly #source: LogSource;
  readonly #filter: string;

  constructor(source: LogSource, filter: string) {
    this.#source = source;
    this.#filter = filter;
  }

  async end(signal: AbortSignal): Promise<Offset> {
    const { state } = await this.#source.stream.info(signal);
    return state.last_seq === 0 ? START : String(state.last_seq + 1);
  }

  async *read(from: Offset, to: Offset | null, readAhead: () => ReadAhead, signal: AbortSignal): AsyncGenerator<Block> {
    const { stream, keyPrefix } = this.#source;
    const info = await stream.info(signal);
    if (to === null && Number(from) > info.state.last_seq + 1) throw this.#madeAgain();
    const limit = to === null ? Infinity : Number(to);
    const blocks = new BlockMaker(from, info.state.first_seq, keyPrefix);
    const fetcher = new Fetcher(stream, this.#filter, info);
    using reading = scope(signal);
    let ahead: Promise<Fetched> | undefined;
    for (let idlePolls = 0; blocks.from < limit;) {
      const start = Math.max(1, blocks.from, info.state.first_seq);
      if (start >= limit || (to !== null && start > info.state.last_seq)) return yield* blocks.upTo(limit, []);
      const { messages, to: reached, exhausted } = await (ahead ?? fetcher.fetch(start, limit, readAhead(), signal));
      // The server works on the next batch while this one is packed and handed on.
      const goesOn = messages.length >= LONG_READ_MESSAGES && !exhausted && reached < limit;
      ahead = goesOn ? fetcher.fetch(reached, limit, readAhead(), reading.signal) : undefined;
      ahead?.catch(() => undefined);
      if (exhausted && to !== null) return yield* blocks.upTo(limit, messages);
      if (messages.length > 0 || reached > start) yield* blocks.upTo(reached, messages);
      if (messages.length > 0) idlePolls = 0;
      if (!exhausted) continue;
      await sleep(Math.min(POLL_MS.most, POLL_MS.least * ++idlePolls), signal);
      if (idlePolls % POLLS_BETWEEN_CHECKS > 0) continue;
      if ((await stream.info(signal)).state.last_seq + 1 < blocks.from) throw this.#madeAgain();
    }
  }

  /** Gaps and other subjects can fill any span, so it looks ever further back until the span has a message. */
  async before(offset: Offset, count: number, signal: AbortSignal): Promise<Offset | null> {
    const { stream } = this.#source;
    const cut = Number(offset);
    const first = await stream.next(1, this.#filter, signal);
    if (!first || first.sequence >= cut) return null;
    for (let span = Math.max(1, Math.ceil(count)); cut - span > first.sequence; span *= 4) {
      const found = await stream.next(cut - span, this.#filter, signal);
      if (found && found.sequence < cut) return String(cut - span);
    }
    return String(first.sequence);
  }

  async offsetAt(time: number, signal: AbortSignal): Promise<Offset> {
    const { stream } = this.#source;
    const { state } = await stream.info(signal);
    let [low, high] = [Math.max(1, state.first_seq), state.last_seq + 1];
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      const found = await stream.next(middle, this.#filter, signal);
      if (found && found.time < time) low = found.sequence + 1;
      else high = middle;
    }
    return String(low);
  }

  async measure(from: Offset, to: Offset, signal: AbortSignal): Promise<number> {
    const { state } = await this.#source.stream.info(signal);
    return Math.max(0, Number(to) - Math.max(1, Number(from), state.first_seq));
  }

  #madeAgain(): WeirError {
    const { name } = this.#source.stream;
    return new WeirError('TOPIC_NOT_FOUND', `${name} has been deleted and made again, and counts from 1 anew.`, {
      hint: 'Open it again.',
    });
  }
}
