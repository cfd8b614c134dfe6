import { isUnmeasured, measuredBacklog } from '../../../../shared/model/backlog.ts';
import type { SubscriptionListing } from '../../../../shared/model/consumers.ts';
import { missingFrom, notListed } from '../../../../shared/model/consumers.ts';
import { hasCode, WeirError } from '../../../../shared/model/errors.ts';
import { reported, valueOf } from '../../../../shared/model/figure.ts';
import { START } from '../../../../shared/model/offset.ts';
import type { Offset } from '../../../../shared/model/offset.ts';
import { mapLimited } from '../../../async/flow.ts';
import { GARBLED_BY_CONTROLLER, pathSegment } from '../../../pulsar-client/core/admin-paths.ts';
import type { EntryPosition } from '../../../pulsar-client/core/entry-reader.ts';
import { toSubscription } from '../../figures.ts';
import type { Move, Positions, Reset } from '../../positions.ts';
import { compareEntries, FIRST_ENTRY, nextEntry, toOffset, toPoint } from '../offsets.ts';
import type { OpenedTopic } from '../opened-topic.ts';
import { unlessMissing } from '../part-log.ts';
import type { PulsarLog } from '../part-log.ts';
import { markDeleteAt } from '../physical-topic.ts';
import { probe } from '../seek.ts';
import { segmentBacklogs, segmentHoles } from '../stats.ts';
import { classicSubscriptionPath } from '../subscription-path.ts';
import { countMessages } from './count-messages.ts';
import { askEachPart } from './each-part.ts';
import {
  countsUnacknowledged,
  disconnects,
  entriesFrom,
  noSuchSubscription,
  PARTS_AT_ONCE,
  toMember,
} from './subscriptions.ts';
import type { ConsumerStats } from './subscriptions.ts';

const HOLES = 'It may have acknowledged out of order, and the broker tells only how many entries wait, not which.';
const MOVING =
  'The broker tells only the backlog, and the topic was being written to while Weir counted back from its end.';

/** The first entry that is not stored yet, whether or not a transaction holds back those before it. */
async function storedEnd({ topic }: PulsarLog, signal: AbortSignal): Promise<EntryPosition> {
  const last = await unlessMissing(markDeleteAt(topic, 'latest', signal), undefined);
  return last ? nextEntry(last) : FIRST_ENTRY;
}

async function listSubscriptions({ session, summary }: OpenedTopic, signal: AbortSignal): Promise<SubscriptionListing> {
  const stats = await session.admin.scalableStats(summary.name, signal);
  const subscriptions = segmentBacklogs(summary.name, stats).map(({ name, due }) => {
    const own = stats.subscriptions[name]!;
    // The broker also calls a Stream subscription a Queue once the consumers that created it have left.
    const type = own.type === 'QUEUE' && own.consumers.length === 0 ? null : own.type;
    return toSubscription(
      {
        topic: summary.name,
        name,
        type,
        unit: 'entries',
        unacknowledged: countsUnacknowledged(type) ? valueOf(reported(own.unackedMessages)) : null,
        messagesOutPerSecond: valueOf(reported(own.msgRateOut)),
        members: own.consumers.map((one: ConsumerStats) => toMember(one, (one.segmentIds ?? []).map(String), type)),
      },
      due,
    );
  });
  return { subscriptions, holes: segmentHoles(summary.name, stats) };
}

export function scalablePositions(topic: OpenedTopic): Positions {
  return {
    list: (signal) => listSubscriptions(topic, signal),
    async locate(name, signal, { partly = false } = {}) {
      const logs = await topic.logs(signal);
      const ends = await askEachPart(logs, (log) => storedEnd(log, signal), partly, signal);
      const { subscriptions, holes } = await listSubscriptions(topic, signal);
      const subscription = subscriptions.find((one) => one.name === name);
      if (!subscription) throw notListed(noSuchSubscription(topic.summary.name, name).message, name, holes);
      const cuts: Record<string, Offset> = {};
      const outOfOrder = subscription.type !== 'STREAM' && measuredBacklog(subscription) > 0 ? HOLES : null;
      let isUnsteady = false;
      const countBack = async (log: PulsarLog, id: string): Promise<void> => {
        const own = subscription.parts.find((part) => part.id === id) ?? { backlog: 0, waitingFor: [] };
        if (own.backlog === null && isUnmeasured(own)) throw new WeirError('BROKER_UNAVAILABLE', own.backlogUnknown);
        if (own.backlog === null) return;
        // Counting from the earlier end errs towards messages that were already read, and never past one that waits.
        const end = ends.answers.get(id)!;
        if (compareEntries(end, await storedEnd(log, signal)) !== 0) isUnsteady = true;
        cuts[id] = toOffset(own.backlog === 0 ? end : await log.entriesBefore(end, own.backlog, signal));
      };
      const answering = logs.filter(([id]) => ends.answers.has(id));
      const unreached = { ...ends.failures, ...(await askEachPart(answering, countBack, partly, signal)).failures };
      const approximate = outOfOrder ?? (isUnsteady ? MOVING : null);
      return {
        cuts,
        approximate,
        ...(isUnsteady ? { isUnsteady } : {}),
        ...(Object.keys(unreached).length > 0 && { unreached }),
      };
    },
  };
}

