import { murmur3 } from '../../codecs/murmur3.ts';
import type { TopicDag } from '../wire/commands.ts';
import { partitionName, segmentName } from './topic-name.ts';

export const MAX_HASH = 0xffff;

export interface Segment {
  id: number;
  /** Inclusive, within 0 to 0xffff. A legacy segment's range says nothing about its keys. */
  range: { start: number; end: number };
  state: 'active' | 'sealed';
  /** May name segments that the broker has pruned. */
  parents: number[];
  children: number[];
  createdAtEpoch: number;
  sealedAtEpoch?: number | undefined;
  /** Milliseconds since 1970. */
  createdAt?: number | undefined;
  sealedAt?: number | undefined;
  /** The first bucket hash of each entry bucket but the first. */
  bucketSplits: number[];
  /** The broker's plain-text URL. Sealed segments have none. */
  ownerUrl?: string | undefined;
  /** The physical topic to read. */
  topic: string;
  /** A classic topic or partition, which is read with `managed`. */
  legacy: boolean;
}

export interface TopicLayout {
  topic: string;
  epoch: number;
  /** The controller's URL. Absent until one is elected. */
  controller?: string | undefined;
  /** By ascending id, which puts parents before their children. */
  segments: Segment[];
}

/** A key's place among a topic's segments, and among a segment's entry buckets. A binary key counts as its base64. */
export function keyHash(keyBytes: Uint8Array): { segment: number; bucket: number } {
  const hash = murmur3(keyBytes);
  return { segment: hash >>> 16, bucket: hash & MAX_HASH };
}

function positive(value: number | undefined): number | undefined {
  return value !== undefined && value > 0 ? value : undefined;
}

export function toLayout(topic: string, dag: TopicDag): TopicLayout {
  const owners = new Map(dag.segmentBrokers.map(({ segmentId, brokerUrl }) => [segmentId, brokerUrl]));
  const segments = dag.segments.map((info): Segment => {
    const range = { start: info.hashStart, end: info.hashEnd };
    const sealed = info.state === 'SEALED';
    return {
      id: info.segmentId,
      range,
      state: sealed ? 'sealed' : 'active',
      parents: info.parentIds,
      children: info.childIds,
      createdAtEpoch: info.createdAtEpoch,
      sealedAtEpoch: sealed ? info.sealedAtEpoch : undefined,
      createdAt: positive(info.createdAtMs),
      sealedAt: sealed ? positive(info.sealedAtMs) : undefined,
      bucketSplits: info.entryBucketSplits,
      ownerUrl: owners.get(info.segmentId) || undefined,
      topic: info.legacyTopicName || segmentName(topic, info.segmentId, range),
      legacy: Boolean(info.legacyTopicName),
    };
  });
  segments.sort((a, b) => a.id - b.id);
  return { topic, epoch: dag.epoch, controller: dag.controllerBrokerUrl || undefined, segments };
}

/** A classic topic as a layout of legacy segments. No partitions means a plain topic. */
export function classicLayout(topic: string, partitions: number): TopicLayout {
  const segments = Array.from({ length: Math.max(partitions, 1) }, (_, id): Segment => ({
    id,
    range: { start: 0, end: MAX_HASH },
    state: 'active',
    parents: [],
    children: [],
    createdAtEpoch: 0,
    bucketSplits: [],
    topic: partitions === 0 ? topic : partitionName(topic, id),
    legacy: true,
  }));
  return { topic, epoch: 0, segments };
}

/** True for a classic topic that has not been migrated. */
export function isClassicLayout(layout: TopicLayout): boolean {
  return layout.segments.every((segment) => segment.legacy);
}
