import { z } from 'zod';
import type { Part } from './topic.ts';

/** A kind of topic that a cluster can create. */
export interface TopicKind {
  kind: string;
  description: string;
  /** Null where it always has one part. */
  partNoun: string | null;
}

export interface SubscriptionChoices {
  /** The first of each is the default. Empty where there is no choice. */
  types: string[];
  starts: ('earliest' | 'latest')[];
}

const partId = z.string().min(1).max(100);

export const layoutEditSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('split'), part: partId }),
  z.object({ kind: z.literal('merge'), parts: z.tuple([partId, partId]) }),
  z.object({ kind: z.literal('rebucket'), part: partId, buckets: z.number().int().min(1) }),
]);
export type LayoutEdit = z.infer<typeof layoutEditSchema>;

export interface LayoutPreview {
  /** The parts that would be made. Their ids hold unless another change comes first. */
  created: Part[];
  /** By id, the fraction of the sample that each would have got. Null when there is nothing to sample. */
  shares: Record<string, number> | null;
  /** How many of the topic's newest messages were looked at. */
  sampled: number;
}

export type SettingValue = number | boolean;

export interface AutoScaleSetting {
  name: string;
  label: string;
  /** Settings of one group belong together in a form. */
  group: string;
  /** Null for a switch. */
  unit: string | null;
  inForce: SettingValue | null;
  /** Null where the topic inherits it. */
  own: SettingValue | null;
}

export interface ProducerInfo {
  name: string;
  address: string | null;
  connectedSince: string | null;
  client: string | null;
  messagesPerSecond: number | null;
  /** Null where the broker does not tell. */
  parts: string[] | null;
}

export interface Policy {
  name: string;
  /** Ready to show. Null when the broker did not tell, and `note` then says why. */
  value: string | null;
  note: string | null;
}

export interface TopicOverview {
  sampledAt: number;
  producers: ProducerInfo[];
  policies: Policy[];
  /** When the oldest message that can still be read was published. Null for an empty topic. */
  earliestRetained: string | null;
  /** The parts that may have more producers or older messages, in sentences. */
  incomplete: string[];
}
