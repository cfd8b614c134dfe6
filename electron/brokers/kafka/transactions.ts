import { describeHoles } from '../../../shared/model/coverage.ts';
import { asSentence, WeirError } from '../../../shared/model/errors.ts';
import { formatPosition } from '../../../shared/model/offset.ts';
import type { TransactionSummary } from '../../../shared/model/transactions.ts';
import type { TransactionAbort, Transactions } from '../positions.ts';
import { reachBounds } from './client/offsets.ts';
import { claimTransactionalId, findCoordinated, listProducers, writeAbortMarker } from './client/transactions.ts';
import type { Coordinated, ProducerState } from './client/transactions.ts';
import type { TopicContext } from './context.ts';
import { countMessages } from './lag.ts';
import { unreachedHoles } from './unreached.ts';

const STATE_TOPIC = '__transaction_state';
const RUNNING_STATES = /^(Ongoing|Prepare)/;
const HIDDEN = ['Kafka keeps no count of committed and aborted transactions.'];
const UNNAMED = 'A coordinator did not answer, so some transactions are known only by their producer.';
const ORPHAN_NOTE = 'No coordinator runs a transaction that is named "orphan", so no timeout will end it.';

/** An open transaction on one partition, with its coordinator's account of it unless it is an orphan. */
interface PartitionHold {
  id: string;
  producer: ProducerState;
  coordinated: Coordinated | undefined;
}

interface Holds {
  holds: PartitionHold[];
  /** By partition, why its leader did not answer. */
  failures: Map<number, WeirError>;
  /** Why a coordinator did not answer, so that a hold without one need not be an orphan. */
  doubt?: WeirError | undefined;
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
  const { known, failure: doubt } = await findCoordinated(cluster, ids, signal);
  const holds = producers.map((producer): PartitionHold => {
    const found = known.get(producer.producerId);
    const covers = found?.topics.some(
      ({ name, partitions }) => name === topic && partitions.includes(producer.partition),
    );
    const coordinated = found && covers && RUNNING_STATES.test(found.state) ? found : undefined;
    return { id: coordinated?.id ?? `${doubt ? 'producer' : 'orphan'}-${producer.producerId}`, producer, coordinated };
  });
  if (holds.every(({ coordinated }) => coordinated)) return { holds, failures };
  // One that ended between the two questions looks like an orphan.
  const placeOf = ({ partition, transactionStart }: ProducerState): string => `${partition} ${transactionStart}`;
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
        producer: { partition, transactionStart },
        coordinated,
      }: PartitionHold): Promise<TransactionSummary> => {
        const end = bounds?.get(partition)?.end;
        const source = { ...context, uncommitted: true };
        const counted =
          end === undefined ? undefined : await countMessages(source, partition, [transactionStart, end], signal);
        return {
          id,
          topic,
          part: String(partition),
          heldBack: counted ?? (end === undefined ? null : end - transactionStart),
          unit: counted === undefined ? 'offsets' : 'messages',
          startPosition: formatPosition(String(partition), String(transactionStart)),
          openedAt: coordinated?.startedAt ?? null,
          timeoutMs: coordinated?.timeoutMs ?? null,
          topics: coordinated?.topics.map(({ name }) => name).sort() ?? [topic],
        };
      };
      holds.sort(
        ({ producer: one }, { producer: other }) =>
          one.partition - other.partition || one.transactionStart - other.transactionStart,
      );
      const hidden = doubt || holds.every(({ coordinated }) => coordinated) ? HIDDEN : [...HIDDEN, ORPHAN_NOTE];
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

/** The transactions of a coordinator that is away are not listed either, and are no orphans. */
async function checkCoordinatorsPresent({ cluster }: TopicContext, signal: AbortSignal): Promise<void> {
  const [states] = (await cluster.metadata([STATE_TOPIC], signal)).topics;
  if (!states?.partitions.some(({ leader }) => leader < 0)) return;
  throw new WeirError(
    'BROKER_UNAVAILABLE',
    'A transaction coordinator is away, so Weir cannot be sure that this is an orphan.',
  );
}

export function kafkaAbort(context: TopicContext): TransactionAbort {
  const { cluster, topic } = context;
  return {
    async abort(id, signal) {
      const { holds: all, failures, doubt } = await findHolds(context, signal);
      const holds = all.filter((hold) => hold.id === id);
      const [first] = holds;
      // Only a coordinator can abort a transaction without a sight of every partition and every other coordinator.
      const [failure = doubt] = failures.values();
      if (failure && !first?.coordinated) throw failure;
      if (!first) throw new WeirError('NOT_FOUND', `No transaction ${id} is open on ${topic}.`);
      if (!first.coordinated) {
        await checkCoordinatorsPresent(context, signal);
        for (const { producer } of holds) await writeAbortMarker(cluster, topic, producer, signal);
      } else if (first.coordinated.state === 'PrepareCommit') {
        throw new WeirError(
          'BROKER_REFUSED',
          `The transaction ${id} is being committed, and can no longer be aborted.`,
        );
      } else {
        await claimTransactionalId(cluster, id, first.coordinated.timeoutMs, signal);
      }
    },
  };
}
