import { WeirError } from '../../../../shared/model/errors.ts';
import type { LayoutEdit } from '../../../../shared/model/management.ts';
import type { Layout, Part } from '../../../../shared/model/topic.ts';
import type { Admin } from '../../../pulsar-client/core/admin.ts';
import { keyHash } from '../../../pulsar-client/core/layout.ts';
import type { LayoutChanges } from '../../management.ts';

/** The broker's default limit. */
const MAX_BUCKETS = 1024;

type HashSpan = [start: number, end: number];

function rangeOf({ hashStart, hashEnd }: Part): HashSpan {
  return [hashStart ?? 0, hashEnd ?? 0];
}

function refuse(message: string): never {
  throw new WeirError('INVALID_INPUT', message);
}

function newRanges(edit: LayoutEdit, [first, second]: Part[]): HashSpan[] {
  const [start, end] = rangeOf(first!);
  if (edit.kind === 'split') {
    if (start === end) refuse(`Segment ${edit.part} has a single hash, which cannot be divided.`);
    const middle = Math.floor((start + end) / 2);
    return [
      [start, middle],
      [middle + 1, end],
    ];
  }
  if (edit.kind === 'merge') {
    const [nextStart, nextEnd] = rangeOf(second!);
    if (nextStart !== end + 1) refuse(`Segments ${edit.parts.join(' and ')} are not neighbours in the hash range.`);
    return [[start, nextEnd]];
  }
  if (edit.buckets > MAX_BUCKETS) refuse(`A segment has at most ${MAX_BUCKETS} buckets.`);
  if (edit.buckets === first!.buckets) refuse(`Segment ${edit.part} has that many buckets already.`);
  return [[start, end]];
}

function preview({ parts, epoch }: Layout, edit: LayoutEdit): Part[] {
  const named = edit.kind === 'merge' ? edit.parts : [edit.part];
  const parents = named.map((id) => parts.find((part) => part.id === id)!).sort((a, b) => a.hashStart! - b.hashStart!);
  const nextId = Math.max(...parts.map(({ id }) => Number(id))) + 1;
  return newRanges(edit, parents).map(([hashStart, hashEnd], index) => ({
    id: String(nextId + index),
    state: 'active',
    hashStart,
    hashEnd,
    parents: parents.map(({ id }) => id),
    children: [],
    createdEpoch: epoch + 1,
    sealedEpoch: null,
    createdAt: null,
    sealedAt: null,
    owner: null,
    buckets: edit.kind === 'rebucket' ? edit.buckets : null,
  }));
}

export function layoutChanges(admin: Admin, topic: string): LayoutChanges {
  return {
    preview,
    hashOf: (key) => keyHash(key).segment,
    apply(edit, signal) {
      if (edit.kind === 'split') return admin.split(topic, Number(edit.part), signal);
      if (edit.kind === 'merge') return admin.merge(topic, Number(edit.parts[0]), Number(edit.parts[1]), signal);
      return admin.rebucket(topic, Number(edit.part), edit.buckets, signal);
    },
  };
}
