import type { Subscription } from '../../../shared/model/consumers.ts';
import type { QueueProtection } from '../../../shared/model/dead-letter.ts';
import type { KeyLoad } from '../../../shared/model/keys.ts';
import type { Message } from '../../../shared/model/message.ts';
import type { TopicStats } from '../../../shared/model/stats.ts';
import type { Layout } from '../../../shared/model/topic.ts';
import type { TransactionsReport } from '../../../shared/model/transactions.ts';
import type { Vocabulary } from '../../../shared/model/vocabulary.ts';
import type { Retention } from '../../brokers/dead-letters.ts';
import type { Health } from '../../brokers/health.ts';

type HealthFacts = { [Name in keyof Health]-?: Awaited<ReturnType<NonNullable<Health[Name]>>> };

/** A subscription that has yet to get messages which retention will soon remove. */
export interface Ageing {
  subscription: string;
  parts: string[];
  /** Its oldest waiting message has used at least this share of the retention time. */
  share: number;
}

export interface Letters {
  /** Neither replayed nor discarded. */
  waiting: number;
  /** False when it was worked out from the queue's ends, without reading it. */
  exact: boolean;
  /** It counts a batch as one letter, or leaves something out. */
  atLeast?: boolean;
  /** What it leaves out. */
  gap?: string | undefined;
  /** Changes with whatever an estimate was worked out from. */
  basis?: string;
  /** In words, since it may be a guess. */
  source: string | null;
}

/** All that can be observed of a topic. A fact that does not apply to its broker is left out. */
export interface Facts extends HealthFacts {
  layout: Layout;
  stats: TopicStats;
  subscriptions: Subscription[];
  transactions: TransactionsReport['open'];
  ageing: Ageing[];
  letters: Letters;
  protection: QueueProtection & Pick<Retention, 'readers'>;
  /** The rest come from reading messages. */
  keyLoad: KeyLoad;
  revived: { count: number; keys: Pick<Message, 'key' | 'decodedKey'>[]; gap?: string | undefined };
  /** By subscription and part, the oldest message that waits. */
  oldest: Map<string, Record<string, { position: string; publishedAt: string | null }>>;
}

export type FactName = keyof Facts;

export interface Observation {
  at: number;
  facts: Partial<Facts>;
  /** Why a fact that applies is missing. */
  failures: Partial<Record<FactName, string>>;
  /** Why there may be more subscriptions, though none is known to be missing. */
  doubt?: string | undefined;
  /** What each fact that was observed leaves out. Rules run on the rest, and report the gap. */
  gaps?: Partial<Record<FactName, string>>;
  /** A gap that concerns only these subscriptions. */
  unmeasured?: { gap: string; subscriptions: string[] };
}

/** What rules need to know of a topic besides its facts: its role and its capabilities. */
export interface Traits {
  partNoun: string;
  vocabulary: Vocabulary;
  onePart?: true | undefined;
  role: 'dead' | 'retry' | null;
  /** Its parts split and merge. */
  reshapes: boolean;
  canSkip: boolean;
  canReset: boolean;
  canAbort: boolean;
  canCover: boolean;
  canUnsubscribe: boolean;
}

/** What is kept of an earlier observation, for the rules that look at time. */
export interface Sample extends Partial<Pick<Facts, 'subscriptions' | 'progress' | 'rebalancing' | 'blocked'>> {
  at: number;
}