export function scalableReset(topic: OpenedTopic): Reset {
  const { session, summary } = topic;
  const timeAt = async (log: PulsarLog, cut: Offset, signal: AbortSignal): Promise<number | undefined> =>
    (await probe(log.topic, toPoint(cut), toPoint(await log.end(signal)), signal))?.publishTime;
  const moveSegment = (
    name: string,
    { part }: Move,
    timestamp: number | undefined,
    signal: AbortSignal,
  ): Promise<void> => {
    // A segment's routes take its name as it stands, as those of its topic do.
    const { name: physical, managed } = topic.log(part.id).topic;
    const base = managed
      ? classicSubscriptionPath(physical, name)
      : `${physical.replace('segment://', '/admin/v2/segments/')}/subscription/${pathSegment(name)}`;
    const [seek, skipAll] = managed ? [`resetcursor/${timestamp}`, 'skip_all'] : ['seek', 'skip-all'];
    const path = `${base}/${timestamp === undefined ? skipAll : seek}`;
    return session.admin.request('POST', path, { query: { timestamp }, signal });
  };
  return {
    toMessage: "The broker moves a scalable topic's subscription by time only. Give the message's publish time.",
    skip: {
      absent:
        "The broker cannot skip one message of a scalable topic's subscription. Reset it to a time just after that message.",
    },
    warnings(subscription, { kind }) {
      const missing = missingFrom(subscription);
      return [
        ...(kind === 'latest' ? [] : disconnects(subscription)),
        ...(kind === 'latest' && subscription.members.length > 0
          ? [
              'Its consumers keep the messages that they have already been sent. If more are published before this is applied, they are disconnected instead.',
            ]
          : []),
        ...(subscription.parts.length > 1
          ? ['The broker moves one segment after another, so a failure can leave some moved.']
          : []),
        ...(missing.length > 0 ? [`It is missing from segment ${missing.join(', ')}, and stays so.`] : []),
        ...(kind === 'cuts'
          ? [
              'The broker moves it by time, so entries of the same millisecond as the oldest waiting one are read again.',
            ]
          : []),
      ];
    },
    async landing({ part, cut }, { kind }, signal) {
      const log = topic.log(part.id);
      if (kind === 'latest') return toOffset(await storedEnd(log, signal));
      const time = kind === 'cuts' && cut !== START ? await timeAt(log, cut, signal) : undefined;
      return time === undefined ? cut : log.offsetAt(time, signal);
    },
    backlogAt: ({ part, cut }, signal) => entriesFrom(topic.log(part.id), cut, signal),
    countMessages: (part, from, to, signal) => countMessages(topic.log(part.id), from, to, signal),
    async move(name, moves, target, signal) {
      const { subscriptions } = await listSubscriptions(topic, signal);
      const covered = subscriptions.find((one) => one.name === name)?.parts.filter(({ missing }) => !missing) ?? [];
      // Only then can the topic's routes do it. Those of single segments reach a subscription of any name.
      const isEverywhere =
        target.kind !== 'cuts' &&
        !GARBLED_BY_CONTROLLER.test(name) &&
        covered.every(({ id }) => moves.some(({ part }) => part.id === id));
      const seekAll = (time: number): Promise<void> => session.admin.seekSubscription(summary.name, name, time, signal);
      if (isEverywhere && target.kind === 'earliest') return seekAll(0);
      // The topic's routes go by the end or by a time, so they would also pass over what has arrived since the preview.
      const times = await mapLimited(moves, PARTS_AT_ONCE, ({ part, cut }) => timeAt(topic.log(part.id), cut, signal));
      const earliestKept = Math.min(...times.filter((time) => time !== undefined));
      if (isEverywhere && target.kind === 'time' && target.time <= earliestKept) return seekAll(target.time);
      if (isEverywhere && earliestKept === Infinity) return session.admin.skipBacklog(summary.name, name, signal);
      try {
        for (const [index, move] of moves.entries()) await moveSegment(name, move, times[index], signal);
      } catch (error) {
        // The routes of single segments can need a super-user.
        if (!isEverywhere || !hasCode(error, 'NOT_ALLOWED')) throw error;
        await seekAll(earliestKept);
      }
    },
  };
}
