import type { PulsarSession } from '../../pulsar-client/core/session.ts';
import type { CreationTimeReader } from './creation-times.ts';
import type { Readers } from './readers.ts';
import type { TransactionCounter } from './transaction-counts.ts';

/** What all the topics of one adapter share. */
export interface PulsarContext {
  session: PulsarSession;
  creationTimes: CreationTimeReader;
  readers: Readers;
  transactionCounter: TransactionCounter;
}
