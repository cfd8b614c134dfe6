import type { Member, Subscription } from '../../../../shared/model/consumers.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import { compareOffsets, START } from '../../../../shared/model/offset.ts';
import type { Offset } from '../../../../shared/model/offset.ts';
import { mapLimited } from '../../../async/flow.ts';
import { classicPath, pathSegment } from '../../../pulsar-client/core/admin-paths.ts';
import type { ClassicStats } from '../../../pulsar-client/core/admin-types.ts';
import type { EntryPosition } from '../../../pulsar-client/core/entry-reader.ts';
import { parsePartition } from '../../../pulsar-client/core/topic-name.ts';
import type { Positions, Reset } from '../../positions.ts';
import { compareEntries, nextEntry, toOffset, toPoint } from '../offsets.ts';
import { unlessMissing } from '../part-log.ts';
import type { PulsarLog } from '../part-log.ts';
import { probe } from '../seek.ts';
import { isOperators } from '../stats.ts';
import type { OpenedTopic } from './capabilities.ts';
import {
  counted,
  countsUnacknowledged,
  disconnects,
  entriesFrom,
  isCaughtUp,
  noSuchSubscription,
  parseEntry,
  PARTS_AT_ONCE,
  toMember,
} from './subscriptions.ts';

const HOLES = 'Some later messages have been acknowledged out of order. They are listed, and will not be delivered.';

export interface InternalStats {
  lastConfirmedEntry: string;
  ledgers: { ledgerId: number; entries: number }[];
  cursors: Record<string, { markDeletePosition: string; totalNonContiguousDeletedMessagesRange: number }>;
}

export type PartitionStats = ClassicStats & Partial<Record<`${'ongoing' | 'committed' | 'aborted'}TxnCount`, number>>;

export function internalStats({ topic }: PulsarLog, signal: AbortSignal): Promise<InternalStats | undefined> {
  const asking = topic.session.admin.request<InternalStats>('GET', `${classicPath(topic.name)}/internalStats`, {
    signal,
  });
  return unlessMissing(asking, undefined);
}

export async function statsByPart(
  { session, summary }: OpenedTopic,
  signal: AbortSignal,
): Promise<[string, PartitionStats][]> {
  if (summary.kind === 'plain') return [['0', await session.admin.classicStats(summary.name, signal)]];
  const { partitions } = await session.admin.partitionedStats(summary.name, signal);
  return Object.entries(partitions)
    .flatMap(([name, stats]): [string, PartitionStats][] => {
      const index = parsePartition(name)?.index;
      return index === undefined ? [] : [[String(index), stats]];
    })
    .sort(([one], [other]) => Number(one) - Number(other));
}

async function cursorOf(
  log: PulsarLog,
  name: string,
  signal: AbortSignal,
): Promise<{ next: EntryPosition; hasHoles: boolean } | undefined> {
  const cursors = Object.entries((await internalStats(log, signal))?.cursors ?? {});
  // Cursors are named in form encoding.
  const cursor = cursors.find(([encoded]) => new URLSearchParams(`name=${encoded}`).get('name') === name)?.[1];
  return (
    cursor && {
      next: nextEntry(parseEntry(cursor.markDeletePosition)),
      hasHoles: cursor.totalNonContiguousDeletedMessagesRange > 0,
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
  byPart: [string, PartitionStats][],
  signal: AbortSignal,
): Promise<Subscription> {
  const held = byPart.flatMap(([id, { subscriptions }]) => {
    const own = Object.hasOwn(subscriptions, name) ? subscriptions[name] : undefined;
    return own ? [{ id, ...own }] : [];
  });
  const type = held.map((own) => own.type).find((kind) => kind && kind !== 'None') ?? null;
  const members = new Map<string, Member>();
  for (const { id, consumers } of held) {
    for (const consumer of consumers) {
      const member = toMember(consumer, [id], type);
      const known = members.get(`${member.name} ${member.address}`);
      if (!known) members.set(`${member.name} ${member.address}`, member);
      known?.parts.push(id);
      if (known && known.unacknowledged !== null) known.unacknowledged += member.unacknowledged ?? 0;
    }
  }
  const parts = await mapLimited(byPart, PARTS_AT_ONCE, async ([id, stats]) => {
    const backlog = held.find((own) => own.id === id)?.msgBacklog ?? null;
    const isOnlyMarkers = !!backlog && (await waitsOnlyForMarkers(topic.log(id), name, stats, signal));
    return { id, backlog: isOnlyMarkers ? 0 : backlog, waitingFor: [] };
  });
  const sum = (figures: (number | null)[]): number =>
    figures.reduce<number>((total, figure) => total + (figure ?? 0), 0);
  return {
    topic: topic.summary.name,
    name,
    type,
    unit: 'entries',
    backlog: sum(parts.map(({ backlog }) => backlog)),
    caughtUp: isCaughtUp(parts),
    unacknowledged: countsUnacknowledged(type)
      ? sum(held.map(({ unackedMessages }) => counted(unackedMessages)))
      : null,
    messagesOutPerSecond: sum(held.map(({ msgRateOut }) => msgRateOut)),
    members: [...members.values()],
    parts,
  };
}

export function classicPositions(topic: OpenedTopic): Positions {
  return {
    async list(signal) {
      const [byPart] = await Promise.all([statsByPart(topic, signal), topic.logs(signal)]);
      const names = new Set(byPart.flatMap(([, { subscriptions }]) => Object.keys(subscriptions)));
      return mapLimited([...names].filter(isOperators), 1, (name) => describe(topic, name, byPart, signal));
    },
    async locate(name, signal) {
      const found = await mapLimited(await topic.logs(signal), PARTS_AT_ONCE, async ([id, log]) => {
        const cursor = await cursorOf(log, name, signal);
        return cursor ? [{ id, ...cursor }] : [];
      });
      const cursors = found.flat();
      if (cursors.length === 0) throw noSuchSubscription(topic.summary.name, name);
      return {
        cuts: Object.fromEntries(cursors.map(({ id, next }) => [id, toOffset(next)])),
        approximate: cursors.some(({ hasHoles }) => hasHoles) ? HOLES : null,
      };
    },
  };
}

function subscriptionPath({ topic }: PulsarLog, name: string): string {
  return `${classicPath(topic.name)}/subscription/${pathSegment(name)}`;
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
    async landing({ part, cut }, { kind }, signal) {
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
            warnings: ['A consumer that holds the message now keeps it until it reconnects.'],
            apply: (applying) =>
              log.topic.session.admin.request('POST', `${subscriptionPath(log, name)}/skip/1`, { signal: applying }),
          };
        }
        const after =
          point.index + 1 < first.messageCount ? toOffset(point, point.index + 1) : toOffset(nextEntry(point));
        const inBatch = `It is message ${point.index + 1} of a batch of ${first.messageCount}, and the broker does not tell which of those are acknowledged. Any before it are skipped too.`;
        return {
          warnings: [
            ...(first.messageCount > 1 ? [inBatch] : []),
            'Its consumers are disconnected, and go on after this message when they return.',
            ...(cursor.hasHoles ? ['Later messages that were acknowledged out of order are delivered again.'] : []),
          ],
          apply: (applying) => moveCursor(log, name, after, applying),
        };
      },
    },
  };
}
