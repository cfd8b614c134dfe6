import type { Backlog, BacklogUnit } from './backlog.ts';
import type { Bytes } from './message.ts';
import type { LoadName } from './stats.ts';

/** Scripts depend on these names. */
export const FINDING_CODES = [
  'part-unavailable',
  'under-replicated',
  'consumer-offline',
  'consumer-under-replicated',
  'source-stalled',
  'producer-blocked',
  'segment-uncovered',
  'position-expired',
  'retention-will-drop',
  'held-by-transaction',
  'consumer-blocked',
  'consumer-stalled',
  'group-rebalancing',
  'no-consumers',
  'backlog-growing',
  'waiting-for-parent',
  'dead-letters',
  'dlq-unprotected',
  'autoscale-blocked',
  'hot-key',
  'compaction-revives-key',
] as const;
export type FindingCode = (typeof FINDING_CODES)[number];

/** The mildest first. */
export const SEVERITIES = ['info', 'warning', 'critical'] as const;
export type Severity = (typeof SEVERITIES)[number];

/** A write that mends a finding. Its input lacks only the connection and the finding's topic. */
export type FixPlan = { label: string } & (
  | { operation: 'queues.protect'; input: Record<string, never> }
  | { operation: 'subscription.cover' | 'subscription.delete'; input: { subscription: string } }
  | { operation: 'consumers.skip'; input: { subscription: string; position?: string } }
  | { operation: 'consumers.reset'; input: { subscription: string; to: 'earliest' | 'latest' } }
  | { operation: 'transactions.abort'; input: { id: string } }
  | { operation: 'autoScale.set'; input: { settings: Record<string, number> } }
);

/** Where on its topic a finding can be seen. */
export type EvidenceView =
  | { kind: 'subscription'; subscription: string }
  | { kind: 'part'; part: string }
  | { kind: 'keys' | 'key-load' | 'transactions' | 'letters' | 'details' };

/** Only `keys` and `decodedKeys` hold anything of a message's contents, so the rest is safe to pass on. */
export interface Finding {
  /** The same for as long as the finding lasts. */
  id: string;
  code: FindingCode;
  severity: Severity;
  topic: string;
  namespace: string;
  /** The subscription or transaction that it is about, or null for the topic itself. */
  subject: string | null;
  /** What is wrong, as a sentence. */
  message: string;
  /** What to do, as a sentence. */
  fix: string;
  plan: FixPlan | null;
  /** Labels and values, ready to show. */
  evidence: [label: string, value: string][];
  view: EvidenceView;
  /** The message that a consumer is stuck on. */
  position?: string;
  keys?: Bytes[];
  /** For each of `keys`, its JSON if it decodes. */
  decodedKeys?: (string | null)[];
  /** When this watch first and last saw it, in milliseconds since 1970. */
  since: number;
  seenAt: number;
  muted: boolean;
}

/** Rules that apply to a topic and could not run, for one reason. */
export interface Unchecked {
  topic: string;
  codes: FindingCode[];
  reason: string;
  /** The rules ran for every subscription but these. */
  subscriptions?: string[];
  /** It is no failure: the topic has not been watched for long enough. */
  early: boolean;
  /** It is no failure either: the rules ran on all that was listed, and that list may not be whole. */
  assumed?: true;
}

export interface DiagnosisCoverage {
  topics: number;
  examined: number;
  /** Of those examined, how many also had their messages read. */
  read: number;
  /** How many are waiting to have that done. */
  toRead: number;
  /** When the topic that has waited longest was examined. */
  oldestAt: number | null;
  /** What could not be listed, in sentences. */
  incomplete: string[];
}

/** A sum over the topics whose broker tells the figure, or null if none does. */
export interface Throughput {
  messagesInPerSecond: number | null;
  messagesOutPerSecond: number | null;
  sizeBytes: number | null;
  /** Those of the sums that leave out a topic, and so are lower bounds. */
  partial: LoadName[];
  /** How many topics the rate in covers. */
  topics: number;
  busiest: { topic: string; messagesInPerSecond: number }[];
}

export type BacklogEntry = Backlog & {
  topic: string;
  subscription: string;
  unit: BacklogUnit;
  /** Since its topic was last examined. */
  trend: 'rising' | 'falling' | null;
};

export interface LayoutChangeEvent {
  topic: string;
  at: number;
  /** As in `Segment 0 split into 1 and 2`. */
  text: string;
}

export interface Diagnosis {
  at: number;
  /** The gravest first, muted ones included. */
  findings: Finding[];
  /** How many of the mildest findings are left out, on a cluster that has very many. */
  omitted: number;
  unchecked: Unchecked[];
  coverage: DiagnosisCoverage;
  throughput: Throughput;
  /** The unknown ones first, then the largest. */
  backlogs: BacklogEntry[];
  /** The newest first. */
  layoutChanges: LayoutChangeEvent[];
}

export interface Mute {
  topic: string;
  code: FindingCode;
  /** Null mutes the code on the whole topic. */
  subject: string | null;
  /** Null lasts until it is lifted. */
  until: number | null;
}

export function severityRank(severity: Severity): number {
  return SEVERITIES.indexOf(severity);
}

export function unmuted(findings: Finding[]): Finding[] {
  return findings.filter(({ muted }) => !muted);
}

/** Whether every rule that applies ran on every topic. */
export function isComplete({ unchecked, coverage }: Diagnosis): boolean {
  return unchecked.length === 0 && coverage.incomplete.length === 0 && coverage.examined >= coverage.topics;
}
