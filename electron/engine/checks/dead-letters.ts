import type { CheckOf } from '../../../shared/model/check-file.ts';
import { describeHoles } from '../../../shared/model/coverage.ts';
import type { QueueSummary } from '../../../shared/model/dead-letter.ts';
import { asSentence, fromFailure, WeirError } from '../../../shared/model/errors.ts';
import { abridged, counted } from '../changes/words.ts';
import { required } from '../handlers/topics.ts';
import { isOutstanding } from '../letters/letter.ts';
import { Pile } from '../letters/pile.ts';
import { describeQueue, listQueues } from '../letters/queues.ts';
import { atMost, failed } from './verdict.ts';
import type { CheckBench, Judge } from './verdict.ts';

async function findQueues(
  bench: CheckBench,
  { queue, topic }: CheckOf<'dead-letters'>,
  signal: AbortSignal,
): Promise<{ queues: QueueSummary[]; unseen: string[] }> {
  const { connection, store } = bench;
  if (queue !== undefined) {
    const named = await connection.topic(queue, signal);
    required(named, 'deadLetters');
    const found = await describeQueue(bench, store, named, signal);
    if (found) return { queues: [found], unseen: [] };
    throw new WeirError('INVALID_INPUT', `Weir does not know ${named.summary.name} as a dead-letter queue.`, {
      hint: 'If it is one, say so with `weir dlq mark`. If it is where letters come from, name it as "topic".',
    });
  }
  const namespaces = topic === undefined ? undefined : [(await connection.topic(topic, signal)).summary.namespace];
  const events = await Array.fromAsync(listQueues(bench, store, { namespaces, namesOnly: false }, signal));
  return {
    queues: events.flatMap((event) => ('queue' in event && event.queue.role === 'dead' ? [event.queue] : [])),
    unseen: events.flatMap((event) => ('queue' in event ? [] : Object.values(event).map(asSentence))),
  };
}

/** A queue can serve many topics, so each letter is asked where it came from. One that does not say is counted. */
async function waitingFrom(
  bench: CheckBench,
  queue: string,
  topic: string,
  signal: AbortSignal,
): Promise<{ count: number; omissions: string[] }> {
  const pile = new Pile(bench, bench.store, { queue });
  try {
    await Array.fromAsync(pile.fill(signal));
    await pile.recall();
    const waiting = pile.letters.filter((letter) => (letter.source ?? topic) === topic && isOutstanding(letter));
    return { count: waiting.length, omissions: pile.omissions() };
  } finally {
    await pile.close();
  }
}

export const judgeDeadLetters: Judge<'dead-letters'> = async (bench, check, signal) => {
  const { queues, unseen } = await findQueues(bench, check, signal);
  const counts: { name: string; count: number }[] = [];
  for (const { name, notReplayed, failure, coverage } of queues) {
    if (failure && check.queue !== undefined) throw fromFailure(failure);
    if (notReplayed === null) unseen.push(asSentence(`${name}: ${failure?.message}`));
    const { count, omissions } =
      notReplayed && check.topic !== undefined
        ? await waitingFrom(bench, name, check.topic, signal)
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
