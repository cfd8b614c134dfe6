import { describeHoles } from '../../../../shared/model/coverage.ts';
import { hasCode, WeirError } from '../../../../shared/model/errors.ts';
import { formatPosition, START } from '../../../../shared/model/offset.ts';
import type { TransactionSummary, BrokerTransactionState } from '../../../../shared/model/transactions.ts';
import { mapLimited } from '../../../async/flow.ts';
import { classicPath } from '../../../pulsar-client/core/admin-paths.ts';
import { parsePartition } from '../../../pulsar-client/core/topic-name.ts';
import { ABORTS_EVERYWHERE } from '../../positions.ts';
import type { TransactionAbort, Transactions } from '../../positions.ts';
import { nextEntry, toOffset } from '../offsets.ts';
import type { OpenedTopic } from '../opened-topic.ts';
import { unlessMissing } from '../part-log.ts';
import type { PulsarLog } from '../part-log.ts';
import { readPartitionStats } from '../partition-stats.ts';
import { findEnds } from '../readable-end.ts';
import type { TransactionCounter } from '../transaction-counts.ts';
import { abortAsClient, idOf, classicOverview, coordinatorsOf, oncePerSample, ROUTES } from './coordinators.ts';
import type { ListedTransaction, CoordinatorOverview } from './coordinators.ts';
import { askEachPart } from './each-part.ts';
import { entriesFrom, parseEntry } from './subscriptions.ts';

const OFF = 'Transactions are switched off on this broker: transactionCoordinatorEnabled is false.';
const NOTHING: BrokerTransactionState = { off: null, open: [], counts: [], coordinators: [], hidden: [] };

const countsOf = oncePerSample((counter: TransactionCounter) => counter.counts());

const UNDESCRIBED =
  'The broker does not reveal the age, timeout or other topics of a transaction that has written to a partition which it cannot load.';

/** A transaction on one partition. Without `listed`, its coordinator could not describe it. */
interface SegmentHold {
  id: string;
  start: string | undefined;
  listed?: ListedTransaction;
}

/** `count` is how many the partition itself says are open. */
async function holdsOn(
  log: PulsarLog,
  overview: CoordinatorOverview,
  count: number,
  signal: AbortSignal,
): Promise<SegmentHold[]> {
  const { session, name } = log.topic;
  const holds: SegmentHold[] = overview.listed
    .filter(({ producedPartitions }) => name in producedPartitions)
    .map((listed) => ({
      id: idOf(listed),
      start: listed.producedPartitions[name]?.startPosition,
      listed,
    }));
  const route = classicPath(name).replace('/admin/v2/persistent', `${ROUTES}/transactionInBufferStats`);
  for (const id of overview.undescribed) {
    if (holds.length >= count) break;
    const path = `${route}/${id.replace(':', '/')}`;
    const { startPosition } = await session.admin.request<{ startPosition?: string }>('GET', path, { signal });
    if (startPosition) holds.push({ id, start: startPosition });
  }
  return holds;
}

function unseenIn(noun: string, topic: string, failures: Record<string, string>): string[] {
  return Object.entries(failures).map(([id, reason]) => `${noun} ${id} of ${topic} could not be asked. ${reason}`);
}

