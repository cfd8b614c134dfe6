import { WeirError } from '../../../shared/model/errors.ts';
import { isClassicLayout, type Segment, type TopicLayout } from '../core/layout.ts';
import type { ProducerOptions } from './options.ts';
import { hashOf, type PendingMessage } from './pending.ts';

/** Gives the id of the segment that a message belongs in. */
export type Router = (message: PendingMessage) => number;

export function activeSegments(layout: TopicLayout): Segment[] {
  return layout.segments.filter((segment) => segment.state === 'active');
}

function javaStringHash(text: string): number {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = (Math.imul(hash, 31) + text.charCodeAt(i)) | 0;
  return hash;
}

export function createRouter(layout: TopicLayout, partitionHash: ProducerOptions<unknown>['partitionHash']): Router {
  const classic = isClassicLayout(layout);
  const segments = activeSegments(layout);
  if (segments.length === 0) throw new WeirError('BROKER_REFUSED', `${layout.topic} has no active segment`);
  if (!classic) segments.sort((a, b) => a.range.start - b.range.start);
  const ids = segments.map((segment) => segment.id);
  const ends = segments.map((segment) => segment.range.end);
  const hashPartition = partitionHash === 'java-string' ? javaStringHash : hashOf;
  let turn = Math.floor(Math.random() * ids.length);
  return ({ key, segmentHash }) => {
    if (key === undefined) return ids[(turn = (turn + 1) % ids.length)]!;
    if (classic) return ids[(hashPartition(key) & 0x7fffffff) % ids.length]!;
    let low = 0;
    for (let high = ends.length - 1; low < high;) {
      const middle = (low + high) >>> 1;
      if (ends[middle]! < segmentHash) low = middle + 1;
      else high = middle;
    }
    return ids[low]!;
  };
}
