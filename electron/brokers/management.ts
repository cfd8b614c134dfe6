import type { Backlog } from '../../shared/model/backlog.ts';
import type { Hole } from '../../shared/model/coverage.ts';
import type { AutoScaleSetting, LayoutEdit, SettingValue, SubscriptionChoices } from '../../shared/model/management.ts';
import type { Policy, ProducerInfo, TopicKind } from '../../shared/model/management.ts';
import type { SubscriptionStats } from '../../shared/model/stats.ts';
import type { Layout, Part } from '../../shared/model/topic.ts';
import type { WritePermit } from './write-permit.ts';

export interface NewTopic {
  /** The full name. */
  name: string;
  kind: string;
  parts: number;
}

export interface TopicCreation {
  kinds(signal: AbortSignal): Promise<TopicKind[]>;
  /** Fills in the defaults and checks everything, changing nothing. Throws ALREADY_EXISTS if the name is taken. */
  prepare(wanted: { name: string; kind?: string; parts?: number }, signal: AbortSignal): Promise<NewTopic>;
  create(topic: NewTopic, signal: AbortSignal, permit: WritePermit): Promise<void>;
}

/** What is attached to a topic, leaving out Weir's own readers. */
export interface Usage {
  producers: number;
  /** `consumers` is null where some may be connected and the broker does not list them. */
  subscriptions: (Backlog & { name: string; consumers: number | null; unit: SubscriptionStats['unit'] })[];
  /** Why more may be attached. */
  holes: Hole[];
}

export interface Deletion {
  usage(signal: AbortSignal): Promise<Usage>;
  /** Disconnects whatever is attached. A broker that can delete by id deletes only the topic that had `previewed`. */
  remove(signal: AbortSignal, permit: WritePermit, previewed?: Layout): Promise<void>;
}

export interface SubscriptionChanges {
  readonly choices: SubscriptionChoices;
  list(signal: AbortSignal): Promise<Usage['subscriptions']>;
  /** Why no subscription of this name can be created, if none can. */
  objection?(name: string): string | undefined;
  create(
    name: string,
    options: { type?: string; start?: 'earliest' | 'latest' },
    signal: AbortSignal,
    permit: WritePermit,
  ): Promise<void>;
  /** Adds one that exists to these parts, at their earliest message, and to those that are made later. */
  cover?(name: string, parts: string[], signal: AbortSignal, permit: WritePermit): Promise<void>;
  /** Disconnects its consumers. */
  remove(name: string, signal: AbortSignal, permit: WritePermit): Promise<void>;
}

export interface LayoutChanges {
  /** The parts that an edit of active parts would make. Throws INVALID_INPUT for one that the broker would refuse. */
  preview(layout: Layout, edit: LayoutEdit): Part[];
  /** The place of a key within the parts' hash ranges. */
  hashOf(key: Buffer): number;
  apply(edit: LayoutEdit, signal: AbortSignal, permit: WritePermit): Promise<void>;
}

export interface AutoScale {
  settings(signal: AbortSignal): Promise<AutoScaleSetting[]>;
  /** Why these values cannot be in force together, if they cannot. */
  objection(values: Record<string, SettingValue>): string | undefined;
  /** Replaces the topic's own settings. */
  set(own: Record<string, SettingValue>, signal: AbortSignal, permit: WritePermit): Promise<void>;
}

export interface Migration {
  readonly becomes: string;
  readonly consequences: string[];
  migrate(force: boolean, signal: AbortSignal, permit: WritePermit): Promise<void>;
}

export interface Compaction {
  /** Resolves when the broker has compacted the part. Aborting ends the wait, not the compaction. */
  compact(part: Part, signal: AbortSignal, permit: WritePermit): Promise<void>;
}

export interface Overview {
  /** The holes are the parts that could not be asked. */
  producers(signal: AbortSignal): Promise<{ producers: ProducerInfo[]; holes: Hole[] }>;
  policies(signal: AbortSignal): Promise<Policy[]>;
}

export interface ManagementCapabilities {
  deletion: Deletion;
  subscriptionChanges: SubscriptionChanges;
  layoutChanges: LayoutChanges;
  autoScale: AutoScale;
  migration: Migration;
  compaction: Compaction;
  overview: Overview;
}
