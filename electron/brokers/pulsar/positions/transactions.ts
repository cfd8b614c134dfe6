import { hasCode, messageOf, WeirError } from '../../../../shared/model/errors.ts';
import { formatPosition, START } from '../../../../shared/model/offset.ts';
import type { Coordinator, OpenTransaction, TransactionState } from '../../../../shared/model/transactions.ts';
import { mapLimited } from '../../../async/flow.ts';
import type { Session } from '../../../pulsar-client/core/session.ts';
import { parsePartition } from '../../../pulsar-client/core/topic-name.ts';
import type { TransactionAbort, Transactions } from '../../positions.ts';
import { nextEntry, toOffset } from '../offsets.ts';
import { unlessMissing } from '../part-log.ts';
import { findEnds } from '../readable-end.ts';
import { transactionCounts } from '../transaction-counts.ts';
import type { OpenedTopic } from './capabilities.ts';
import { statsByPart } from './classic-subscriptions.ts';
import { entriesFrom, parseEntry, PARTS_AT_ONCE } from './subscriptions.ts';

const ROUTES = '/admin/v3/transactions';
const OFF = 'Transactions are switched off on this broker: transactionCoordinatorEnabled is false.';
const NOTHING: TransactionState = { off: null, open: [], counts: [], coordinators: [], hidden: [] };

interface Listed {
  txnId: string;
  openTimestamp: number;
  /** In spite of its name, a duration. */
  timeoutAt: number;
  producedPartitions: Record<string, { startPosition?: string }>;
}

function oncePerSample<T>(ask: (session: Session, signal: AbortSignal) => Promise<T>): typeof ask {
  const answers = new WeakMap<AbortSignal, Promise<T>>();
  return (session, signal) => {
    const answer = answers.get(signal) ?? ask(session, signal);
    answers.set(signal, answer);
    return answer;
  };
}

/** Null when transactions are switched off. */
const coordinatorsOf = oncePerSample(
  async (session, signal): Promise<{ id: number; brokerServiceUrl?: string }[] | null> => {
    try {
      return await session.admin.request('GET', `${ROUTES}/coordinators`, { signal });
    } catch (error) {
      if (/transactionCoordinatorEnabled/.test(messageOf(error))) return null;
      // A cluster that was never set up for classic transactions has no coordinators.
      if (/transaction_coordinator_assign not found/.test(messageOf(error))) return [];
      throw error;
    }
  },
);

const countsOf = oncePerSample((session) => transactionCounts(session));

const classicOverview = oncePerSample(async (session, signal) => {
  const assigned = await coordinatorsOf(session, signal);
  if (!assigned) return null;
  const listed: Listed[] = [];
  const coordinators = await mapLimited(
    assigned,
    PARTS_AT_ONCE,
    async ({ id, brokerServiceUrl }): Promise<Coordinator> => {
      const options = { query: { coordinatorId: id }, signal };
      const broker = brokerServiceUrl?.replace(/^[\w+]+:\/\//, '') ?? null;
      try {
        const [{ state }, open] = await Promise.all([
          session.admin.request<{ state: string }>('GET', `${ROUTES}/coordinatorStats`, options),
          session.admin.request<Record<string, Listed>>('GET', `${ROUTES}/slowTransactions/0`, options),
        ]);
        listed.push(...Object.values(open));
        return { id: String(id), state, broker, open: Object.keys(open).length };
      } catch (error) {
        // A coordinator is loaded when a client first uses it.
        if (!/coordinator.*not found/i.test(messageOf(error))) throw error;
        return { id: String(id), state: 'Not in use', broker, open: null };
      }
    },
  );
  return { coordinators, listed };
});

export function classicTransactions(topic: OpenedTopic): Transactions {
  return {
    async state(signal) {
      const overview = await classicOverview(topic.session, signal);
      if (!overview) return { ...NOTHING, off: OFF };
      const [logs, byPart] = await Promise.all([topic.logs(signal), statsByPart(topic, signal)]);
      const pairs = overview.listed.flatMap((one) =>
        logs.filter(([, log]) => log.topic.name in one.producedPartitions).map(([part, log]) => ({ one, part, log })),
      );
      const open = await mapLimited(pairs, PARTS_AT_ONCE, async ({ one, part, log }): Promise<OpenTransaction> => {
        const start = one.producedPartitions[log.topic.name]?.startPosition;
        const cut = start ? toOffset(parseEntry(start)) : null;
        const written = Object.keys(one.producedPartitions).map((name) => parsePartition(name)?.topic ?? name);
        return {
          id: one.txnId.replace(/^\((.*),(.*)\)$/, '$1:$2'),
          topic: topic.summary.name,
          part,
          heldBack: cut === null ? null : await entriesFrom(log, cut, signal),
          unit: 'entries',
          startPosition: cut && formatPosition(part, cut),
          openedAt: one.openTimestamp,
          timeoutMs: one.timeoutAt,
          topics: [...new Set(written)],
        };
      });
      const counts = byPart.flatMap(
        ([part, { ongoingTxnCount: ongoing, committedTxnCount: committed, abortedTxnCount: aborted }]) =>
          ongoing === undefined || committed === undefined || aborted === undefined
            ? []
            : [{ part, open: ongoing, committed, aborted }],
      );
      const unlisted = counts.filter(({ part, open: count }) => count > 0 && !open.some((one) => one.part === part));
      const hidden = unlisted.map(
        ({ part }) => `Partition ${part} counts an open transaction that no coordinator lists.`,
      );
      return { off: null, open, counts, coordinators: overview.coordinators, hidden };
    },
  };
}

export function classicAbort({ session }: OpenedTopic): TransactionAbort {
  return {
    async abort(id, signal) {
      const [, most, least] = /^(\d{1,19}):(\d{1,19})$/.exec(id) ?? [];
      if (!most) throw new WeirError('INVALID_INPUT', `"${id}" is not a transaction id, such as 0:17.`);
      await session.admin.request('POST', `${ROUTES}/abortTransaction/${most}/${least}`, { signal });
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
      const [logs, { byTopic, isFresh }] = await Promise.all([topic.logs(signal), countsOf(session, signal)]);
      const suspects = logs.filter(([, log]) => !isFresh || byTopic.get(log.topic.name)?.open !== 0);
      const open = await mapLimited(suspects, PARTS_AT_ONCE, async ([part, log]): Promise<OpenTransaction[]> => {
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
      });
      const counts = logs.flatMap(([part, log]) => {
        const own = byTopic.get(log.topic.name);
        return own ? [{ part, ...own }] : [];
      });
      const uncounted =
        counts.length < logs.length
          ? ['Counts come from the metrics of the broker at the admin URL, which do not cover every segment.']
          : [];
      return { ...NOTHING, open: open.flat(), counts, hidden: [...HIDDEN, ...(isFresh ? uncounted : [SLOW_METRICS])] };
    },
  };
}
