import type { InputOf, ResultOf } from '../../../shared/contract/api.ts';
import type { CheckOf } from '../../../shared/model/check-file.ts';
import { isAhead, MAX_SKEW_MS } from '../../../shared/model/clock.ts';
import { describeUnsearched } from '../../../shared/model/coverage.ts';
import { fromFailure } from '../../../shared/model/errors.ts';
import type { Message } from '../../../shared/model/message.ts';
import type { Criteria, ScanProgress } from '../../../shared/model/search.ts';
import { readMessages } from '../messages/read.ts';
import { counted } from '../text/words.ts';
import type { ScanContext } from '../scan/context.ts';
import { describeSpan, milliseconds, whyAgeUnknown } from './time.ts';
import { atMost, failed, passed, withCoverage } from './verdict.ts';
import type { CheckRunner, CheckVerdict } from './verdict.ts';

const LAST_FEW = 200;

type CheckRange = Pick<InputOf<'messages.read'>, 'from' | 'to' | 'last' | 'limit'> & { follow?: boolean };

/**
 * Reads a range of a topic. The first update comes once the range is fixed, unless the read is waiting for a broker, so
 * a follower misses nothing after that.
 */
function readTopic(
  scanContext: ScanContext,
  { topic, key, where }: Pick<Criteria, 'key' | 'where'> & { topic: string },
  range: CheckRange,
  signal: AbortSignal,
): AsyncGenerator<ResultOf<'messages.read'>> {
  const source = { connection: scanContext.connection.profile.name, topics: [topic], criteria: { key, where } };
  return readMessages(scanContext, { ...source, columns: [], fullSpeed: false, follow: false, ...range }, signal);
}

function nounOf({ key, where }: Criteria): string {
  return key === undefined && where === undefined ? 'message' : 'matching message';
}

/** Describes the messages that did not match, so that a silent topic can be told from a filter that matches nothing. */
function describeUnmatched(progress: ScanProgress | undefined): string {
  if (!progress?.scanned) return '';
  const { scanned, filterErrors, undecodable, coverage } = progress;
  return [
    ` ${counted(scanned, 'other message')} did.`,
    filterErrors > 0 ? ` The expression failed on ${filterErrors.toLocaleString('en')}, as on a missing field.` : '',
    undecodable > 0 ? ` ${undecodable.toLocaleString('en')} could not be decoded.` : '',
    ...describeUnsearched({ opaque: coverage.unsearched?.opaque ?? 0 }).map((sentence) => ` ${sentence}`),
  ].join('');
}

export const checkArrival: CheckRunner<'arrival'> = async (scanContext, check, signal) => {
  let began: number | undefined;
  const updates = readTopic(scanContext, check, { from: 'latest', follow: true, limit: 1 }, signal);
  // A follower gives an update several times a second, even while nothing arrives.
  for await (const { messages, progress } of updates) {
    const waited = performance.now() - (began ??= performance.now());
    const [message] = messages;
    if (message) return passed(`A ${nounOf(check)} arrived after ${describeSpan(waited)}, at ${message.position}.`);
    if (waited < milliseconds(check.within)) continue;
    if (progress.stale) throw fromFailure(progress.stale);
    const verdict = failed(`No ${nounOf(check)} arrived within ${check.within}.${describeUnmatched(progress)}`);
    return withCoverage(verdict, progress.coverage);
  }
  throw signal.reason;
};

/** One fresh message is enough. Without one, a message of unknown age is the reason to give, since it may be fresh. */
function checkNewest(seen: Pick<Message, 'position' | 'publishedAt'>[], noun: string, max: string): CheckVerdict {
  const timed = seen
    .flatMap(({ position, publishedAt }) => (publishedAt === null ? [] : [{ position, time: Date.parse(publishedAt) }]))
    .sort((one, other) => one.time - other.time);
  const newest = timed.findLast(({ time }) => !isAhead(time));
  const age = Date.now() - (newest?.time ?? 0);
  const finding = `The newest ${noun}, ${newest?.position}, is ${describeSpan(age)} old`;
  const verdict = newest && atMost(age, milliseconds(max), finding, max);
  if (verdict?.passed) return verdict;
  const ahead = timed.findLast(({ time }) => isAhead(time));
  if (ahead) return failed(`The newest ${noun} is ${ahead.position}. ${whyAgeUnknown(ahead.time)}`);
  const last = seen[0]!;
  return verdict && last.publishedAt !== null ? verdict : failed(`The newest ${noun}, ${last.position}, has no time.`);
}

/** Producers stamp the times, so the last message need not be the newest. Each range is tried until one has a fresh one. */
function rangesToTry(check: CheckOf<'message-age'>): CheckRange[] {
  const fresh = { from: check.max, to: new Date(Date.now() + MAX_SKEW_MS).toISOString(), last: 1 };
  // Without a bound, a filter that fits nothing would read the whole topic.
  if (nounOf(check) !== 'message') return [{ from: check.max, last: 1 }, fresh];
  // A late message can mislead a broker's search by time, so the last few are read by position.
  return [{ last: 1 }, { last: LAST_FEW }, fresh];
}

export const checkMessageAge: CheckRunner<'message-age'> = async (scanContext, check, signal) => {
  const noun = nounOf(check);
  const seen: Pick<Message, 'position' | 'publishedAt'>[] = [];
  let progress: ScanProgress | undefined;
  let verdict: CheckVerdict | undefined;
  for (const range of rangesToTry(check)) {
    for await (const update of readTopic(scanContext, check, range, signal)) {
      seen.push(...update.messages.map(({ position, publishedAt }) => ({ position, publishedAt })));
      progress = update.progress;
    }
    if (seen.length === 0) break;
    verdict = checkNewest(seen, noun, check.max);
    if (verdict.passed) break;
  }
  const none = progress?.coverage.holes.length ? 'No message could be read.' : 'The topic has no message.';
  verdict ??= failed(
    noun === 'message' ? none : `No ${noun} came in the last ${check.max}.${describeUnmatched(progress)}`,
  );
  return withCoverage(verdict, progress?.coverage);
};
