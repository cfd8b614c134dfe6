import { returnBlockBuffer } from '../../brokers/block.ts';
import type { Fold } from '../scan/task.ts';

const MAX_BYTES = 48 * 1024 * 1024;
const MAX_KEYS = 150_000;
/** Slots of keys that have been overwritten take memory too, for as long as their block is held. */
const MAX_SLOTS = 600_000;

interface HeldBlock {
  fold: Fold;
  /** How many of its keys no later block has written. The others have had their `versions` set to zero. */
  live: number;
}

interface Latest {
  key: string;
  held: HeldBlock;
  slot: number;
  /** An ancestor part ends with a value for this key. */
  shadowed: boolean;
}

/** Keys whose last record so far is in this block, by ascending ordinal. */
export interface BlockHeads {
  fold: Fold;
  keys: string[];
  versions: number[];
  ordinals: number[];
  shadowed: boolean[];
}

/**
 * Holds the newest blocks undecoded, and tracks which of their records are still the last of their key. A record that
 * is overwritten while its block is held is never decoded or written to the table.
 */
export class RecentHeads {
  /** Oldest first. */
  readonly #held = new Set<HeldBlock>();
  readonly #byPart = new Map<string, { depth: number; latest: Map<string, Latest> }>();
  #bytes = 0;
  #keys = 0;
  #slots = 0;

  get isFull(): boolean {
    return this.#bytes > MAX_BYTES || this.#keys > MAX_KEYS || this.#slots > MAX_SLOTS;
  }

  /** `depth` is the longest chain of parents above the block's part. Parents are added before their children. */
  add(fold: Fold, depth: number): void {
    const { part, keys, versions, block } = fold;
    if (keys.length === 0) return returnBlockBuffer(block.bytes.buffer);
    const held: HeldBlock = { fold, live: keys.length };
    const { latest } = this.#byPart.get(part) ?? { latest: new Map<string, Latest>() };
    this.#byPart.set(part, { depth, latest });
    const ancestors = [...this.#byPart.values()].filter((other) => other.depth < depth && other.latest.size > 0);
    this.#held.add(held);
    this.#bytes += block.bytes.buffer.byteLength;
    this.#slots += keys.length;
    keys.forEach((key, slot) => {
      const entry = latest.get(key) ?? inherit(key, ancestors, latest);
      if (!entry) {
        latest.set(key, { key, held, slot, shadowed: false });
        this.#keys++;
        return;
      }
      // Reusing the first copy of the key lets this block's copy be garbage-collected early, which is far cheaper.
      keys[slot] = entry.key;
      const earlier = entry.held;
      versions[slot] = (versions[slot] ?? 0) + (earlier.fold.versions[entry.slot] ?? 0);
      earlier.fold.versions[entry.slot] = 0;
      entry.held = held;
      entry.slot = slot;
      if (--earlier.live > 0) return;
      this.#release(earlier);
      returnBlockBuffer(earlier.fold.block.bytes.buffer);
    });
  }

  takeOldest(): BlockHeads | undefined {
    const [held] = this.#held;
    if (!held) return undefined;
    this.#release(held);
    this.#keys -= held.live;
    const { fold } = held;
    const slots = [...fold.keys.keys()].filter((slot) => fold.versions[slot] !== 0);
    slots.sort((one, other) => (fold.ordinals[one] ?? 0) - (fold.ordinals[other] ?? 0));
    const keys = slots.map((slot) => fold.keys[slot] ?? '');
    const latest = this.#byPart.get(fold.part)?.latest;
    const shadowed = keys.map((key) => latest?.get(key)?.shadowed ?? false);
    for (const key of keys) latest?.delete(key);
    const column = (values: number[]): number[] => slots.map((slot) => values[slot] ?? 0);
    return { fold, keys, shadowed, versions: column(fold.versions), ordinals: column(fold.ordinals) };
  }

  #release(held: HeldBlock): void {
    this.#held.delete(held);
    this.#bytes -= held.fold.block.bytes.buffer.byteLength;
    this.#slots -= held.fold.keys.length;
  }
}

/**
 * Moves a key's entry from an ancestor part to its descendant. A tombstone is not moved, since the table must record
 * that the ancestor ended with it.
 */
function inherit(
  key: string,
  ancestors: { latest: Map<string, Latest> }[],
  descendant: Map<string, Latest>,
): Latest | undefined {
  for (const { latest } of ancestors) {
    const entry = latest.get(key);
    if (!entry || entry.held.fold.tombstones.has(entry.slot)) continue;
    latest.delete(key);
    entry.shadowed = true;
    descendant.set(key, entry);
    return entry;
  }
  return undefined;
}
