import type { JsonValue, ResourceRef } from '../../../../shared/model/change.ts';
import { describeAmount } from '../../../../shared/model/consumers.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import { waitBeforeAbort } from '../../../../shared/model/transactions.ts';
import type {
  BrokerTransactionState,
  TransactionSummary,
  TransactionsReport,
} from '../../../../shared/model/transactions.ts';
import { Backoff } from '../../../async/backoff.ts';
import { scope } from '../../../async/flow.ts';
import type { Topic } from '../../../brokers/adapter.ts';
import { required } from '../../connections/capabilities.ts';
import { openTopic } from '../../connections/context.ts';
import type { Planner } from '../../writes/planner.ts';
import { answered, readBack } from '../../writes/topic-facts.ts';
import { withFirstSeen } from './watch.ts';

const END_WAIT_MS = 20_000;

async function readTransactions(topic: Topic, signal: AbortSignal): Promise<BrokerTransactionState> {
  using sampling = scope(signal);
  return await required(topic, 'transactions').state(sampling.signal);
}

/** Equal for two looks only if they saw one transaction, which wrote to no further place in between. */
function extentOf(holds: TransactionSummary[]): JsonValue {
  return holds.map(({ part, instance, startPosition, openedAt, topics }) => ({
    part,
    instance: instance ?? null,
    startPosition,
    openedAt,
    topics: topics.toSorted(),
  }));
}

function checkCannotBeRunning(id: string, holds: TransactionsReport['open']): void {
  const waitMs = waitBeforeAbort(holds, Date.now());
  if (waitMs === 0) return;
  const { reason } = holds.find(({ notVisible }) => notVisible)!.notVisible!;
  const hint =
    waitMs === Infinity
      ? undefined
      : `If it is still open at ${new Date(Date.now() + waitMs).toISOString()}, it has outlived any timeout and can be aborted.`;
  const message = `The transaction ${id} is not visible, and an abort could discard a part of it while the rest commits. ${reason}`;
  throw new WeirError('NOT_ALLOWED', message, { hint });
}

export const planAbort: Planner<'transactions.abort'> = async (input, context) => {
  const { id } = input;
  const { connection, topic } = await openTopic(input, context);
  const { name } = topic.summary;
  const aborting = required(topic, 'transactionAbort');
  const withId = <Hold extends TransactionSummary>({ open }: { open: Hold[] }): Hold[] =>
    open.filter((one) => one.id === id);
  const state = await readTransactions(topic, context.signal);
  const seen = await withFirstSeen(connection, topic, state, context.signal);
  const holds = withId(state);
  const [first] = holds;
  if (!first) {
    const unlisted = [...new Set(state.open.flatMap((one) => (one.notVisible ? [one.id] : [])))];
    const doubt = unlisted.length > 0 ? ` Some are open and not visible: ${unlisted.join(', ')}.` : '';
    throw new WeirError(
      'NOT_FOUND',
      `No transaction ${id} is ${doubt || state.unseen ? 'known to be ' : ''}open on ${name}.${doubt}`,
      {
        remedy: { kind: 'list', what: 'transactions' },
      },
    );
  }
  checkCannotBeRunning(id, withId(seen));
  const resource: ResourceRef = { kind: 'transaction', name: id, instance: first.instance ?? id };
  const isOpen = async (signal: AbortSignal): Promise<boolean> => {
    const now = await readTransactions(topic, signal);
    const isAmong = withId(now).some((one) =>
      holds.some(({ part, instance }) => part === one.part && instance === one.instance),
    );
    if (!isAmong && now.unseen) throw new WeirError('BROKER_UNAVAILABLE', now.unseen);
    return isAmong;
  };
  return {
    connection,
    topic: name,
    title: `Abort the transaction ${id}`,
    facts: [
      ['Opened', first.openedAt === null ? 'unknown' : new Date(first.openedAt).toISOString()],
      ['Has written to', first.timeoutMs === null ? `${name}, and perhaps other topics` : first.topics.join(', ')],
      ...holds.map(({ part, heldBack, unit }): [string, string] => [
        `Holds back in ${topic.partNoun} ${part}`,
        heldBack === null ? 'unknown' : describeAmount(heldBack, unit),
      ]),
    ],
    detail: null,
    warnings: aborting.warnings(holds),
    confirm: holds.some(({ notVisible }) => notVisible) ? name : undefined,
    resources: [{ ...resource, lease: 'exclusive' }],
    effects: [{ resource, fact: 'state', before: 'open', after: 'aborted' }],
    preconditions: [
      {
        resource,
        fact: 'instance',
        expected: extentOf(holds),
        text: `The transaction ${id} is open, is not a later one with that id, and has written nowhere new.`,
        observe: async (signal) => extentOf(withId(await readTransactions(topic, signal))),
      },
    ],
    async apply({ signal, permit }) {
      await answered(aborting.abort(holds, signal, permit));
      const from = holds.map(({ part, startPosition }) => ({ part, startPosition }));
      const aborted = { note: `Aborted the transaction ${id}.`, result: { id, parts: from } };
      return readBack(aborted, async () => {
        const deadline = Date.now() + END_WAIT_MS;
        for (
          const backoff = new Backoff({ initialMs: 25, maxMs: 1000 });
          await isOpen(signal);
          await backoff.wait(signal)
        )
          if (Date.now() > deadline) return `the transaction ${id} still holds ${name} back`;
        return aborted;
      });
    },
  };
};
