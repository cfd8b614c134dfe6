// What became of the transaction of each batch. Null is for a marker, which is no message.

import type { MessageState } from '../../../shared/model/message.ts';
import type { FetchedPartition } from './client/fetcher.ts';
import { markerOf } from './wire/batch.ts';
import type { BatchHeader } from './wire/batch.ts';

/** Below the last stable offset, the broker lists where aborted transactions begin. Each lasts until its marker. */
export function stableStates(batches: BatchHeader[], aborted: FetchedPartition['aborted']): (MessageState | null)[] {
  const ahead = aborted.toSorted((one, other) => other.firstOffset - one.firstOffset);
  const aborting = new Set<number>();
  return batches.map((batch) => {
    while ((ahead.at(-1)?.firstOffset ?? Infinity) < batch.nextOffset) aborting.add(ahead.pop()!.producerId);
    if (markerOf(batch) === 'abort') aborting.delete(batch.producerId);
    if (batch.control) return null;
    if (!batch.transactional) return 'plain';
    return aborting.has(batch.producerId) ? 'aborted' : 'committed';
  });
}

/** Above it there is no list, so this reads ahead to each producer's next marker. */
export class MarkerSearch {
  readonly #batchesFrom: (offset: number) => Promise<BatchHeader[]>;
  /** By producer id alone, since a marker may carry the next epoch. */
  readonly #markers = new Map<number, { offset: number; aborts: boolean }[]>();
  #searchedTo = 0;

  constructor(batchesFrom: (offset: number) => Promise<BatchHeader[]>) {
    this.#batchesFrom = batchesFrom;
  }

  /** Takes the batches of one fetch after another. A transaction without a marker before `end` is open. */
  async states(batches: BatchHeader[], end: number): Promise<(MessageState | null)[]> {
    this.#note(batches);
    const states: (MessageState | null)[] = [];
    for (const batch of batches) {
      states.push(batch.control ? null : batch.transactional ? await this.#outcome(batch, end) : 'held');
    }
    return states;
  }

  async #outcome({ producerId, baseOffset }: BatchHeader, end: number): Promise<MessageState> {
    for (;;) {
      const markers = this.#markers.get(producerId) ?? [];
      while (markers[0] && markers[0].offset < baseOffset) markers.shift();
      if (markers[0]) return markers[0].aborts ? 'aborted' : 'held';
      const further = this.#searchedTo < end ? await this.#batchesFrom(this.#searchedTo) : [];
      if (further.length === 0) return 'open';
      this.#note(further);
    }
  }

  #note(batches: BatchHeader[]): void {
    for (const batch of batches) {
      if (batch.nextOffset <= this.#searchedTo) continue;
      this.#searchedTo = batch.nextOffset;
      const marker = markerOf(batch);
      if (!marker) continue;
      const markers = this.#markers.get(batch.producerId) ?? [];
      markers.push({ offset: batch.baseOffset, aborts: marker === 'abort' });
      this.#markers.set(batch.producerId, markers);
    }
  }
}
