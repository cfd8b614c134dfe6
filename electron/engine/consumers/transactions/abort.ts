import { describeAmount } from '../../../../shared/model/consumers.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import type { TransactionSummary } from '../../../../shared/model/transactions.ts';
import { scope } from '../../../async/flow.ts';
import type { Planner } from '../../writes/planner.ts';
import { required } from '../../connections/capabilities.ts';
import { openTopic } from '../../connections/context.ts';

export const planAbort: Planner<'transactions.abort'> = async (input, context) => {
  const { id } = input;
  const { connection, topic } = await openTopic(input, context);
  const aborting = required(topic, 'transactionAbort');
  const find = async (signal: AbortSignal): Promise<TransactionSummary[]> => {
    using sampling = scope(signal);
    return (await required(topic, 'transactions').state(sampling.signal)).open.filter((one) => one.id === id);
  };
  const holds = await find(context.signal);
  const [first] = holds;
  if (!first) {
    throw new WeirError('NOT_FOUND', `No transaction ${id} is open on ${topic.summary.name}.`, {
      remedy: { kind: 'list', what: 'transactions' },
    });
  }
  return {
    connection,
    topic: topic.summary.name,
    title: `Abort the transaction ${id}`,
    facts: [
      ['Opened', first.openedAt === null ? 'unknown' : new Date(first.openedAt).toISOString()],
      ['Has written to', first.topics.join(', ')],
      ...holds.map(({ part, heldBack, unit }): [string, string] => [
        `Holds back in ${topic.partNoun} ${part}`,
        heldBack === null ? 'unknown' : describeAmount(heldBack, unit),
      ]),
    ],
    detail: null,
    warnings: ['Everything that it wrote is discarded, on every topic, and its producer can no longer commit it.'],
    preconditions: [
      { text: `The transaction ${id} is open.`, holds: async (signal) => (await find(signal)).length > 0 },
    ],
    lease: `transaction ${id}`,
    async apply({ signal, permit }) {
      await aborting.abort(id, signal, permit);
      return { note: `Aborted the transaction ${id}.`, result: { id } };
    },
  };
};
