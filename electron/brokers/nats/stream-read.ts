import { scope, sleep } from '../../async/flow.ts';
import type { ReadAhead } from '../adapter.ts';
import { omittedBlock } from '../block.ts';
import type { Block } from '../block.ts';
import type { BlockMaker } from './block-format.ts';
import { ALL } from './client/stream.ts';
import type { JetStreamApi, StreamInfo } from './client/stream.ts';
import { NatsFetcher } from './fetcher.ts';
import type { FetchedMessages } from './fetcher.ts';
import { firstOf, Removals, takeBaseline } from './removals.ts';
import type { Baseline } from './removals.ts';
import type { StoredRecord } from './wire/stored.ts';

/** Being told of new messages would take a consumer or a subscription, and both change what others see. */
const POLL_MS = { least: 25, most: 250 };
const POLLS_BETWEEN_CHECKS = 20;
const MAX_POLLED_BYTES = 16 * 1024;
const LONG_READ_MESSAGES = 1000;
const API_ADVISORY = '$JS.EVENT.ADVISORY.API';

export interface ReadPlan {
  stream: JetStreamApi;
  filter: string;
  /** The stream's state as it is now. Throws TOPIC_NOT_FOUND once the stream is another. */
  describe: (signal: AbortSignal) => Promise<StreamInfo>;
  baseline: Baseline;
  blocks: BlockMaker;
  readAhead: () => ReadAhead;
}

/** One read of a stream. Every sequence that it passes is a message, an old gap, another subject or an omission. */
export class StreamRead {
  readonly #plan: ReadPlan;
  readonly #fetcher: NatsFetcher;
  readonly #removals: Removals;
  #info: StreamInfo;

  constructor(plan: ReadPlan, info: StreamInfo) {
    this.#plan = plan;
    this.#info = info;
    this.#fetcher = new NatsFetcher(plan.stream, plan.filter, info, plan.baseline);
    this.#removals = new Removals(plan.stream, plan.filter, plan.baseline);
  }

  async *upTo(to: number, signal: AbortSignal): AsyncGenerator<Block> {
    const { blocks, baseline } = this.#plan;
    yield* this.#stored(Math.min(to, Math.max(this.#info.state.last_seq, baseline.state.last_seq) + 1), signal);
    if (blocks.from < to) yield* blocks.upTo(to, []);
  }

  async *follow(signal: AbortSignal): AsyncGenerator<Block> {
    const { stream, filter } = this.#plan;
    for (;;) {
      const { last_seq: last } = this.#info.state;
      const next = filter === ALL ? undefined : await takeBaseline(stream, this.#info, filter, signal);
      yield* this.#stored((next?.state.last_seq ?? last) + 1, signal);
      // A filter hides the gaps, so what goes is told by the stream's counts, from one round to the next.
      if (next) this.#removals.baseline = next;
      await this.#awaitMore(signal);
    }
  }

  get #position(): number {
    return this.#plan.blocks.from || firstOf(this.#plan.baseline.state);
  }

  async *#stored(limit: number, signal: AbortSignal): AsyncGenerator<Block> {
    const { blocks, readAhead, describe } = this.#plan;
    using reading = scope(signal);
    let ahead: Promise<FetchedMessages> | undefined;
    while (this.#position < limit) {
      const from = this.#position;
      const fetched = await (ahead ?? this.#fetcher.fetch(from, limit, readAhead(), signal));
      const { messages } = fetched;
      const to = fetched.exhausted ? limit : fetched.to;
      if (!this.#isAccountedFor(to - from, messages)) this.#info = await describe(signal);
      // The server works on the next batch while this one is packed and handed on.
      const goesOn = messages.length >= LONG_READ_MESSAGES && to < limit;
      ahead = goesOn ? this.#fetcher.fetch(to, limit, readAhead(), reading.signal) : undefined;
      // The next turn of the loop awaits it, and gets the failure.
      ahead?.catch(() => undefined);

      const kept = Math.max(from, Math.min(firstOf(this.#info.state), messages[0]?.sequence ?? to));
      const passed = this.#removals.atStart(from, kept, this.#info);
      const countAll = (range: [number, number]): Promise<number> => this.#countAll(...range, signal);
      const lacks = await this.#removals.within([kept, to], messages, this.#info, countAll, signal);
      if (passed) {
        if (blocks.from < from) yield* blocks.upTo(from, []);
        yield omittedBlock(String(from), String((blocks.from = kept)), passed);
      }
      if (blocks.from < to) yield* blocks.upTo(to, messages, lacks);
    }
  }

  /** Nothing is missing, and the messages are too old for a stream that was made since. A mirror keeps old times. */
  #isAccountedFor(sequences: number, messages: StoredRecord[]): boolean {
    const { config, state } = this.#info;
    return messages.length === sequences && !config.mirror && messages.at(-1)!.time <= Date.parse(state.last_ts);
  }

  async #countAll(from: number, to: number, signal: AbortSignal): Promise<number> {
    const fetcher = new NatsFetcher(this.#plan.stream, ALL, this.#info, this.#removals.baseline);
    let count = 0;
    for (let at = from; at < to;) {
      const fetched = await fetcher.fetch(at, to, this.#plan.readAhead(), signal);
      count += fetched.messages.length;
      at = fetched.exhausted ? to : fetched.to;
    }
    return count;
  }

  /**
   * The server publishes an advisory for each request for a stream's state, and for each get that finds nothing,
   * which it also counts as an error. So where the last message tells whether there is more, that is polled.
   */
  async #awaitMore(signal: AbortSignal): Promise<void> {
    const { stream, filter, describe } = this.#plan;
    let isCheap = true;
    for (let polls = 1; ; polls++) {
      // With a filter a round takes more requests, and other subjects start one too.
      await sleep(filter === ALL ? Math.min(POLL_MS.most, POLL_MS.least * polls) : POLL_MS.most, signal);
      const { config, state } = this.#info;
      if (isCheap && config.retention === 'limits' && state.messages > 0 && polls % POLLS_BETWEEN_CHECKS > 0) {
        const last = await stream.last(ALL, signal);
        isCheap = last !== null && last.body.length <= MAX_POLLED_BYTES;
        // A stream that captures those advisories gets one for the request before, which must not cause the next.
        if (last?.subject.toString() === API_ADVISORY && last.sequence <= state.last_seq + 1) continue;
        if (last && last.sequence < this.#position && last.time <= Date.parse(state.last_ts)) continue;
      }
      this.#info = await describe(signal);
      if (this.#info.state.last_seq >= this.#position) return;
    }
  }
}
