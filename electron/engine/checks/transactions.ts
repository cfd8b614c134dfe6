import { isAhead } from '../../../shared/model/clock.ts';
import { asSentence, fromFailure } from '../../../shared/model/errors.ts';
import { NO_TIME } from '../../../shared/model/message.ts';
import type { TransactionsReport } from '../../../shared/model/transactions.ts';
import { mapLimited } from '../../async/flow.ts';
import { edgeOfEach, PARTS_AT_ONCE } from '../consumers/standing.ts';
import { planRange, survey } from '../scan/plan.ts';
import { watchTransactions } from '../transactions/watch.ts';
import { describeSpan, milliseconds } from './time.ts';
import { allOf, atMost, failed, passed } from './verdict.ts';
import type { CheckBench, Verdict } from './verdict.ts';

type Hold = TransactionsReport['open'][number];

/** A transaction first wrote to a part after the last message that can be read there, and after the part was made. */
async function heldNoEarlierThan(bench: CheckBench, hold: Hold, signal: AbortSignal): Promise<number> {
  const territory = await survey(bench, hold.topic, { parts: [hold.part] }, signal);
  const { lanes } = await planRange(bench, [territory], {}, signal);
  const [last] = await edgeOfEach(bench, lanes, 'backward', signal);
  if (last && last.time !== NO_TIME && !isAhead(last.time)) return last.time;
  return territory.layout.parts.find(({ id }) => id === hold.part)?.createdAt ?? -Infinity;
}

async function judgeHold(bench: CheckBench, hold: Hold, max: string, signal: AbortSignal): Promise<Verdict> {
  const { id, topic, part, openedAt, seenSince } = hold;
  const { partNoun, onePart } = await bench.connection.topic(topic, signal);
  const place = onePart ? topic : `${partNoun} ${part} of ${topic}`;
  const subject = `${id === null ? 'A transaction' : `Transaction ${id}`} on ${place}`;
  const limit = milliseconds(max);
  const judge = (since: number, bound: string): Verdict => {
    const age = Date.now() - since;
    return atMost(age, limit, `${subject} has been open for ${bound}${describeSpan(age)}`, max);
  };
  if (openedAt !== null) return judge(openedAt, '');
  const atLeast = judge(seenSince, 'at least ');
  if (!atLeast.passed) return atLeast;
  const earliest = await heldNoEarlierThan(bench, hold, signal);
  if (Date.now() - earliest <= limit) return judge(earliest, 'at most ');
  return failed(`${subject} is open, and may be older than ${max}: the broker does not reveal its age.`);
}

/** One transaction can hold many parts and topics back. Where its age is known, that is the same in all of them. */
function onceEach(open: Hold[]): Hold[] {
  const groups = Map.groupBy(open, (hold) =>
    hold.id === null || hold.openedAt === null ? hold : `${hold.id} ${hold.openedAt}`,
  );
  return [...groups.values()].map((holds) => holds.find(({ topic, topics }) => topics.includes(topic)) ?? holds[0]!);
}

export async function judgeHolds(
  bench: CheckBench,
  { topic, max }: { topic?: string | undefined; max: string },
  signal: AbortSignal,
): Promise<Verdict> {
  for await (const event of watchTransactions(bench.connection, topic, signal)) {
    if ('stale' in event) throw fromFailure(event.stale);
    const { open, off, incomplete } = event.current;
    const verdicts = await mapLimited(onceEach(open), PARTS_AT_ONCE, (hold) => judgeHold(bench, hold, max, signal));
    verdicts.push(...incomplete.map((cause) => failed(`Not everything could be looked at. ${asSentence(cause)}`)));
    if (verdicts.length > 0) return allOf(verdicts);
    return passed(['No transaction is open.', off].filter(Boolean).join(' '));
  }
  throw signal.reason;
}
