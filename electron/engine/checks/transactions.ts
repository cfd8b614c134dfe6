import { isAhead } from '../../../shared/model/clock.ts';
import { asSentence, fromFailure } from '../../../shared/model/errors.ts';
import { NO_TIME } from '../../../shared/model/message.ts';
import type { TransactionsReport } from '../../../shared/model/transactions.ts';
import { mapLimited } from '../../async/flow.ts';
import { firstHitOfEach, PARTS_AT_ONCE } from '../consumers/position.ts';
import { planRange, resolveScope } from '../scan/plan.ts';
import { watchTransactions } from '../consumers/transactions/watch.ts';
import { describeSpan, milliseconds } from './time.ts';
import { allOf, atMost, failed, passed } from './verdict.ts';
import type { CheckContext, CheckVerdict } from './verdict.ts';

type HoldingTransaction = TransactionsReport['open'][number];

/**
 * The earliest time at which a transaction can have begun to hold a part: that of the last readable message, or else of
 * the part's creation.
 */
async function heldNoEarlierThan(
  scanContext: CheckContext,
  hold: HoldingTransaction,
  signal: AbortSignal,
): Promise<number> {
  const scanScope = await resolveScope(scanContext, hold.topic, { parts: [hold.part] }, signal);
  const { partRanges } = await planRange(scanContext, [scanScope], {}, signal);
  const [last] = await firstHitOfEach(scanContext, partRanges, 'backward', signal);
  if (last && last.time !== NO_TIME && !isAhead(last.time)) return last.time;
  return scanScope.layout.parts.find(({ id }) => id === hold.part)?.createdAt ?? -Infinity;
}

async function checkHold(
  scanContext: CheckContext,
  hold: HoldingTransaction,
  max: string,
  signal: AbortSignal,
): Promise<CheckVerdict> {
  const { id, topic, part, openedAt, seenSince } = hold;
  const { partNoun, onePart } = await scanContext.connection.topic(topic, signal);
  const place = onePart ? topic : `${partNoun} ${part} of ${topic}`;
  const subject = `${id === null ? 'A transaction' : `Transaction ${id}`} on ${place}`;
  const limit = milliseconds(max);
  const evaluate = (since: number, bound: string): CheckVerdict => {
    const age = Date.now() - since;
    return atMost(age, limit, `${subject} has been open for ${bound}${describeSpan(age)}`, max);
  };
  if (openedAt !== null) return evaluate(openedAt, '');
  const atLeast = evaluate(seenSince, 'at least ');
  if (!atLeast.passed) return atLeast;
  const earliest = await heldNoEarlierThan(scanContext, hold, signal);
  if (Date.now() - earliest <= limit) return evaluate(earliest, 'at most ');
  return failed(`${subject} is open, and may be older than ${max}: the broker does not reveal its age.`);
}

/** One entry for each transaction whose age is known, however many parts and topics it holds back. */
function distinctTransactions(open: HoldingTransaction[]): HoldingTransaction[] {
  const groups = Map.groupBy(open, (hold) =>
    hold.id === null || hold.openedAt === null ? hold : `${hold.id} ${hold.openedAt}`,
  );
  return [...groups.values()].map((holds) => holds.find(({ topic, topics }) => topics.includes(topic)) ?? holds[0]!);
}

export async function checkHolds(
  scanContext: CheckContext,
  { topic, max }: { topic?: string | undefined; max: string },
  signal: AbortSignal,
): Promise<CheckVerdict> {
  for await (const event of watchTransactions(scanContext.connection, topic, signal)) {
    if ('stale' in event) throw fromFailure(event.stale);
    const { open, off, incomplete } = event.current;
    const verdicts = await mapLimited(distinctTransactions(open), PARTS_AT_ONCE, (hold) =>
      checkHold(scanContext, hold, max, signal),
    );
    verdicts.push(...incomplete.map((cause) => failed(`Not everything could be looked at. ${asSentence(cause)}`)));
    if (verdicts.length > 0) return allOf(verdicts);
    return passed(['No transaction is open.', off].filter(Boolean).join(' '));
  }
  throw signal.reason;
}
