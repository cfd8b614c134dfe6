// What the coordinators of classic transactions tell, asked once for all the topics of a sample.

import { hasCode, messageOf } from '../../../../shared/model/errors.ts';
import type { CoordinatorSummary } from '../../../../shared/model/transactions.ts';
import { mapLimited } from '../../../async/flow.ts';
import type { PulsarSession } from '../../../pulsar-client/core/session.ts';
import { partitionName } from '../../../pulsar-client/core/topic-name.ts';
import { PARTS_AT_ONCE } from './subscriptions.ts';

export const ROUTES = '/admin/v3/transactions';
const MAX_IDS_ASKED = 1000;

export interface ListedTransaction {
  txnId: string;
  openTimestamp: number;
  /** In spite of its name, a duration. */
  timeoutAt: number;
  producedPartitions: Record<string, { startPosition?: string }>;
}

/** As Weir writes it, such as 0:17. */
export function idOf({ txnId }: ListedTransaction): string {
  return txnId.replace(/^\((.*),(.*)\)$/, '$1:$2');
}

export function oncePerSample<Source, T>(ask: (source: Source, signal: AbortSignal) => Promise<T>): typeof ask {
  const answers = new WeakMap<AbortSignal, Promise<T>>();
  return (source, signal) => {
    const answer = answers.get(signal) ?? ask(source, signal);
    answers.set(signal, answer);
    return answer;
  };
}

/** The admin API of Pulsar 3.0 cannot abort, but a coordinator lets a super-user end any transaction as its client would. */
export async function abortAsClient(
  session: PulsarSession,
  most: number,
  least: number,
  signal: AbortSignal,
): Promise<void> {
  const home = partitionName('persistent://pulsar/system/transaction_coordinator_assign', most);
  session.forgetOwner(home);
  const connection = await session.ownerConnection(home, signal);
  const ending = { txnidMostBits: most, txnidLeastBits: least, txnAction: 'ABORT', scalable: false } as const;
  await connection.request('endTxn', ending, signal);
}

/** Null when transactions are switched off. */
export const coordinatorsOf = oncePerSample(
  async (session: PulsarSession, signal): Promise<{ id: number; brokerServiceUrl?: string }[] | null> => {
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

interface CoordinatorStats {
  state: string;
  /** Its open transactions are numbered after `lowWaterMark`, and up to `leastSigBits`. */
  lowWaterMark: number;
  leastSigBits: number;
  ongoingTxnSize: number;
}

interface CoordinatorListing {
  listed: ListedTransaction[];
  /** The ids of those that are open, and of which a coordinator tells no more. */
  undescribed: string[];
  /** Every open transaction is among those two. */
  isWhole: boolean;
}

export interface CoordinatorOverview extends CoordinatorListing {
  coordinators: CoordinatorSummary[];
}

/** From both ends inwards, since a forgotten transaction is among the oldest and a running one among the newest. */
async function askOneByOne(
  session: PulsarSession,
  coordinator: number,
  { lowWaterMark, leastSigBits, ongoingTxnSize }: CoordinatorStats,
  signal: AbortSignal,
): Promise<CoordinatorListing> {
  const span = leastSigBits - lowWaterMark;
  const numbers = Array.from({ length: Math.min(span, MAX_IDS_ASKED) }, (_, index) =>
    index % 2 === 0 ? lowWaterMark + 1 + index / 2 : leastSigBits - (index - 1) / 2,
  );
  const listed: ListedTransaction[] = [];
  const undescribed: string[] = [];
  const hasAll = (): boolean => listed.length + undescribed.length >= ongoingTxnSize;
  await mapLimited(numbers, PARTS_AT_ONCE, async (number) => {
    if (hasAll()) return;
    const path = `${ROUTES}/transactionMetadata/${coordinator}/${number}`;
    try {
      listed.push(await session.admin.request<ListedTransaction>('GET', path, { signal }));
    } catch (error) {
      if (hasCode(error, 'BROKER_REFUSED')) undescribed.push(`${coordinator}:${number}`);
      else if (!hasCode(error, 'NOT_FOUND')) throw error;
    }
  });
  listed.sort((one, other) => one.openTimestamp - other.openTimestamp);
  return { listed, undescribed: undescribed.sort(), isWhole: hasAll() || span <= MAX_IDS_ASKED };
}

async function askCoordinator(
  session: PulsarSession,
  id: number,
  signal: AbortSignal,
): Promise<CoordinatorListing & { state: string }> {
  const options = { query: { coordinatorId: id }, signal };
  const [stats, open] = await Promise.all([
    session.admin.request<CoordinatorStats>('GET', `${ROUTES}/coordinatorStats`, options),
    // The whole list fails if one transaction has written to a partition that is not loaded.
    session.admin
      .request<Record<string, ListedTransaction>>('GET', `${ROUTES}/slowTransactions/0`, options)
      .catch((error: unknown) => (hasCode(error, 'BROKER_REFUSED') ? undefined : Promise.reject(error))),
  ]);
  const listing = open
    ? { listed: Object.values(open), undescribed: [], isWhole: true }
    : await askOneByOne(session, id, stats, signal);
  return { state: stats.state, ...listing };
}

/** Null when transactions are switched off. */
export const classicOverview = oncePerSample(
  async (session: PulsarSession, signal): Promise<CoordinatorOverview | null> => {
    const assigned = await coordinatorsOf(session, signal);
    if (!assigned) return null;
    const listings: CoordinatorListing[] = [];
    const coordinators = await mapLimited(
      assigned,
      PARTS_AT_ONCE,
      async ({ id, brokerServiceUrl }): Promise<CoordinatorSummary> => {
        const broker = brokerServiceUrl?.replace(/^[\w+]+:\/\//, '') ?? null;
        try {
          const { state, ...listing } = await askCoordinator(session, id, signal);
          listings.push(listing);
          const open = listing.isWhole ? listing.listed.length + listing.undescribed.length : null;
          return { id: String(id), state, broker, open };
        } catch (error) {
          // A coordinator is loaded when a client first uses it.
          if (!/coordinator.*not found/i.test(messageOf(error))) throw error;
          return { id: String(id), state: 'Not in use', broker, open: null };
        }
      },
    );
    return {
      coordinators,
      listed: listings.flatMap(({ listed }) => listed),
      undescribed: listings.flatMap(({ undescribed }) => undescribed),
      isWhole: listings.every(({ isWhole }) => isWhole),
    };
  },
);
