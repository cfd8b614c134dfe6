import { describeHoles } from '../../../shared/model/coverage.ts';
import { asSentence, isTransient, WeirError } from '../../../shared/model/errors.ts';
import { formatPosition } from '../../../shared/model/offset.ts';
import type { TransactionSummary } from '../../../shared/model/transactions.ts';
import { ABORTS_EVERYWHERE } from '../positions.ts';
import type { TransactionAbort, Transactions } from '../positions.ts';
import { reachBounds } from './client/offsets.ts';
import { hiddenTransactions } from './client/transaction-visibility.ts';
import { abortCoordinated, findCoordinated, listProducers, writeAbortMarker } from './client/transactions.ts';
import type { Coordinated, ProducerState } from './client/transactions.ts';
import type { TopicContext } from './context.ts';
import { countMessages } from './lag.ts';
import { PartitionLog } from './partition-log.ts';
import { unpack } from './unpack.ts';
import { unreachedHoles } from './unreached.ts';

const RUNNING_STATES = /^(Ongoing|Prepare)/;
const MARKER_WAIT_MS = 20_000;
const HIDDEN = 'Kafka keeps no count of committed and aborted transactions.';
const UNNAMED = 'A coordinator did not answer, so some transactions are known only by their producer.';
const ORPHAN_NOTE = 'No coordinator runs a transaction that is named "orphan", so no timeout will end it.';
const MARKER_ONLY =
  'An abort marker discards what it wrote to this topic. Whatever it wrote to other topics stays as it is.';
const MAY_TEAR =
  'If a coordinator still runs it, as with a two-phase commit or after an outage, its producer can commit the rest without these messages.';

/** An open transaction on one partition. With neither `coordinated` nor `notVisible`, it is an orphan. */
interface PartitionHold {
  id: string;
  producer: ProducerState;
  coordinated?: Coordinated;
  notVisible?: NonNullable<TransactionSummary['notVisible']>;
}

interface Holds {
  holds: PartitionHold[];
  /** By partition, why its leader did not answer. */
  failures: Map<number, WeirError>;
  /** Why a coordinator did not answer, so that a hold without one need not be an orphan. */
  doubt?: WeirError | undefined;
}

/** No two transactions begin at one offset, whereas an id and even an epoch can serve many. */
function instanceOf({ producerId, epoch, transactionStart }: ProducerState): string {
  return `${producerId}:${epoch}@${transactionStart}`;
}

function placeOf(producer: ProducerState): string {
  return `${producer.partition} ${instanceOf(producer)}`;
}

function runs({ state, topics }: Coordinated, topic: string, partition: number): boolean {
  return RUNNING_STATES.test(state) && topics.some((one) => one.name === topic && one.partitions.includes(partition));
}

async function findHolds({ cluster, topic }: TopicContext, signal: AbortSignal): Promise<Holds> {
  const failures = new Map<number, WeirError>();
  const open = async (): Promise<ProducerState[]> => {
    const listed = await listProducers(cluster, topic, signal);
    for (const [partition, error] of listed.failures) failures.set(partition, error);
    return listed.producers.filter(({ transactionStart }) => transactionStart >= 0);
  };
  const producers = await open();
  const ids = [...new Set(producers.map(({ producerId }) => producerId))];
  const { known, failure } = await findCoordinated(cluster, ids, signal);
  const isAnyUnlisted = ids.some((id) => !known.has(id));
  const hidden = !isAnyUnlisted
    ? undefined
    : (failure ??
      (await hiddenTransactions(cluster, signal).catch((error: unknown) =>
        isTransient(error) && !signal.aborted ? error : Promise.reject(error),
      )));
  const doubt = hidden instanceof WeirError ? hidden : undefined;
  const notVisible =
    hidden instanceof WeirError ? { reason: `${UNNAMED} ${asSentence(hidden.message)}`, longestLifeMs: null } : hidden;
  const holds = producers.map((producer): PartitionHold => {
    const found = known.get(producer.producerId);
    if (found && runs(found, topic, producer.partition)) return { id: found.id, producer, coordinated: found };
    if (!found && notVisible) return { id: `producer-${producer.producerId}`, producer, notVisible };
    return { id: `orphan-${producer.producerId}`, producer };
  });
  if (holds.every(({ coordinated }) => coordinated)) return { holds, failures };
  // One that ended between the two questions looks like an orphan.
  const stillOpen = new Set((await open()).map(placeOf));
  return { holds: holds.filter(({ producer }) => stillOpen.has(placeOf(producer))), failures, doubt };
}

