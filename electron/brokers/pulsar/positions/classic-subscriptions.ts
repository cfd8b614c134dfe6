import { hash } from 'node:crypto';
import type { Member, Subscription } from '../../../../shared/model/consumers.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import { reported, sum, valueOf } from '../../../../shared/model/figure.ts';
import { compareOffsets, formatPosition, START } from '../../../../shared/model/offset.ts';
import type { Offset } from '../../../../shared/model/offset.ts';
import { mapLimited } from '../../../async/flow.ts';
import { classicPath } from '../../../pulsar-client/core/admin-paths.ts';
import type { EntryPosition } from '../../../pulsar-client/core/entry-reader.ts';
import { toSubscription } from '../../figures.ts';
import type { Positions, Reset } from '../../positions.ts';
import { compareEntries, nextEntry, toOffset, toPoint } from '../offsets.ts';
import type { OpenedTopic } from '../opened-topic.ts';
import { unlessMissing } from '../part-log.ts';
import type { PulsarLog } from '../part-log.ts';
import { readPartitionStats } from '../partition-stats.ts';
import type { PartitionStats, StatsByPartition } from '../partition-stats.ts';
import { probe } from '../seek.ts';
import { partitionBacklogs, subscriptionNames, subscriptionType } from '../stats.ts';
import { classicSubscriptionPath } from '../subscription-path.ts';
import { BATCH_INDEX_SETTING, batchIndexSupport } from './batch-index.ts';
import { countMessages } from './count-messages.ts';
import { askEachPart } from './each-part.ts';
import {
  countsUnacknowledged,
  disconnects,
  entriesFrom,
  noSuchSubscription,
  parseEntry,
  PARTS_AT_ONCE,
  toMember,
} from './subscriptions.ts';

const HOLES = 'Some later messages have been acknowledged out of order. They are listed, and will not be delivered.';

export interface InternalStats {
  lastConfirmedEntry: string;
  ledgers: { ledgerId: number; entries: number }[];
  cursors: Record<
    string,
    { markDeletePosition: string; lastLedgerSwitchTimestamp?: string; totalNonContiguousDeletedMessagesRange: number }
  >;
}

export function internalStats({ topic }: PulsarLog, signal: AbortSignal): Promise<InternalStats | undefined> {
  const asking = topic.session.admin.request<InternalStats>('GET', `${classicPath(topic.name)}/internalStats`, {
    signal,
  });
  return unlessMissing(asking, undefined);
}

/** Of the partitions that answer. */
export async function statsByPart(
  { session, summary }: OpenedTopic,
  signal: AbortSignal,
): Promise<[string, PartitionStats][]> {
  return (await readPartitionStats(session.admin, summary, signal)).answered;
}

interface CursorState {
  next: EntryPosition;
  hasHoles: boolean;
  /** A cursor has no id. This time is new when it is created, and also when it is loaded or rolls its ledger over. */
  openedAt: string;
}

async function cursorOf(log: PulsarLog, name: string, signal: AbortSignal): Promise<CursorState | undefined> {
  const cursors = Object.entries((await internalStats(log, signal))?.cursors ?? {});
  // Cursors are named in form encoding.
  const cursor = cursors.find(([encoded]) => new URLSearchParams(`name=${encoded}`).get('name') === name)?.[1];
  return (
    cursor && {
      next: nextEntry(parseEntry(cursor.markDeletePosition)),
      hasHoles: cursor.totalNonContiguousDeletedMessagesRange > 0,
      openedAt: cursor.lastLedgerSwitchTimestamp ?? '',
    }
  );
}

/** A transaction's marker counts as backlog until a consumer asks for more, though nobody is ever given it. */
async function waitsOnlyForMarkers(
  log: PulsarLog,
  name: string,
  stats: PartitionStats,
  signal: AbortSignal,
): Promise<boolean> {
  const { ongoingTxnCount = 0, committedTxnCount = 0, abortedTxnCount = 0 } = stats;
  if (ongoingTxnCount > 0 || committedTxnCount + abortedTxnCount === 0) return false;
  const [cursor, end] = await Promise.all([cursorOf(log, name, signal), log.end(signal)]);
  return cursor !== undefined && compareOffsets(toOffset(cursor.next), end) >= 0;
}

