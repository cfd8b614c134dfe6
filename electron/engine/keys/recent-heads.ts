import { returnBlockBuffer } from '../../brokers/block.ts';
import type { Fold } from '../sift/fold.ts';

const MAX_BYTES = 48 * 1024 * 1024;
const MAX_KEYS = 200_000;
/** Slots of keys that have been overwritten take memory too, for as long as their block is held. */
const MAX_SLOTS = 600_000;

interface Held {
  fold: Fold;
  /** How many of its keys no later block has written. The others have had their `versions` set to zero. */
  live: number;
}

/** Keys whose last record so far is in this block, by ascending ordinal. */
export interface Survivors {
  fold: Fold;
  keys: string[];
  versions: number[];
  ordinals: number[];
}

/**
 * Holds the newest blocks, unopened, and knows which of their records are still the last of their key. A key that is
 * rewritten while its block is here never costs a message or a write to the table.
 */
export class RecentHeads {
  /** Oldest first. */
  readonly #held = new Set<Held>();
  readonly #byPart = new Map<string, Map<string, { held: Held; slot: number }>>();
  #bytes = 0;
  #keys = 0;
  #slots = 0;

  get isFull(): boolean {
    return this.#bytes > MAX_BYTES || this.#keys > MAX_KEYS || this.#slots > MAX_SLOTS;
  }

  add(fold: Fold): void {
    const { part, keys, versions, block } = fold;
    if (keys.length === 0) return returnBlockBuffer(block.bytes.buffer);
    const held: Held = { fold, live: keys.length };
    const latest = this.#byPart.get(part) ?? new Map<string, { held: Held; slot: number }>();
    this.#byPart.set(part, latest);
    this.#held.add(held);
    this.#bytes += block.bytes.buffer.byteLength;
    this.#slots += keys.length;
    this.#keys -= latest.size;
    keys.forEach((key, slot) => {
      const entry = latest.get(key);
      if (!entry) return void latest.set(key, { held, slot });
      const earlier = entry.held;
      versions[slot] = (versions[slot] ?? 0) + (earlier.fold.versions[entry.slot] ?? 0);
      earlier.fold.versions[entry.slot] = 0;
      entry.held = held;
      entry.slot = slot;
      if (--earlier.live > 0) return;
      this.#release(earlier);
      returnBlockBuffer(earlier.fold.block.bytes.buffer);
    });
    this.#keys += latest.size;
  }

  takeOldest(): Survivors | undefined {
    const [held] = this.#held;
    if (!held) return undefined;
    this.#release(held);
    this.#keys -= held.live;
    const { fold } = held;
    const slots = [...fold.keys.keys()].filter((slot) => fold.versions[slot] !== 0);
    slots.sort((one, other) => (fold.ordinals[one] ?? 0) - (fold.ordinals[other] ?? 0));
    const keys = slots.map((slot) => fold.keys[slot] ?? '');
    const latest = this.#byPart.get(fold.part);
    for (const key of keys) latest?.delete(key);
    const column = (values: number[]): number[] => slots.map((slot) => values[slot] ?? 0);
    return { fold, keys, versions: column(fold.versions), ordinals: column(fold.ordinals) };
  }

  #release(held: Held): void {
    this.#held.delete(held);
    this.#bytes -= held.fold.block.bytes.buffer.byteLength;
    this.#slots -= held.fold.keys.length;
  }
}
