import type { ReadAhead } from '../adapter.ts';
import { isReplicated, staleReplicas } from './client/cluster-info.ts';
import type { JetStreamApi, StreamInfo } from './client/stream.ts';
import { goneBy } from './removals.ts';
import type { Baseline } from './removals.ts';
import type { StoredRecord } from './wire/stored.ts';

const BATCH_MESSAGES = 10_000;
/** With what a block adds to each message, a batch of this size mostly fills just one. */
const BATCH_BYTES = 900 * 1024;
const MAX_STRIPES = 32;
const MESSAGES_PER_STRIPE = 16;

/** Every message that matches from where the fetch began up to `to`. */
export interface FetchedMessages {
  messages: StoredRecord[];
  to: number;
  /** Nothing that matches lies beyond. */
  exhausted: boolean;
}

interface Stripe extends FetchedMessages {
  /** It stopped before its end, having as many messages as it may hold. */
  full: boolean;
}

/** Fetches the messages of one read: in direct batches where it can, and otherwise in many single gets at once. */
export class NatsFetcher {
  readonly #stream: JetStreamApi;
  readonly #filter: string;
  readonly #info: StreamInfo;
  readonly #wasGone: ((sequence: number) => boolean) | undefined;
  readonly #takesBatches: boolean;
  #stripes = 1;
  #stripeWidth = MESSAGES_PER_STRIPE;

  constructor(stream: JetStreamApi, filter: string, info: StreamInfo, baseline: Baseline) {
    this.#stream = stream;
    this.#filter = filter;
    this.#info = info;
    // Any replica may answer a batch, and one that is behind still has what the leader has removed.
    this.#wasGone = isReplicated(info.cluster) ? goneBy(baseline) : undefined;
    this.#takesBatches = baseline.gaps !== null || staleReplicas(info.cluster).length === 0;
  }

  async fetch(from: number, limit: number, ahead: ReadAhead, signal: AbortSignal): Promise<FetchedMessages> {
    const wanted = Math.max(1, Math.ceil(Math.min(ahead.messages, BATCH_MESSAGES, limit - from)));
    const query = {
      seq: from,
      next_by_subj: this.#filter,
      batch: wanted,
      max_bytes: Math.min(ahead.bytes, BATCH_BYTES),
    };
    const batch = this.#takesBatches ? await this.#stream.batch(this.#info.config, query, signal) : null;
    const messages = batch?.messages ?? [];
    const last = messages.at(-1);
    // A replica that lags has nothing more before the leader has, so only a single get may say that this is all.
    if (!last) return this.#fetchSingly(from, limit, wanted, ahead.bytes, signal);
    const within = last.sequence < limit ? messages : messages.filter(({ sequence }) => sequence < limit);
    const wasGone = this.#wasGone;
    const kept = wasGone ? within.filter(({ sequence }) => !wasGone(sequence)) : within;
    return { messages: kept, to: Math.min(last.sequence + 1, limit), exhausted: false };
  }

  /** A get has to wait for the one before it to learn where the gaps are, so stripes are walked side by side. */
  async #fetchSingly(
    from: number,
    limit: number,
    wanted: number,
    bytes: number,
    signal: AbortSignal,
  ): Promise<FetchedMessages> {
    const { state } = this.#info;
    const affordable = Math.min(wanted, Math.ceil(bytes / (1 + state.bytes / Math.max(1, state.messages))));
    const perStripe = Math.min(affordable, 2 * MESSAGES_PER_STRIPE);
    const width = this.#stripeWidth;
    const count = Math.min(this.#stripes, Math.ceil(affordable / perStripe), Math.ceil((limit - from) / width));
    const stripes = await Promise.all(
      Array.from({ length: count }, (_, index) => {
        const start = from + index * width;
        return this.#walk(start, Math.min(start + width, limit), perStripe, signal);
      }),
    );
    // What follows a stripe that stopped early could leave a hole, if only of messages that arrived meanwhile.
    const stopped = stripes.findIndex(({ full, exhausted }) => full || exhausted);
    const used = stopped < 0 ? stripes : stripes.slice(0, stopped + 1);
    const { to, exhausted, full } = used.at(-1)!;
    const messages = used.flatMap((stripe) => stripe.messages);
    const isSparse = messages.length < (used.length * MESSAGES_PER_STRIPE) / 2;
    if (full) this.#stripeWidth = Math.max(MESSAGES_PER_STRIPE, width / 4);
    else if (isSparse && !exhausted) this.#stripeWidth = Math.min(2 ** 32, width * 4);
    this.#stripes = exhausted ? 1 : Math.min(MAX_STRIPES, count * 4);
    return { messages, to: Math.min(to, limit), exhausted };
  }

  async #walk(from: number, end: number, most: number, signal: AbortSignal): Promise<Stripe> {
    const messages: StoredRecord[] = [];
    let to = from;
    while (to < end && messages.length < most) {
      const message = await this.#stream.next(to, this.#filter, signal);
      if (!message) return { messages, to, exhausted: true, full: false };
      if (message.sequence >= end) return { messages, to: message.sequence, exhausted: false, full: false };
      messages.push(message);
      to = message.sequence + 1;
    }
    return { messages, to, exhausted: false, full: to < end };
  }
}
