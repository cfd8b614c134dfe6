import type { CheckOf } from '../../../shared/model/check-file.ts';
import { describeHoles } from '../../../shared/model/coverage.ts';
import type { QueueSummary } from '../../../shared/model/dead-letter.ts';
import { asSentence, fromFailure, WeirError } from '../../../shared/model/errors.ts';
import { abridged, counted } from '../text/words.ts';
import { required } from '../connections/capabilities.ts';
import { isOutstanding } from '../dead-letters/letter.ts';
import { MessageSet } from '../dead-letters/message-set.ts';
import { describeQueue, listQueues } from '../dead-letters/inbox.ts';
import { atMost, failed } from './verdict.ts';
import type { CheckContext, CheckRunner } from './verdict.ts';

async function findQueues(
  scanContext: CheckContext,
  { queue, topic }: CheckOf<'dead-letters'>,
  signal: AbortSignal,
): Promise<{ queues: QueueSummary[]; unseen: string[] }> {
  const { connection, store } = scanContext;
  if (queue !== undefined) {
    const named = await connection.topic(queue, signal);
    required(named, 'deadLetters');
    const found = await describeQueue(scanContext, store, named, signal);
    if (found) return { queues: [found], unseen: [] };
    throw new WeirError('INVALID_INPUT', `Weir does not know ${named.summary.name} as a dead-letter queue.`, {
      remedy: { kind: 'markQueue' },
      hint: 'If it is where letters come from, name it as "topic".',
    });
  }
  const namespaces = topic === undefined ? undefined : [(await connection.topic(topic, signal)).summary.namespace];
  const events = await Array.fromAsync(listQueues(scanContext, store, { namespaces, namesOnly: false }, signal));
  return {
    queues: events.flatMap((event) => ('queue' in event && event.queue.role === 'dead' ? [event.queue] : [])),
    unseen: events.flatMap((event) => ('queue' in event ? [] : Object.values(event).map(asSentence))),
  };
}

/**
 * Counts the waiting letters that came from one topic, since a queue can serve many. A letter that names no source is
 * counted too.
 */
async function waitingFrom(
  scanContext: CheckContext,
  queue: string,
  topic: string,
  signal: AbortSignal,
): Promise<{ count: number; omissions: string[] }> {
  const messageSet = new MessageSet(scanContext, scanContext.store, { queue });
  try {
    await Array.fromAsync(messageSet.fill(signal));
    await messageSet.readJournal();
    const waiting = messageSet.letters.filter((letter) => (letter.source ?? topic) === topic && isOutstanding(letter));
    return { count: waiting.length, omissions: messageSet.omissions() };
  } finally {
    await messageSet.close();
  }
}

export const checkDeadLetters: CheckRunner<'dead-letters'> = async (scanContext, check, signal) => {
  const { queues, unseen } = await findQueues(scanContext, check, signal);
  const counts: { name: string; count: number }[] = [];
  for (const { name, notReplayed, failure, coverage } of queues) {
    if (failure && check.queue !== undefined) throw fromFailure(failure);
    if (notReplayed === null) unseen.push(asSentence(`${name}: ${failure?.message}`));
    const { count, omissions } =
      notReplayed && check.topic !== undefined
        ? await waitingFrom(scanContext, name, check.topic, signal)
        : { count: notReplayed ?? 0, omissions: describeHoles(coverage?.holes ?? []).map(({ message }) => message) };
    unseen.push(...omissions);
    if (count > 0) counts.push({ name, count });
  }
  counts.sort((one, other) => other.count - one.count);
  const total = counts.reduce((sum, { count }) => sum + count, 0);
  const finding = `${counted(total, 'dead letter waits', 'dead letters wait')}`;
  const verdict = atMost(total, check.max, finding, check.max.toLocaleString('en'));
  if (verdict.passed && unseen.length > 0) return failed(`The number of dead letters is unknown. ${abridged(unseen)}`);
  const places = counts.map(({ name, count }) => `${name} has ${count.toLocaleString('en')}.`);
  return { ...verdict, detail: `${verdict.detail} ${abridged([...places, ...unseen])}`.trim() };
};
