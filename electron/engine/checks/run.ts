import type { ResultOf } from '../../../shared/contract/api.ts';
import type { Check, CheckKind, CheckOf } from '../../../shared/model/check-file.ts';
import { notRun } from '../../../shared/model/check.ts';
import type { CheckResult } from '../../../shared/model/check.ts';
import { toFailure } from '../../../shared/model/errors.ts';
import { mapLimited } from '../../async/flow.ts';
import { AsyncQueue } from '../../async/queue.ts';
import { abortable } from '../../net/abort.ts';
import { checkBacklog, checkBacklogAge } from './backlog.ts';
import { checkDeadLetters } from './dead-letters.ts';
import { checkFindings } from './findings.ts';
import { checkHead } from './head.ts';
import { checkArrival, checkMessageAge } from './messages.ts';
import { checkSegments } from './segments.ts';
import { milliseconds, timeLimit } from './time.ts';
import { checkHolds } from './transactions.ts';
import type { CheckContext, CheckRunner } from './verdict.ts';

type ReadOnlyCheckKind = Exclude<CheckKind, 'probe'>;
type ReadOnlyCheck = CheckOf<ReadOnlyCheckKind>;

const CHECKS_AT_ONCE = 8;
/** Checks that mostly wait have their own concurrency limit, so that they do not delay the quick ones. */
const WAITS_AT_ONCE = 32;

const CHECK_RUNNERS: { [Kind in ReadOnlyCheckKind]: CheckRunner<Kind> } = {
  backlog: checkBacklog,
  'backlog-age': checkBacklogAge,
  'dead-letters': checkDeadLetters,
  head: checkHead,
  arrival: checkArrival,
  'message-age': checkMessageAge,
  segments: checkSegments,
  'transaction-age': checkHolds,
  findings: checkFindings,
};

function waitOf(check: ReadOnlyCheck): number {
  if ('within' in check) return milliseconds(check.within);
  return 'for' in check ? milliseconds(check.for) : 0;
}

async function runOne(scanContext: CheckContext, check: ReadOnlyCheck, parent: AbortSignal): Promise<CheckResult> {
  const began = performance.now();
  const seconds = (): number => Math.round(performance.now() - began) / 1000;
  const allowed = waitOf(check) + milliseconds(check.timeout);
  using limit = timeLimit(allowed, `It did not end within its timeout of ${check.timeout}.`, parent);
  const { signal } = limit;
  const place: { topic?: string } = {};
  try {
    if (check.topic !== undefined) {
      place.topic = (await abortable(scanContext.connection.topic(check.topic, signal), signal)).summary.name;
    }
    const evaluate = CHECK_RUNNERS[check.check] as CheckRunner<ReadOnlyCheckKind>;
    const verdict = await abortable(evaluate(scanContext, { ...check, ...place }, signal), signal);
    return { ...verdict, error: null, seconds: seconds(), ...place };
  } catch (error) {
    parent.throwIfAborted();
    return { ...notRun(toFailure(signal.aborted ? signal.reason : error), seconds()), ...place };
  }
}

/** Throws if the broker cannot be reached at all, which spares each check finding that out. */
export async function* runChecks(
  scanContext: CheckContext,
  checks: Check[],
  signal: AbortSignal,
): AsyncGenerator<ResultOf<'checks.run'>> {
  const reading = checks.flatMap((check, index) => (check.check === 'probe' ? [] : [{ check, index }]));
  if (reading.length === 0) return;
  await scanContext.connection.adapter.connect(signal);
  const results = new AsyncQueue<ResultOf<'checks.run'>>();
  const run = async ({ check, index }: (typeof reading)[number]): Promise<void> =>
    results.push({ index, result: await runOne(scanContext, check, signal) });
  const { waiting = [], quick = [] } = Object.groupBy(reading, ({ check }) => (waitOf(check) ? 'waiting' : 'quick'));
  Promise.all([mapLimited(waiting, WAITS_AT_ONCE, run), mapLimited(quick, CHECKS_AT_ONCE, run)]).then(
    () => results.end(),
    (error: unknown) => results.fail(error),
  );
  yield* results;
}
