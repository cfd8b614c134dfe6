import { isUnmeasured } from '../../../shared/model/backlog.ts';
import type { Finding, FindingCode, Unchecked } from '../../../shared/model/finding.ts';
import type { TopicSummary } from '../../../shared/model/topic.ts';
import type { Observation } from './observation.ts';
import { SUSPECTED } from './rule.ts';
import type { Rule, RuleContext } from './rule.ts';
import { consumerBlocked, consumerStalled, groupRebalancing, noConsumers } from './rules/consumers.ts';
import { compactionRevivesKey, deadLetters, dlqUnprotected, hotKey } from './rules/contents.ts';
import { backlogGrowing } from './rules/growth.ts';
import {
  autoscaleBlocked,
  heldByTransaction,
  partUnavailable,
  producerBlocked,
  underReplicated,
} from './rules/parts.ts';
import { positionExpired, retentionWillDrop, segmentUncovered, waitingForParent } from './rules/positions.ts';
import { consumerOffline, consumerUnderReplicated, sourceStalled } from './rules/replication.ts';

export const RULES: Rule[] = [
  partUnavailable,
  underReplicated,
  consumerOffline,
  consumerUnderReplicated,
  sourceStalled,
  producerBlocked,
  segmentUncovered,
  positionExpired,
  retentionWillDrop,
  heldByTransaction,
  consumerBlocked,
  consumerStalled,
  groupRebalancing,
  noConsumers,
  backlogGrowing,
  waitingForParent,
  deadLetters,
  dlqUnprotected,
  autoscaleBlocked,
  hotKey,
  compactionRevivesKey,
];

export interface Evaluation {
  findings: Finding[];
  unchecked: Unchecked[];
  /** The rules that have a suspicion and need more time. */
  suspected: FindingCode[];
}

/** Runs every rule. A rule that cannot run keeps its `earlier` findings, since nothing shows that they are over. */
export function evaluate(
  { name: topic, namespace }: Pick<TopicSummary, 'name' | 'namespace'>,
  { facts, failures, gaps = {}, doubt, unmeasured }: Observation,
  context: RuleContext,
  earlier: Finding[],
): Evaluation {
  const findings: Finding[] = [];
  const suspected: FindingCode[] = [];
  const failed = new Map<string, FindingCode[]>();
  const measured = new Set<string | null>(
    facts.subscriptions?.filter(({ parts }) => !parts.some(isUnmeasured)).map(({ name }) => name),
  );
  for (const rule of RULES) {
    const { code } = rule;
    const missing = rule.needs.filter((name) => facts[name] === undefined);
    const results = missing.length > 0 ? [] : rule.evaluate({ ...context, ...facts });
    const causes = [
      missing.map((name) => failures[name]).find((text) => text !== undefined),
      ...results.map((result) => (result !== SUSPECTED && 'notChecked' in result ? result.notChecked : undefined)),
    ].filter((text) => text !== undefined);
    const partly = missing.length > 0 ? [] : rule.needs.flatMap((name) => gaps[name] ?? []);
    for (const reason of new Set([...causes, ...partly])) failed.set(reason, [...(failed.get(reason) ?? []), code]);
    for (const result of results) {
      if (result === SUSPECTED) {
        if (!suspected.includes(code)) suspected.push(code);
        continue;
      }
      if ('notChecked' in result) continue;
      const { severity, subject = null, plan = null, ...rest } = result;
      const id = JSON.stringify([topic, code, subject]);
      const since = earlier.find((finding) => finding.id === id)?.since ?? context.now;
      findings.push({
        code,
        severity,
        topic,
        namespace,
        subject,
        ...rest,
        plan,
        id,
        since,
        seenAt: context.now,
        muted: false,
      });
    }
    const isUnresolved = ({ subject }: Finding): boolean =>
      causes.length > 0 || (partly.length > 0 && !measured.has(subject));
    const kept = earlier.filter((finding) => finding.code === code && isUnresolved(finding));
    findings.push(...kept.filter(({ id }) => !findings.some((finding) => finding.id === id)));
  }
  const unchecked: Unchecked[] = [...failed].map(([reason, codes]) => ({
    topic,
    codes,
    reason,
    early: false,
    ...(reason === unmeasured?.gap && { subscriptions: unmeasured.subscriptions }),
  }));
  if (doubt) {
    const codes = RULES.filter(({ needs }) => needs.includes('subscriptions')).map(({ code }) => code);
    unchecked.push({ topic, codes, reason: doubt, early: false, assumed: true });
  }
  return { findings, unchecked, suspected };
}