async function describe(
  topic: OpenedTopic,
  name: string,
  found: StatsByPartition,
  signal: AbortSignal,
): Promise<Subscription> {
  const held = found.answered.flatMap(([id, { subscriptions }]) => {
    const own = Object.hasOwn(subscriptions, name) ? subscriptions[name] : undefined;
    return own ? [{ id, ...own }] : [];
  });
  const type = subscriptionType(found, name);
  const members = new Map<string, Member>();
  for (const { id, consumers } of held) {
    for (const consumer of consumers) {
      const member = toMember(consumer, [id], type);
      const known = members.get(`${member.name} ${member.address}`);
      if (!known) members.set(`${member.name} ${member.address}`, member);
      known?.parts.push(id);
      if (known) known.unacknowledged = valueOf(sum([reported(known.unacknowledged), reported(member.unacknowledged)]));
    }
  }
  const answered = new Map(found.answered);
  const parts = await mapLimited(partitionBacklogs(found, name), PARTS_AT_ONCE, async (part) => {
    const { id, backlog } = part;
    const isOnlyMarkers =
      !!valueOf(backlog) && (await waitsOnlyForMarkers(topic.log(id), name, answered.get(id)!, signal));
    return isOnlyMarkers ? { id, backlog: reported(0) } : part;
  });
  const total = (field: 'unackedMessages' | 'msgRateOut'): number | null =>
    found.holes.length > 0 ? null : valueOf(sum(held.map((own) => reported(own[field]))));
  return toSubscription(
    {
      topic: topic.summary.name,
      name,
      type,
      unit: 'entries',
      unacknowledged: countsUnacknowledged(type) ? total('unackedMessages') : null,
      messagesOutPerSecond: total('msgRateOut'),
      members: [...members.values()],
      ...(members.size === 0 &&
        found.holes.length > 0 && { membersUnknown: 'Some may be on a partition that gave no stats.' }),
    },
    parts,
  );
}

export function classicPositions(topic: OpenedTopic): Positions {
  async function findCursors(
    name: string,
    partly: boolean,
    signal: AbortSignal,
  ): Promise<{ cursors: (CursorState & { id: string })[]; unreached?: Record<string, string> | undefined }> {
    const ask = (log: PulsarLog): ReturnType<typeof cursorOf> => cursorOf(log, name, signal);
    const { answers, failures } = await askEachPart(await topic.logs(signal), ask, partly, signal);
    const cursors = [...answers].flatMap(([id, cursor]) => (cursor ? [{ id, ...cursor }] : []));
    const [failure] = Object.values(failures);
    if (cursors.length === 0 && failure) throw new WeirError('BROKER_UNAVAILABLE', failure);
    if (cursors.length === 0) throw noSuchSubscription(topic.summary.name, name);
    return { cursors, unreached: failure ? failures : undefined };
  }
  return {
    async list(signal) {
      const [found] = await Promise.all([
        readPartitionStats(topic.session.admin, topic.summary, signal),
        topic.logs(signal),
      ]);
      const subscriptions = await mapLimited(subscriptionNames(found), 1, (name) =>
        describe(topic, name, found, signal),
      );
      return { subscriptions, holes: found.holes };
    },
    async locate(name, signal, { partly = false } = {}) {
      const { cursors, unreached } = await findCursors(name, partly, signal);
      return {
        cuts: Object.fromEntries(cursors.map(({ id, next }) => [id, toOffset(next)])),
        approximate: cursors.some(({ hasHoles }) => hasHoles) ? HOLES : null,
        ...(unreached && { unreached }),
      };
    },
    async instanceOf(name, signal) {
      const { cursors } = await findCursors(name, true, signal);
      return hash('sha256', cursors.map(({ id, openedAt }) => `${id} ${openedAt}`).join()).slice(0, 16);
    },
  };
}

function subscriptionPath({ topic }: PulsarLog, name: string): string {
  return classicSubscriptionPath(topic.name, name);
}

function moveCursor(log: PulsarLog, name: string, cut: Offset, signal: AbortSignal): Promise<void> {
  const { ledger, entry, index } = cut === START ? { ledger: -1, entry: -1, index: 0 } : toPoint(cut);
  const body = { ledgerId: ledger, entryId: entry, batchIndex: index > 0 ? index : -1 };
  return log.topic.session.admin.request('POST', `${subscriptionPath(log, name)}/resetcursor`, { body, signal });
}

