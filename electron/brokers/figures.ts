// Adapters give figures. Totals and "caught up" are derived here, in one way for every broker.

import { figureOf, toBacklog, totalBacklog } from '../../shared/model/backlog.ts';
import type { PartBacklog } from '../../shared/model/backlog.ts';
import type { Subscription } from '../../shared/model/consumers.ts';
import type { Hole } from '../../shared/model/coverage.ts';
import { sum, valueOf } from '../../shared/model/figure.ts';
import type { Figure } from '../../shared/model/figure.ts';
import { LOAD_NAMES } from '../../shared/model/stats.ts';
import type { Load, LoadName, SubscriptionStats } from '../../shared/model/stats.ts';

export interface PartFigure {
  id: string;
  backlog: Figure;
  missing?: boolean;
  waitingFor?: string[];
}

export type LoadFigures = Record<LoadName, Figure>;

type Derived = 'backlog' | 'backlogEstimate' | 'backlogUnknown' | 'caughtUp' | 'parts';

export function toPartBacklog({ backlog, missing, waitingFor = [] }: PartFigure): PartBacklog {
  return { ...toBacklog(backlog), ...(missing && { missing }), waitingFor };
}

export function toSubscription(told: Omit<Subscription, Derived>, figures: PartFigure[]): Subscription {
  const parts = figures.map((figure) => ({ id: figure.id, ...toPartBacklog(figure) }));
  const caughtUp = figures.every(({ backlog }) => backlog.kind === 'known' && backlog.value === 0);
  return { ...told, ...totalBacklog(parts), caughtUp, parts };
}

export function toSubscriptionStats(subscription: Subscription): SubscriptionStats {
  const { name, type, unit } = subscription;
  const parts = Object.fromEntries(subscription.parts.map(({ id, ...own }) => [id, own]));
  return { name, type, unit, ...toBacklog(figureOf(subscription)), parts };
}

export function toLoad(figures: LoadFigures): Load {
  const reasons = LOAD_NAMES.flatMap((name): [LoadName, string][] =>
    figures[name].kind === 'unknown' ? [[name, figures[name].reason]] : [],
  );
  return {
    messagesInPerSecond: valueOf(figures.messagesInPerSecond),
    messagesOutPerSecond: valueOf(figures.messagesOutPerSecond),
    bytesInPerSecond: valueOf(figures.bytesInPerSecond),
    sizeBytes: valueOf(figures.sizeBytes),
    ...(reasons.length > 0 && { unknown: Object.fromEntries(reasons) }),
  };
}

export function loadFigures(figureNamed: (name: LoadName) => Figure): LoadFigures {
  return Object.fromEntries(LOAD_NAMES.map((name) => [name, figureNamed(name)])) as LoadFigures;
}

export function totalLoad(parts: LoadFigures[]): Load {
  return toLoad(loadFigures((name) => sum(parts.map((part) => part[name]))));
}

/** What a sample leaves out of a topic, or of one part. It names no range. */
export function sampleHole(
  topic: string,
  part: string | null,
  reason: 'unreachable' | 'not-allowed' | 'assumed',
  message: string,
): Hole {
  return { topic, part, reason, from: null, to: null, amount: null, message };
}
