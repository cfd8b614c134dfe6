import { WeirError } from '../../../shared/model/errors.ts';
import { START } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import type { Part } from '../../../shared/model/topic.ts';
import type { Extent, PartLog, ReadAhead } from '../adapter.ts';
import type { Block } from '../block.ts';
import { BlockMaker } from './block-format.ts';
import { ALL } from './client/stream.ts';
import type { JetStreamApi, StreamInfo, StreamState } from './client/stream.ts';
import { firstOf, takeBaseline } from './removals.ts';
import type { Baseline } from './removals.ts';
import { isRedated } from './stream-identity.ts';
import { StreamRead } from './stream-read.ts';

export interface StreamSource {
  stream: JetStreamApi;
  /** What precedes the key in a subject: `$KV.NAME.` in a bucket, and nothing in any other stream. */
  keyPrefix: string;
}

export function endOf({ last_seq: last }: StreamState): Offset {
  return last === 0 ? START : String(last + 1);
}

/** The messages of a stream whose subjects match a filter. An offset is a sequence. */
export class StreamLog implements PartLog {
  readonly timeOrder = 'rising';
  readonly #source: StreamSource;
  readonly #instance: string | undefined;
  readonly #filter: string;
  /** Of the last `extent`, so that the reads of one plan agree on which gaps are old. */
  #baseline: Baseline | undefined;

  constructor(source: StreamSource, { instance }: Pick<Part, 'instance'>, filter: string) {
    this.#source = source;
    this.#instance = instance;
    this.#filter = filter;
  }

  async extent(signal: AbortSignal): Promise<Extent> {
    const { stream } = this.#source;
    const baseline = await takeBaseline(stream, await this.describe(signal), this.#filter, signal);
    const { state, matching } = (this.#baseline = baseline);
    const end = endOf(state);
    if (state.messages === 0 || matching === 0) return { start: end, end };
    const first = this.#filter === ALL ? state.first_seq : (await stream.next(1, this.#filter, signal))?.sequence;
    return { start: String(Math.min(first ?? Infinity, Number(end))), end };
  }

  async end(signal: AbortSignal): Promise<Offset> {
    return endOf((await this.describe(signal)).state);
  }

  async *read(from: Offset, to: Offset | null, readAhead: () => ReadAhead, signal: AbortSignal): AsyncGenerator<Block> {
    const { stream, keyPrefix } = this.#source;
    const filter = this.#filter;
    const info = await this.describe(signal);
    const describe = async (asking: AbortSignal): Promise<StreamInfo> => {
      const now = await this.describe(asking);
      if (now.created !== info.created && !isRedated(now)) throw this.#madeAgain();
      return now;
    };
    if (to === null && Number(from) > info.state.last_seq + 1) throw this.#madeAgain();
    const baseline = this.#baseline ?? (await takeBaseline(stream, info, filter, signal));
    const blocks = new BlockMaker(from, info.state.first_seq, keyPrefix);
    const read = new StreamRead({ stream, filter, describe, baseline, blocks, readAhead }, info);
    yield* to === null ? read.follow(signal) : read.upTo(Number(to), signal);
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
    const { state } = await this.describe(signal);
    let [low, high] = [firstOf(state), state.last_seq + 1];
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      const found = await stream.next(middle, this.#filter, signal);
      if (found && found.time < time) low = found.sequence + 1;
      else high = middle;
    }
    return String(low);
  }

  async measure(from: Offset, to: Offset, signal: AbortSignal): Promise<number> {
    const { state } = await this.describe(signal);
    return Math.max(0, Number(to) - Math.max(1, Number(from), state.first_seq));
  }

  /** The stream as it is now. Throws TOPIC_NOT_FOUND if it is another of the same name. */
  protected async describe(signal: AbortSignal): Promise<StreamInfo> {
    const info = await this.#source.stream.info(signal);
    if (this.#instance !== undefined && info.created !== this.#instance && !isRedated(info)) throw this.#madeAgain();
    return info;
  }

  #madeAgain(): WeirError {
    const { name } = this.#source.stream;
    return new WeirError('TOPIC_NOT_FOUND', `${name} has been deleted and made again, and counts from 1 anew.`, {
      hint: 'Open it again.',
    });
  }
}
