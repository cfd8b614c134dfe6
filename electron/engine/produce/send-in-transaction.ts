import { fromFailure, hasCode, toFailure, WeirError } from '../../../shared/model/errors.ts';
import type { TransactionalPublish, TransactionalPublisher } from '../../brokers/publish.ts';
import { counted } from '../text/words.ts';
import type { ChangeResult, JobControl } from '../writes/change.ts';
import { NOT_BEGUN } from './checkpoint.ts';
import type { ProduceCheckpoint } from './checkpoint.ts';
import type { MessageSource } from './message-source.ts';
import { inWindows, lineResult, sendWindow } from './send-window.ts';
import type { LineResult } from './send-window.ts';

const TRANSACTION_TIMEOUT_MS = 120_000;

async function writeAll(
  transaction: TransactionalPublisher,
  source: MessageSource,
  job: JobControl,
): Promise<LineResult[]> {
  const results: LineResult[] = [];
  for await (const window of inWindows(source.messages(0, job.signal))) {
    await job.checkConnections();
    for (const result of await sendWindow(transaction, source, window, job)) {
      const { error, line } = result;
      if (error) throw fromFailure({ ...error, message: `Nothing was committed. Line ${line}: ${error.message}` });
      results.push(result);
    }
    job.signal.throwIfAborted();
    job.note(`${counted(results.length, 'message')} written, not yet committed`);
  }
  return results;
}

/** An earlier run asked for the commit and got no answer, so a second transaction could store everything twice. */
async function reportUnconfirmedCommit(source: MessageSource, job: JobControl): Promise<ChangeResult> {
  const note = 'The job stopped while it was committing, so either all of its messages are stored or none.';
  const error = toFailure(
    new WeirError('CONNECTION_LOST', note, { hint: 'Weir has not sent them again. Look for one in the topic.' }),
  );
  for await (const lines of source.lines(0))
    await job.report(lines.map((line) => lineResult(source, line, { outcome: 'unknown', error })));
  return { note };
}

/** No message counts as sent until the commit is confirmed. A run that stopped before the commit has stored nothing. */
export async function sendInTransaction(
  capability: TransactionalPublish,
  source: MessageSource,
  checkpoint: ProduceCheckpoint,
  job: JobControl,
): Promise<ChangeResult> {
  if (checkpoint.begun) return reportUnconfirmedCommit(source, job);
  if (checkpoint.line > 0) return { note: `Sent ${counted(checkpoint.counts.sent, 'message')}.` };
  await using transaction = await capability.begin(TRANSACTION_TIMEOUT_MS, job.permit);
  const results = await writeAll(transaction, source, job);
  await job.checkConnections();
  job.signal.throwIfAborted();
  await job.saveCheckpoint({ ...NOT_BEGUN, begun: { line: source.lastLine, at: Date.now() } });
  try {
    await transaction.commit();
  } catch (cause) {
    const error = toFailure(cause);
    if (capability.refusalIsFinal && hasCode(cause, 'BROKER_REFUSED', 'NOT_ALLOWED', 'NO_RESPONDERS')) {
      await job.saveCheckpoint(NOT_BEGUN);
      throw fromFailure({ ...error, message: `Nothing was committed. ${error.message}` });
    }
    await job.report(results.map((result) => ({ ...result, outcome: 'unknown', error })));
    throw cause;
  }
  const counts = { ...NOT_BEGUN.counts, sent: results.length };
  await job.report(results, { ...NOT_BEGUN, line: source.lastLine, counts });
  return { note: `Sent ${counted(results.length, 'message')}.`, result: { transactionId: transaction.id } };
}
