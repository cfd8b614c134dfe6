// The steps in which a message ends otherwise than by being consumed.

import { offered } from '../../../brokers/adapter.ts';
import type { Consuming } from '../../../brokers/probing.ts';
import type { NewTopic } from '../../../brokers/management.ts';
import type { TransactionalPublisher } from '../../../brokers/publish.ts';
import { conventionsOf } from '../../dead-letters/records.ts';
import { ProbeReceiver, textOf } from './listener.ts';
import { send } from './probe-run.ts';
import type { ProbeAction, ProbeRun } from './probe-run.ts';

const TRANSACTION_MS = 60_000;

export function deadLetterStep(consuming: Consuming, wanted: NewTopic): ProbeAction {
  return {
    name: 'dead letter',
    async run({ scanContext, scratch, topic, publisher, signal, permit }) {
      const { name } = topic.summary;
      const queue = await scratch.create(wanted, signal);
      using letters = new ProbeReceiver(scanContext, wanted.name, signal);
      await using _ = await scratch.keep(consuming.refuseAll(name, wanted.name, signal, permit));
      await send(publisher, 'refused', 'refused');
      const { message } = await letters.hear('refused');
      const bytes = (text: string | undefined): Buffer | null => (text === undefined ? null : Buffer.from(text));
      const headers = message.headers.map(([header, value]): [string, Buffer | null] => [header, bytes(textOf(value))]);
      const record = { key: bytes(textOf(message.key)), value: bytes(textOf(message.value)), headers };
      const origins = conventionsOf(queue).map((convention) => convention.read(record)?.origin?.topic);
      if (textOf(message.key) !== 'refused' || !origins.includes(name)) {
        throw new Error('The dead letter has lost its key, or does not name the topic that it came from.');
      }
      return 'A refused message reached the dead-letter queue, with its key and its origin.';
    },
  };
}

function inTransaction(
  name: string,
  test: (trial: ProbeRun & { listener: ProbeReceiver }, open: TransactionalPublisher) => Promise<string>,
): ProbeAction {
  return {
    name,
    async run(trial) {
      const { transactionalPublish } = trial.topic.capabilities;
      if ('absent' in transactionalPublish) return { skipped: transactionalPublish.absent };
      const off = (await offered(trial.topic, 'transactions')?.state(trial.signal))?.off;
      if (off) return { skipped: off };
      using listener = new ProbeReceiver(trial.scanContext, trial.topic.summary.name, trial.signal);
      return await test(
        { ...trial, listener },
        await trial.scratch.keep(transactionalPublish.begin(TRANSACTION_MS, trial.permit)),
      );
    },
  };
}

export const transactionSteps: ProbeAction[] = [
  inTransaction('commit', async ({ listener }, transaction) => {
    await send(transaction, 'transaction', 'committed');
    await transaction.commit();
    await listener.hear('committed');
    return 'A committed message was delivered.';
  }),
  inTransaction('abort', async ({ listener, publisher }, transaction) => {
    await send(transaction, 'transaction', 'aborted');
    await transaction[Symbol.asyncDispose]();
    // It has the same key, so once it is here the aborted one would have been.
    await send(publisher, 'transaction', 'after the abort');
    await listener.hear('after the abort');
    if (listener.has('aborted')) throw new Error('A message of an aborted transaction was delivered.');
    return 'An aborted message was not delivered, and the next one was.';
  }),
];
