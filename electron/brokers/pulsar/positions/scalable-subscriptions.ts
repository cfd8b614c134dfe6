import { isUnmeasured, measuredBacklog } from '../../../../shared/model/backlog.ts';
import type { SubscriptionListing } from '../../../../shared/model/consumers.ts';
import { missingFrom, notListed } from '../../../../shared/model/consumers.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import { reported, valueOf } from '../../../../shared/model/figure.ts';
import { START } from '../../../../shared/model/offset.ts';
import type { Offset } from '../../../../shared/model/offset.ts';
import { classicPath, pathSegment } from '../../../pulsar-client/core/admin-paths.ts';
import type { EntryPosition } from '../../../pulsar-client/core/entry-reader.ts';
import { toSubscription } from '../../figures.ts';
import type { Positions, Reset } from '../../positions.ts';
import { compareEntries, FIRST_ENTRY, nextEntry, toOffset, toPoint } from '../offsets.ts';
import type { OpenedTopic } from '../opened-topic.ts';
import { unlessMissing } from '../part-log.ts';
import type { PulsarLog } from '../part-log.ts';
import { markDeleteAt } from '../physical-topic.ts';
import { probe } from '../seek.ts';
import { segmentBacklogs, segmentHoles } from '../stats.ts';
import { askEachPart } from './each-part.ts';
import { countsUnacknowledged, disconnects, entriesFrom, noSuchSubscription, toMember } from './subscriptions.ts';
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
      let approximate = subscription.type !== 'STREAM' && measuredBacklog(subscription) > 0 ? HOLES : null;
      const countBack = async (log: PulsarLog, id: string): Promise<void> => {
        const own = subscription.parts.find((part) => part.id === id) ?? { backlog: 0, waitingFor: [] };
        if (own.backlog === null && isUnmeasured(own)) throw new WeirError('BROKER_UNAVAILABLE', own.backlogUnknown);
        if (own.backlog === null) return;
        // Counting from the earlier end errs towards messages that were already read, and never past one that waits.
        const end = ends.answers.get(id)!;
        if (compareEntries(end, await storedEnd(log, signal)) !== 0) approximate ??= MOVING;
        cuts[id] = toOffset(own.backlog === 0 ? end : await log.entriesBefore(end, own.backlog, signal));
      };
      const answering = logs.filter(([id]) => ends.answers.has(id));
      const unreached = { ...ends.failures, ...(await askEachPart(answering, countBack, partly, signal)).failures };
      return { cuts, approximate, ...(Object.keys(unreached).length > 0 && { unreached }) };
    },
  };
}

export function scalableReset(topic: OpenedTopic): Reset {
  const { session, summary } = topic;
  const timeAt = async (log: PulsarLog, cut: Offset, signal: AbortSignal): Promise<number | undefined> =>
    (await probe(log.topic, toPoint(cut), toPoint(await log.end(signal)), signal))?.publishTime;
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
          ? ['Its consumers keep the messages that they have already been sent.']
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
    async move(name, moves, target, signal) {
      if (target.kind === 'latest') return session.admin.skipBacklog(summary.name, name, signal);
      if (target.kind !== 'cuts') {
        return session.admin.seekSubscription(summary.name, name, target.kind === 'time' ? target.time : 0, signal);
      }
      for (const { part, cut } of moves) {
        const log = topic.log(part.id);
        const timestamp = await timeAt(log, cut, signal);
        // A segment's routes take its name as it stands, as those of its topic do.
        const { name: physical, managed } = log.topic;
        const base = managed ? classicPath(physical) : physical.replace('segment://', '/admin/v2/segments/');
        const path = `${base}/subscription/${pathSegment(name)}`;
        const [seek, skipAll] = managed ? [`resetcursor/${timestamp}`, 'skip_all'] : ['seek', 'skip-all'];
        await session.admin.request('POST', `${path}/${timestamp === undefined ? skipAll : seek}`, {
          query: { timestamp },
          signal,
        });
      }
    },
  };
}
