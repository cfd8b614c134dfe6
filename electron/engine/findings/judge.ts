import type { Finding, FindingCode, Unchecked } from '../../../shared/model/finding.ts';
import type { TopicSummary } from '../../../shared/model/topic.ts';
import type { Observation } from './observation.ts';
import { SUSPECTED } from './rule.ts';
import type { Rule, Setting } from './rule.ts';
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

export const RULES: Rule[] = [
  partUnavailable,
  underReplicated,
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

export interface Judgement {
  findings: Finding[];
  unchecked: Unchecked[];
  /** The rules that have a suspicion and need more time. */
  suspected: FindingCode[];
}

/** A rule that cannot run keeps its `earlier` findings, since nothing says that they are over. */
export function judge(
  { name: topic, namespace }: Pick<TopicSummary, 'name' | 'namespace'>,
  { facts, failures }: Observation,
  setting: Setting,
  earlier: Finding[],
): Judgement {
  const findings: Finding[] = [];
  const suspected: FindingCode[] = [];
  const failed = new Map<string, FindingCode[]>();
  for (const rule of RULES) {
    const { code } = rule;
    const missing = rule.needs.filter((name) => facts[name] === undefined);
    const reason = missing.map((name) => failures[name]).find((text) => text !== undefined);
    if (reason !== undefined) {
      failed.set(reason, [...(failed.get(reason) ?? []), code]);
      findings.push(...earlier.filter((finding) => finding.code === code));
    }
    for (const verdict of missing.length > 0 ? [] : rule.judge({ ...setting, ...facts })) {
      if (verdict === SUSPECTED) {
        if (!suspected.includes(code)) suspected.push(code);
        continue;
      }
      const { severity, subject = null, plan = null, ...rest } = verdict;
      const id = JSON.stringify([topic, code, subject]);
      const since = earlier.find((finding) => finding.id === id)?.since ?? setting.now;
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
        seenAt: setting.now,
        muted: false,
      });
    }
  }
  const unchecked = [...failed].map(([reason, codes]) => ({ topic, codes, reason, early: false }));
  return { findings, unchecked, suspected };
}
