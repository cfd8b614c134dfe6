import type { MessagePosition } from '../position.ts';
import type { MessageIdData } from '../wire/commands.ts';

const ACKNOWLEDGED = 0;
/** Still due at the broker, and not in the caller's hands: yet to be handed over, given back, or in a transaction. */
const DUE = 1;
const HANDED = 2;

export function toIdData({ ledger, entry }: MessagePosition): MessageIdData {
  return { ledgerId: ledger, entryId: entry };
}

/** Names the messages of an entry that `acknowledges` picks. A batch has one bit each, set for those that stay due. */
export function toAckData(
  position: MessagePosition,
  batchSize: number,
  acknowledges: (index: number) => boolean,
): MessageIdData {
  const words = new Uint32Array(Math.ceil(batchSize / 64) * 2);
  for (let index = 0; index < batchSize; index++) if (!acknowledges(index)) words[index >>> 5]! |= 1 << (index & 31);
  if (words.every((word) => word === 0)) return toIdData(position);
  const ackSet: string[] = [];
  for (let at = 0; at < words.length; at += 2) {
    ackSet.push(String(BigInt.asIntN(64, (BigInt(words[at + 1]!) << 32n) | BigInt(words[at]!))));
  }
  return { ...toIdData(position), batchSize, ackSet };
}

/** Where each message of one delivered entry stands. An entry that is not a batch has one, at index 0. */
export class HeldEntry implements MessagePosition {
  readonly ledger: number;
  readonly entry: number;
  /** The other entries of a chunked message. */
  readonly companions: MessageIdData[];
  redeliveryCount = 0;
  handedAt = 0;
  readonly #states: Uint8Array;
  #handed = 0;

  /** Messages that are not in `due` were acknowledged before, or compacted away. */
  constructor(
    position: MessagePosition,
    size: number,
    due: Iterable<number>,
    companions: readonly MessagePosition[] = [],
  ) {
    this.ledger = position.ledger;
    this.entry = position.entry;
    this.companions = companions.map(toIdData);
    this.#states = new Uint8Array(size);
    for (const index of due) this.#states[index] = DUE;
  }

  get size(): number {
    return this.#states.length;
  }

  /** Whether the caller holds any of its messages. */
  get isInUse(): boolean {
    return this.#handed > 0;
  }

  isDue(index: number): boolean {
    return this.#states[index] === DUE;
  }

  isHanded(index: number): boolean {
    return this.#states[index] === HANDED;
  }

  hand(index: number): void {
    this.#set(index, HANDED);
  }

  acknowledge(index: number): void {
    this.#set(index, ACKNOWLEDGED);
  }

  /** Takes a message out of the caller's hands without acknowledging it. */
  release(index: number): void {
    if (this.isHanded(index)) this.#set(index, DUE);
  }

  /** By default, of all that is acknowledged so far. */
  ackData(acknowledges = (index: number): boolean => this.#states[index] === ACKNOWLEDGED): MessageIdData[] {
    return [...this.companions, toAckData(this, this.size, acknowledges)];
  }

  #set(index: number, state: number): void {
    this.#handed += Number(state === HANDED) - Number(this.isHanded(index));
    this.#states[index] = state;
  }
}
