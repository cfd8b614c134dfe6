import { sleep } from '../../async/flow.ts';
import { offered } from '../../brokers/adapter.ts';
import type { ReadLimits, ReadRate, Topic } from '../../brokers/adapter.ts';
import type { Block } from '../../brokers/block.ts';
import type { Part } from '../../../shared/model/topic.ts';

const MINUTE_MS = 60_000;
/** A read this short cannot cause a split, so the broker is asked for its limits only after this many messages. */
const MESSAGES_BEFORE_ASKING = 1000;
/** Fetching ahead is reading too, so it gets a small share of a budget. */
const READ_AHEAD_SHARE = 0.05;

interface Spending {
  at: number;
  messages: number;
  bytes: number;
}

export interface Meter {
  /** How many messages may be fetched ahead. */
  readAhead(): number;
  /** Counts a block that has been read, and returns when the next may be. */
  spend(block: Block, signal: AbortSignal): Promise<void>;
}

/**
 * Keeps a connection's scans under its rate cap, and each active part under the load at which the broker would split
 * it.
 */
export class ReadLimiter {
  readonly #cap: () => number | undefined;
  readonly #spendings = new Map<string, Spending[]>();
  readonly #headroom = new WeakMap<Topic, Promise<(part: string) => ReadRate | null>>();
  #capFreeAt = 0;

  constructor(cap: () => number | undefined) {
    this.#cap = cap;
  }

  meter(
    { topic, part }: { topic: Topic; part: Part },
    fullSpeed: boolean,
    onThrottle: (reason: string | null) => void,
  ): Meter {
    const limits = fullSpeed ? undefined : offered(topic, 'readLimits');
    let rate: ReadRate | null | undefined = limits && part.state === 'active' ? undefined : null;

    const pause = async (ms: number, reason: string, signal: AbortSignal): Promise<void> => {
      onThrottle(reason);
      await sleep(ms, signal).finally(() => onThrottle(null));
    };

    const keepUnderSplit = async (block: Block, signal: AbortSignal): Promise<void> => {
      // A long read of a sealed part fetches the limits early, so that reading its children need not wait for them.
      if (limits && block.messages >= MESSAGES_BEFORE_ASKING) void this.#headroomOf(topic, limits);
      if (!limits || rate === null) return;
      const spent = this.#lastMinute(`${topic.summary.name} ${part.id}`);
      spent.push({ at: Date.now(), messages: block.messages, bytes: block.bytes.length });
      const total = (field: 'messages' | 'bytes'): number => spent.reduce((sum, item) => sum + item[field], 0);
      if (rate === undefined) {
        if (total('messages') < MESSAGES_BEFORE_ASKING) return;
        rate = (await this.#headroomOf(topic, limits))(part.id);
        if (rate === null) return;
      }
      const seconds = (MINUTE_MS / 1000) * (1 - READ_AHEAD_SHARE);
      const { messagesPerSecond, bytesPerSecond } = rate;
      while (
        spent[0] &&
        (total('messages') > messagesPerSecond * seconds || total('bytes') > bytesPerSecond * seconds)
      ) {
        const oldest = spent[0];
        const reason = `Reading ${topic.partNoun} ${part.id} any faster could make the broker split it.`;
        await pause(Math.max(0, oldest.at + MINUTE_MS - Date.now()), reason, signal);
        if (spent[0] === oldest) spent.shift();
      }
    };

    return {
      readAhead: () => {
        const underCap = (this.#cap() ?? Infinity) / 4;
        const perMinute = rate === null ? Infinity : (rate?.messagesPerSecond ?? 0) * 60;
        const underSplit = rate === undefined ? MESSAGES_BEFORE_ASKING : perMinute * READ_AHEAD_SHARE;
        return Math.max(1, Math.floor(Math.min(underCap, underSplit)));
      },
      spend: async (block, signal) => {
        const cap = this.#cap();
        if (cap !== undefined) {
          const waitMs = this.#capFreeAt - Date.now();
          this.#capFreeAt = Math.max(this.#capFreeAt, Date.now()) + (block.messages / cap) * 1000;
          const reason = `This connection is capped at ${cap.toLocaleString('en')} messages a second.`;
          if (waitMs > 0) await pause(waitMs, reason, signal);
        }
        await keepUnderSplit(block, signal);
      },
    };
  }

  #headroomOf(topic: Topic, limits: ReadLimits): Promise<(part: string) => ReadRate | null> {
    // Not tied to one scan's signal, because other scans share the answer.
    const headroom = this.#headroom.get(topic) ?? limits.headroom(new AbortController().signal);
    this.#headroom.set(topic, headroom);
    return headroom;
  }

  #lastMinute(name: string): Spending[] {
    const expired = Date.now() - MINUTE_MS;
    for (const [other, spent] of this.#spendings) {
      while (spent[0] && spent[0].at < expired) spent.shift();
      if (spent.length === 0) this.#spendings.delete(other);
    }
    const spent = this.#spendings.get(name) ?? [];
    this.#spendings.set(name, spent);
    return spent;
  }
}