export function kafkaTransactions(context: TopicContext): Transactions {
  const { cluster, topic } = context;
  return {
    async state(signal) {
      const { holds, failures, doubt } = await findHolds(context, signal);
      const bounds = holds.length > 0 ? (await reachBounds(cluster, topic, signal)).bounds : undefined;
      const describe = async ({
        id,
        producer,
        coordinated,
        notVisible,
      }: PartitionHold): Promise<TransactionSummary> => {
        const { partition, transactionStart } = producer;
        const end = bounds?.get(partition)?.end;
        const source = { ...context, uncommitted: true };
        const counted =
          end === undefined ? undefined : await countMessages(source, partition, [transactionStart, end], signal);
        return {
          id,
          instance: instanceOf(producer),
          topic,
          part: String(partition),
          heldBack: counted ?? (end === undefined ? null : end - transactionStart),
          unit: counted === undefined ? 'offsets' : 'messages',
          startPosition: formatPosition(String(partition), String(transactionStart)),
          openedAt: coordinated?.startedAt ?? null,
          timeoutMs: coordinated?.timeoutMs ?? null,
          topics: coordinated?.topics.map(({ name }) => name).sort() ?? [topic],
          ...(notVisible && { notVisible }),
        };
      };
      holds.sort(
        ({ producer: one }, { producer: other }) =>
          one.partition - other.partition || one.transactionStart - other.transactionStart,
      );
      const unlisted = doubt ? undefined : holds.find(({ notVisible }) => notVisible)?.notVisible;
      const hidden = [
        HIDDEN,
        ...(holds.some(({ coordinated, notVisible }) => !coordinated && !notVisible) ? [ORPHAN_NOTE] : []),
        ...(unlisted ? [`A transaction that is named "producer" is not visible. ${unlisted.reason}`] : []),
      ];
      const unseen = [
        ...describeHoles(await unreachedHoles(context, failures, signal)).map(({ message }) => message),
        ...(doubt ? [`${UNNAMED} ${asSentence(doubt.message)}`] : []),
      ].join(' ');
      return {
        off: null,
        open: await Promise.all(holds.map(describe)),
        counts: [],
        coordinators: [],
        hidden,
        ...(unseen && { unseen }),
      };
    },
  };
}

/** Whether it is open at the same place, and still no coordinator has taken it up. */
async function isUnchanged(
  context: TopicContext,
  { id, producer }: PartitionHold,
  signal: AbortSignal,
): Promise<boolean> {
  const { holds, failures, doubt } = await findHolds(context, signal);
  const failure = failures.get(producer.partition) ?? doubt;
  if (failure) throw failure;
  return holds.some((one) => one.id === id && placeOf(one.producer) === placeOf(producer));
}

/** Waits for the marker, since only the log tells for sure how a transaction ended. */
function checkAborted(context: TopicContext, { id, producer }: PartitionHold, signal: AbortSignal): Promise<void> {
  const { partition, transactionStart: start } = producer;
  const look = async (): Promise<void> => {
    const log = new PartitionLog({ ...context, uncommitted: true }, partition);
    const reading = log.read(String(start), String(start + 1), () => ({ bytes: 1, messages: 1 }), signal);
    const batches = (await Array.fromAsync(reading)).flatMap((block) => [...unpack(block)]);
    // Retention can have removed the first record, which leaves nothing to go by.
    const state = batches.flatMap((batch) => [...batch.records()]).at(0)?.state ?? 'aborted';
    if (state === 'open') throw new WeirError('TIMEOUT', `The abort of ${id} was accepted, but does not show yet.`);
    if (state === 'aborted') return;
    throw new WeirError('BROKER_REFUSED', `The transaction ${id} committed before its abort.`, {
      hint: 'If that was at the very last moment, its producer may have been fenced, and its next transaction aborted.',
    });
  };
  return context.cluster.retrying(look, signal, MARKER_WAIT_MS);
}

export function kafkaAbort(context: TopicContext): TransactionAbort {
  const { cluster, topic } = context;
  return {
    warnings([hold]) {
      if (hold?.notVisible) return [MARKER_ONLY, MAY_TEAR];
      // Only a coordinator knows a timeout.
      return hold?.timeoutMs === null ? [MARKER_ONLY] : [ABORTS_EVERYWHERE];
    },
    async abort(previewed, signal) {
      const { holds: all, failures, doubt } = await findHolds(context, signal);
      const holds = all.filter(({ id, producer, coordinated }) =>
        previewed.some(
          (one) =>
            one.id === id &&
            one.part === String(producer.partition) &&
            one.instance === instanceOf(producer) &&
            one.openedAt === (coordinated?.startedAt ?? null),
        ),
      );
      const [first] = holds;
      // Only a coordinator can abort a transaction without a sight of every partition and every other coordinator.
      const [failure = doubt] = failures.values();
      if (failure && !first?.coordinated) throw failure;
      if (!first) {
        throw new WeirError('PLAN_STALE', `That transaction is no longer open on ${topic}.`, {
          hint: 'Nothing was changed.',
        });
      }
      if (first.coordinated) await abortCoordinated(cluster, first.coordinated, signal);
      else
        for (const hold of holds)
          await writeAbortMarker(cluster, topic, hold.producer, () => isUnchanged(context, hold, signal), signal);
      await checkAborted(context, first, signal);
    },
  };
}
