import type { ResultOf } from '../../../shared/contract/api.ts';
import type { Check, CheckKind, CheckOf } from '../../../shared/model/check-file.ts';
import { notRun } from '../../../shared/model/check.ts';
import type { CheckResult } from '../../../shared/model/check.ts';
import { toFailure } from '../../../shared/model/errors.ts';
import { mapLimited } from '../../async/flow.ts';
import { AsyncQueue } from '../../async/queue.ts';
import { abortable } from '../../net/abort.ts';
import { judgeBacklog, judgeBacklogAge } from './backlog.ts';
import { judgeDeadLetters } from './dead-letters.ts';
import { judgeFindings } from './findings.ts';
import { judgeHead } from './head.ts';
import { judgeArrival, judgeMessageAge } from './messages.ts';
import { judgeSegments } from './segments.ts';
import { milliseconds, timeLimit } from './time.ts';
import { judgeHolds } from './transactions.ts';
import type { CheckBench, Judge } from './verdict.ts';

type ReadingKind = Exclude<CheckKind, 'probe'>;
type Reading = CheckOf<ReadingKind>;

const CHECKS_AT_ONCE = 8;
/** Those that mostly wait have places of their own, so that they hold up no other. */
const WAITS_AT_ONCE = 32;

const JUDGES: { [Kind in ReadingKind]: Judge<Kind> } = {
  backlog: judgeBacklog,
  'backlog-age': judgeBacklogAge,
  'dead-letters': judgeDeadLetters,
  head: judgeHead,
  arrival: judgeArrival,
  'message-age': judgeMessageAge,
  segments: judgeSegments,
  'transaction-age': judgeHolds,
  findings: judgeFindings,
};

function waitOf(check: Reading): number {
  return milliseconds('within' in check ? check.within : 'for' in check ? check.for : '0s');
}

async function runOne(bench: CheckBench, check: Reading, parent: AbortSignal): Promise<CheckResult> {
  const began = performance.now();
  const seconds = (): number => Math.round(performance.now() - began) / 1000;
  const allowed = waitOf(check) + milliseconds(check.timeout);
  using limit = timeLimit(allowed, `It did not end within its timeout of ${check.timeout}.`, parent);
  const { signal } = limit;
  const place: { topic?: string } = {};
  try {
    if (check.topic !== undefined) {
      place.topic = (await abortable(bench.connection.topic(check.topic, signal), signal)).summary.name;
    }
    const judge = JUDGES[check.check] as Judge<ReadingKind>;
    const verdict = await abortable(judge(bench, { ...check, ...place }, signal), signal);
    return { ...verdict, error: null, seconds: seconds(), ...place };
  } catch (error) {
    parent.throwIfAborted();
    return { ...notRun(toFailure(signal.aborted ? signal.reason : error), seconds()), ...place };
  }
}

/** Throws if the broker cannot be reached at all, which spares each check finding that out. */
export async function* runChecks(
  bench: CheckBench,
  checks: Check[],
  signal: AbortSignal,
): AsyncGenerator<ResultOf<'checks.run'>> {
  const reading = checks.flatMap((check, index) => (check.check === 'probe' ? [] : [{ check, index }]));
  if (reading.length === 0) return;
  await bench.connection.adapter.connect(signal);
  const results = new AsyncQueue<ResultOf<'checks.run'>>();
  const run = async ({ check, index }: (typeof reading)[number]): Promise<void> =>
    results.push({ index, result: await runOne(bench, check, signal) });
  const { waiting = [], quick = [] } = Object.groupBy(reading, ({ check }) => (waitOf(check) ? 'waiting' : 'quick'));
  Promise.all([mapLimited(waiting, WAITS_AT_ONCE, run), mapLimited(quick, CHECKS_AT_ONCE, run)]).then(
    () => results.end(),
    (error: unknown) => results.fail(error),
  );
  yield* results;
}
