// The probe's steps for dead letters and transactions.

import { offered } from '../../../brokers/adapter.ts';
import type { Consuming } from '../../../brokers/probing.ts';
import type { NewTopic } from '../../../brokers/management.ts';
import type { TransactionalPublisher } from '../../../brokers/publish.ts';
import { conventionsOf } from '../../dead-letters/records.ts';
import { ProbeReceiver, textOf } from './probe-receiver.ts';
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
      const { message } = await letters.waitFor('refused');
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
  test: (probeRun: ProbeRun & { receiver: ProbeReceiver }, open: TransactionalPublisher) => Promise<string>,
): ProbeAction {
  return {
    name,
    async run(probeRun) {
      const { transactionalPublish } = probeRun.topic.capabilities;
      if ('absent' in transactionalPublish) return { skipped: transactionalPublish.absent };
      const off = (await offered(probeRun.topic, 'transactions')?.state(probeRun.signal))?.off;
      if (off) return { skipped: off };
      using receiver = new ProbeReceiver(probeRun.scanContext, probeRun.topic.summary.name, probeRun.signal);
      return await test(
        { ...probeRun, receiver },
        await probeRun.scratch.keep(transactionalPublish.begin(TRANSACTION_MS, probeRun.permit)),
      );
    },
  };
}

export const transactionSteps: ProbeAction[] = [
  inTransaction('commit', async ({ receiver }, transaction) => {
    await send(transaction, 'transaction', 'committed');
    await transaction.commit();
    await receiver.waitFor('committed');
    return 'A committed message was delivered.';
  }),
  inTransaction('abort', async ({ receiver, publisher }, transaction) => {
    await send(transaction, 'transaction', 'aborted');
    await transaction[Symbol.asyncDispose]();
    // This message has the same key, so the aborted one would arrive before it if it were delivered.
    await send(publisher, 'transaction', 'after the abort');
    await receiver.waitFor('after the abort');
    if (receiver.has('aborted')) throw new Error('A message of an aborted transaction was delivered.');
    return 'An aborted message was not delivered, and the next one was.';
  }),
];
