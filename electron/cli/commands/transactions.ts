import type { Command } from 'commander';
import { describeAmount } from '../../../shared/model/consumers.ts';
import { fromFailure, WeirError } from '../../../shared/model/errors.ts';
import type { TransactionsReport } from '../../../shared/model/transactions.ts';
import { addWriteOptions, applyPlan } from '../apply-plan.ts';
import type { WriteOptions } from '../apply-plan.ts';
import type { Invocation } from '../invocation.ts';
import { brokerWords, partColumn, partHeading } from '../vocabulary.ts';

async function sample(run: Invocation, topic: string | undefined): Promise<TransactionsReport> {
  for await (const event of run.api.stream(
    'transactions.watch',
    { connection: await run.connection(), topic },
    run.signal,
  )) {
    if ('stale' in event) throw fromFailure(event.stale);
    const { off, incomplete } = event.current;
    if (off) run.warn('TRANSACTIONS_OFF', off);
    for (const cause of incomplete) run.warn('INCOMPLETE', cause);
    if (incomplete.length > 0) run.status = 4;
    return event.current;
  }
  throw new WeirError('CANCELLED', 'Cancelled.');
}

function seconds(ms: number): string {
  return `${Math.round(ms / 1000).toLocaleString('en')} s`;
}

export function addTransactionCommands(program: Command, run: Invocation): void {
  const transactions = program
    .command('transactions')
    .description('list open transactions and what they hold back, or abort one')
    .argument('[topic]')
    .action(async (topic: string | undefined) => {
      const { open, hidden, incomplete, sampledAt } = await sample(run, topic);
      const words = await brokerWords(run);
      const partOf = ({ part }: { part: string }): string => part;
      await run.list(
        open,
        {
          ID: ({ id, notVisible }) => (notVisible ? `${id} (not visible)` : (id ?? '(hidden)')),
          [words.topic.toUpperCase()]: (one) => one.topic,
          ...(topic === undefined ? { [words.anyPart.toUpperCase()]: partOf } : await partColumn(run, topic, partOf)),
          'HELD BACK': ({ heldBack, unit }) => (heldBack === null ? 'unknown' : describeAmount(heldBack, unit)),
          FROM: ({ startPosition, heldBack }) => startPosition ?? (heldBack === null ? 'unknown' : 'the start'),
          AGE: ({ openedAt, seenSince }) =>
            openedAt === null ? `at least ${seconds(sampledAt - seenSince)}` : seconds(sampledAt - openedAt),
          TIMEOUT: ({ timeoutMs }) => (timeoutMs === null ? 'unknown' : seconds(timeoutMs)),
          ...(open.some(({ holder }) => holder !== undefined) && {
            STALLS: ({ stalled = [] }) => stalled.join(', ') || '-',
            'OPENED BY': ({ holder }) => holder ?? '-',
          }),
        },
        incomplete.length > 0 ? 'Weir cannot tell whether a transaction is open.' : 'No open transactions.',
      );
      if (open.length > 0) for (const sentence of hidden) run.warn('NOT_REVEALED', sentence);
    });

  transactions
    .command('counts')
    .description("show the broker's counts for each segment or partition, since it loaded it")
    .argument('<topic>')
    .action(async (topic: string) => {
      const { counts } = await sample(run, topic);
      await run.list(
        counts,
        {
          [await partHeading(run, topic)]: ({ part }) => part,
          OPEN: ({ open }) => String(open),
          COMMITTED: ({ committed }) => String(committed),
          ABORTED: ({ aborted }) => String(aborted),
        },
        'The broker gives no counts.',
      );
    });

  transactions
    .command('coordinators')
    .description('list the transaction coordinators')
    .argument('[topic]')
    .action(async (topic: string | undefined) => {
      const { coordinators } = await sample(run, topic);
      await run.list(
        coordinators,
        {
          ID: ({ id }) => id,
          STATE: ({ state }) => state,
          BROKER: ({ broker }) => broker ?? '-',
          OPEN: ({ open }) => String(open ?? '-'),
        },
        'The broker names no coordinators.',
      );
    });

  const abort = transactions
    .command('abort')
    .description('abort an open transaction')
    .argument('<topic>')
    .argument('<id>');
  addWriteOptions(abort).action(async (topic: string, id: string, options: WriteOptions) => {
    const plan = await run.api.call(
      'transactions.abort',
      { connection: await run.connection(), topic, id },
      run.signal,
    );
    await applyPlan(run, plan, options);
  });
}