export function classicReset(topic: OpenedTopic): Reset {
  return {
    toMessage: null,
    warnings: disconnects,
    async consequences(_, moves, signal) {
      if (!moves.some(({ cut, wanted = cut }) => toPoint(wanted).index > 0)) return { warnings: [] };
      const { isOn, assumption } = await batchIndexSupport(topic.session, signal);
      const wholeBatch = `The place is inside a batch, all of which comes again if ${BATCH_INDEX_SETTING} is false`;
      if (assumption) return { warnings: [`${wholeBatch}. ${assumption}`] };
      return { warnings: isOn ? [] : [`${wholeBatch}, as it is here.`] };
    },
    async landing({ part, cut }, { kind }, signal) {
      const point = toPoint(cut);
      if (point.index > 0 && !(await batchIndexSupport(topic.session, signal)).isOn) return toOffset(point);
      // Past the markers that follow the last message, but never past what an open transaction holds back.
      if (kind !== 'latest') return cut;
      const log = topic.log(part.id);
      const [stats, [, { ongoingTxnCount = 0 } = {}] = []] = await Promise.all([
        internalStats(log, signal),
        statsByPart(topic, signal).then((all) => all.find(([id]) => id === part.id)),
      ]);
      return stats && ongoingTxnCount === 0 ? toOffset(nextEntry(parseEntry(stats.lastConfirmedEntry))) : cut;
    },
    backlogAt: ({ part, cut }, signal) => entriesFrom(topic.log(part.id), cut, signal),
    countMessages: (part, from, to, signal) => countMessages(topic.log(part.id), from, to, signal),
    async move(name, moves, _, signal) {
      for (const { part, cut } of moves) await moveCursor(topic.log(part.id), name, cut, signal);
    },
    skip: {
      async prepare(name, { part, cut }, signal) {
        const log = topic.log(part.id);
        const point = toPoint(cut);
        const cursor = await cursorOf(log, name, signal);
        const first = cursor && (await probe(log.topic, cursor.next, nextEntry(point), signal));
        if (!first || compareEntries(first, point) !== 0) {
          throw new WeirError('INVALID_INPUT', `That message is not in the oldest entry that "${name}" waits for.`, {
            hint: 'To pass over several messages, reset the subscription.',
          });
        }
        if (first.messageCount === 1 && compareEntries(cursor.next, first) === 0) {
          return {
            warnings: [
              'A consumer that holds the message now keeps it until it reconnects.',
              'The broker skips whichever message is oldest. If a consumer acknowledges this one just as the skip is sent, the next is skipped.',
            ],
            apply: (applying) =>
              log.topic.session.admin.request('POST', `${subscriptionPath(log, name)}/skip/1`, { signal: applying }),
          };
        }
        const isWithinBatch = point.index + 1 < first.messageCount;
        const { isOn = true, assumption } = isWithinBatch ? await batchIndexSupport(topic.session, signal) : {};
        if (!isOn) {
          const last = formatPosition(part.id, toOffset(point, first.messageCount - 1));
          throw new WeirError(
            'UNSUPPORTED',
            `That message is one of a batch of ${first.messageCount}, and the broker passes over only whole batches while ${BATCH_INDEX_SETTING} is false.${assumption ? ` ${assumption}` : ''}`,
            { hint: `Set it to true on the brokers, or skip the whole batch by naming its last message, ${last}.` },
          );
        }
        const after = isWithinBatch ? toOffset(point, point.index + 1) : toOffset(nextEntry(point));
        const inBatch = `It is message ${point.index + 1} of a batch of ${first.messageCount}, and the broker does not tell which of those are acknowledged. Any before it are skipped too.`;
        return {
          isWithinBatch,
          earlierInBatch: point.index,
          warnings: [
            ...(first.messageCount > 1 ? [inBatch] : []),
            ...(assumption ? [`${assumption} If it is false, nothing is skipped.`] : []),
            'Its consumers are disconnected, and go on after this message when they return.',
            ...(cursor.hasHoles ? ['Later messages that were acknowledged out of order are delivered again.'] : []),
          ],
          apply: (applying) => moveCursor(log, name, after, applying),
        };
      },
    },
  };
}