export function classicTransactions(topic: OpenedTopic): Transactions {
  const { session, summary } = topic;
  return {
    async state(signal) {
      const overview = await classicOverview(session, signal);
      if (!overview) return { ...NOTHING, off: OFF };
      const [logs, { answered, holes }] = await Promise.all([
        topic.logs(signal),
        readPartitionStats(session.admin, summary, signal),
      ]);
      const counts = answered.flatMap(
        ([part, { ongoingTxnCount: ongoing, committedTxnCount: committed, abortedTxnCount: aborted }]) =>
          ongoing === undefined || committed === undefined || aborted === undefined
            ? []
            : [{ part, open: ongoing, committed, aborted }],
      );
      const counted = new Map(counts.map(({ part, open }) => [part, open]));
      const describe = async (log: PulsarLog, part: string): Promise<TransactionSummary[]> =>
        mapLimited(await holdsOn(log, overview, counted.get(part) ?? 0, signal), 1, async ({ id, start, listed }) => {
          const cut = start ? toOffset(parseEntry(start)) : null;
          const written = listed ? Object.keys(listed.producedPartitions) : [summary.name];
          return {
            id,
            topic: summary.name,
            part,
            heldBack: cut === null ? null : await entriesFrom(log, cut, signal),
            unit: 'entries',
            startPosition: cut && formatPosition(part, cut),
            openedAt: listed?.openTimestamp ?? null,
            timeoutMs: listed?.timeoutAt ?? null,
            topics: [...new Set(written.map((name) => parsePartition(name)?.topic ?? name))],
          };
        });
      const answering = logs.filter(([id]) => !holes.some(({ part }) => part === id));
      const { answers, failures } = await askEachPart(answering, describe, true, signal);
      const open = [...answers.values()].flat();
      const short = [...answers].filter(([part, own]) => own.length < (counted.get(part) ?? 0));
      const unseen = [
        ...describeHoles(holes).map(({ message }) => message),
        ...unseenIn('Partition', summary.name, failures),
        ...(overview.isWhole ? [] : short).map(
          ([part]) => `Partition ${part} of ${summary.name} counts an open transaction that could not be found.`,
        ),
      ].join(' ');
      const hidden = [
        ...(overview.isWhole ? short : [])
          .filter(([, own]) => own.length === 0)
          .map(([part]) => `Partition ${part} counts an open transaction that no coordinator lists.`),
        ...(open.some(({ openedAt }) => openedAt === null) ? [UNDESCRIBED] : []),
      ];
      return { off: null, open, counts, coordinators: overview.coordinators, hidden, ...(unseen && { unseen }) };
    },
  };
}

export function classicAbort({ session }: OpenedTopic): TransactionAbort {
  return {
    warnings: () => [ABORTS_EVERYWHERE],
    async abort([hold], signal) {
      const id = hold?.id ?? '';
      const [, most, least] = /^(\d{1,19}):(\d{1,19})$/.exec(id) ?? [];
      if (!most) throw new WeirError('INVALID_INPUT', `"${id}" is not a transaction id, such as 0:17.`);
      await session.admin
        .request('POST', `${ROUTES}/abortTransaction/${most}/${least}`, { signal })
        .catch((error: unknown) => {
          if (!hasCode(error, 'UNSUPPORTED')) throw error;
          return abortAsClient(session, Number(most), Number(least), signal);
        });
    },
  };
}

const SLOW_METRICS =
  "The counts come from the broker's metrics, which are slow, so they are missing or some minutes old.";
const HIDDEN = [
  "The broker does not reveal the id, age, timeout or other topics of a scalable topic's open transaction, nor which of the held entries are its own.",
];

export function scalableTransactions(topic: OpenedTopic): Transactions {
  const { session, summary } = topic;
  return {
    async state(signal) {
      // What is held back can be found without the admin API, so a refusal there is no reason to stop.
      const coordinators = await coordinatorsOf(session, signal).catch((error: unknown) => {
        if (hasCode(error, 'CANCELLED')) throw error;
        return [];
      });
      if (!coordinators) return { ...NOTHING, off: OFF };
      const [logs, { byTopic, isFresh }] = await Promise.all([
        topic.logs(signal),
        countsOf(topic.transactionCounter, signal),
      ]);
      const suspects = logs.filter(([, log]) => !isFresh || byTopic.get(log.topic.name)?.open !== 0);
      const describe = async (log: PulsarLog, part: string): Promise<TransactionSummary[]> => {
        const { readable, held } = (await unlessMissing(findEnds(log.topic, signal), undefined)) ?? {};
        if (!held) return [];
        const cut = readable ? toOffset(nextEntry(readable)) : START;
        const heldBack = held.entries;
        const startPosition = readable ? formatPosition(part, cut) : null;
        return [
          {
            id: null,
            topic: summary.name,
            part,
            heldBack,
            unit: 'entries',
            startPosition,
            openedAt: null,
            timeoutMs: null,
            topics: [summary.name],
          },
        ];
      };
      const { answers, failures } = await askEachPart(suspects, describe, true, signal);
      const unseen = unseenIn('Segment', summary.name, failures).join(' ');
      const counts = logs.flatMap(([part, log]) => {
        const own = byTopic.get(log.topic.name);
        return own ? [{ part, ...own }] : [];
      });
      const uncounted =
        counts.length < logs.length
          ? ['Counts come from the metrics of the broker at the admin URL, which do not cover every segment.']
          : [];
      const hidden = [...HIDDEN, ...(isFresh ? uncounted : [SLOW_METRICS])];
      return { ...NOTHING, open: [...answers.values()].flat(), counts, hidden, ...(unseen && { unseen }) };
    },
  };
}
