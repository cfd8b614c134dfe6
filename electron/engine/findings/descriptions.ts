import type { FindingCode } from '../../../shared/model/finding.ts';

export interface FindingDescription {
  when: string;
  severity: string;
  fix: string;
  appliesTo: string;
}

/** The reference of findings is generated from these, so a new code cannot be added without its description. */
export const FINDING_DESCRIPTIONS: Record<FindingCode, FindingDescription> = {
  'part-unavailable': {
    when: 'A part has no leader, or its owner cannot be reached.',
    severity: 'Critical.',
    fix: 'Bring its broker back.',
    appliesTo: 'Pulsar, Kafka and NATS.',
  },
  'under-replicated': {
    when: 'A replica is out of sync.',
    severity: 'A warning. Critical when too few are left to confirm a write.',
    fix: 'Repair or move the replica.',
    appliesTo: "Kafka and NATS. On Pulsar, replicas are BookKeeper's concern.",
  },
  'consumer-offline': {
    when: 'A consumer has no leader, or all of its servers are down.',
    severity: 'Critical.',
    fix: 'Bring its servers back.',
    appliesTo: 'NATS.',
  },
  'consumer-under-replicated': {
    when: "A replica of a consumer's position is out of sync.",
    severity: 'A warning. Critical when too few are left to confirm an acknowledgement.',
    fix: 'Repair or move the replica.',
    appliesTo: 'NATS.',
  },
  'source-stalled': {
    when: 'A mirror or a source reports an error, has not heard from its origin for 10 s, or its origin is gone or was made again.',
    severity: 'Critical.',
    fix: 'Bring back the origin, or the link to it.',
    appliesTo: 'NATS.',
  },
  'producer-blocked': {
    when: 'A backlog is at 90% of a quota that stops producers.',
    severity: 'A warning. Critical at 100%.',
    fix: 'Raise the quota, or skip the backlog, which Weir can plan.',
    appliesTo: "Pulsar's backlog quotas, and a NATS stream with `discard: new`.",
  },
  'segment-uncovered': {
    when: 'A subscription is missing from segments that were made after it.',
    severity: 'Critical.',
    fix: 'Add it to them, which Weir can plan.',
    appliesTo: "Pulsar's scalable topics.",
  },
  'position-expired': {
    when: 'Messages were dropped before a subscription got them.',
    severity: 'Critical.',
    fix: 'On Kafka, reset it to the earliest, which Weir can plan.',
    appliesTo:
      "Kafka, sqlstreams, unfiltered consumers of a NATS limits stream, and Pulsar's classic topics until a consumer returns.",
  },
  'retention-will-drop': {
    when: 'A backlog is at 75% of an age or size limit that drops it.',
    severity: 'A warning. Critical at 90%.',
    fix: 'Raise the limit.',
    appliesTo:
      "Pulsar's TTL and evicting quotas; Kafka's `retention.ms` and `retention.bytes`; `max_age`, `max_msgs` and `max_bytes` on NATS; `allow_drop_past_committed` on sqlstreams.",
  },
  'held-by-transaction': {
    when: 'A transaction stays open for the patience.',
    severity: 'A warning. Critical after 15 minutes.',
    fix: 'Have its producer end it, or abort it, which Weir can plan where the broker allows.',
    appliesTo: 'Pulsar, Kafka and sqlstreams.',
  },
  'consumer-blocked': {
    when: 'A consumer stays at its limit of unacknowledged messages for the patience.',
    severity: 'A warning.',
    fix: 'Acknowledge messages, or raise the limit.',
    appliesTo: "Pulsar's limits for a consumer and for a subscription, and `max_ack_pending` on NATS.",
  },
  'consumer-stalled': {
    when: 'A connected consumer has work, and acknowledges none of it for the patience. Delayed messages, those that a transaction or a parent holds back, and a paused consumer do not count.',
    severity: 'A warning. Critical after 10 minutes.',
    fix: 'Look at the message in the evidence. Weir can plan to skip it.',
    appliesTo: 'Every broker.',
  },
  'group-rebalancing': {
    when: 'A group is handing parts over.',
    severity: 'Information. A warning when it lasts for the patience.',
    fix: 'Find the slow member.',
    appliesTo: "Kafka's classic and KIP-848 groups, and Pulsar's buckets that change owner.",
  },
  'no-consumers': {
    when: 'Messages wait, and no consumer is connected.',
    severity: 'A warning.',
    fix: 'Start a consumer, or delete the subscription, which Weir can plan.',
    appliesTo:
      'Every broker. NATS lists no clients. There one counts as connected while a pull request waits, a push subscriber is bound, or it holds a message and took one in the last 30 s.',
  },
  'backlog-growing': {
    when: 'A backlog keeps rising for the patience, by 10 or more.',
    severity: 'A warning. Information if no consumer is connected.',
    fix: 'Add consumers.',
    appliesTo: 'Every broker.',
  },
  'waiting-for-parent': {
    when: 'Segments wait for their parent to drain.',
    severity: 'Information. A warning if the parent stands still.',
    fix: 'Drain the parent.',
    appliesTo: "Pulsar's scalable topics.",
  },
  'dead-letters': {
    when: 'A queue has letters that were neither replayed nor discarded. Until it is read, a Pulsar queue is counted in batches, as "at least".',
    severity: 'A warning. Information if a consumer keeps up with the queue.',
    fix: 'Find the cause, and replay them.',
    appliesTo: 'Every broker.',
  },
  'dlq-unprotected': {
    when: 'The broker can delete letters that nobody has dealt with. A reader protects nothing, because its cursor is not durable.',
    severity: 'A warning.',
    fix: 'Add a subscription that keeps them, which Weir can plan.',
    appliesTo: 'Every broker.',
  },
  'autoscale-blocked': {
    when: 'The broker wants to split a segment, and may not. Pulsar renews its reason once a minute, and when a consumer joins.',
    severity: 'A warning. Information if it is a merge.',
    fix: 'Raise the limit. Weir can plan to double it.',
    appliesTo: "Pulsar's scalable topics.",
  },
  'hot-key': {
    when: 'One key has 25% of the newest 10,000 messages, and three times the average of the others. It takes at least 100 messages.',
    severity: 'Information. A warning from 40%.',
    fix: 'Use a finer key.',
    appliesTo: 'Any topic that has several parts or can split.',
  },
  'compaction-revives-key': {
    when: 'A key is deleted in a segment, and an ancestor ends with a value for it.',
    severity: 'A warning.',
    fix: 'Read the raw log, not the compacted one.',
    appliesTo: "Pulsar's scalable topics.",
  },
};
