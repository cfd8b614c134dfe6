import type { InputOf, ResultOf } from '../../../shared/contract/api.ts';
import { fromFailure } from '../../../shared/model/errors.ts';
import type { Criteria, ScanProgress } from '../../../shared/model/search.ts';
import { readMessages } from '../browse/read.ts';
import { counted } from '../changes/words.ts';
import type { Workbench } from '../scan/lane-reader.ts';
import { describeSpan, milliseconds } from './time.ts';
import { atMost, failed, passed, withCoverage } from './verdict.ts';
import type { Judge } from './verdict.ts';

type Range = Pick<InputOf<'messages.read'>, 'from' | 'last' | 'limit'> & { follow?: boolean };

/** Unless it waits for a broker, its first update comes once the range is fixed, so a follower misses nothing after it. */
function readTopic(
  bench: Workbench,
  { topic, key, where }: Pick<Criteria, 'key' | 'where'> & { topic: string },
  range: Range,
  signal: AbortSignal,
): AsyncGenerator<ResultOf<'messages.read'>> {
  const source = { connection: bench.connection.profile.name, topics: [topic], criteria: { key, where } };
  return readMessages(bench, { ...source, columns: [], fullSpeed: false, follow: false, ...range }, signal);
}

function nounOf({ key, where }: Criteria): string {
  return key === undefined && where === undefined ? 'message' : 'matching message';
}

/** Tells a silent topic from an expression that fits nothing. */
function passedOver(progress: ScanProgress | undefined): string {
  if (!progress?.scanned) return '';
  const { scanned, filterErrors, undecodable } = progress;
  return [
    ` ${counted(scanned, 'other message')} did.`,
    filterErrors > 0 ? ` The expression failed on ${filterErrors.toLocaleString('en')}, as on a missing field.` : '',
    undecodable > 0 ? ` ${undecodable.toLocaleString('en')} could not be decoded.` : '',
  ].join('');
}

export const judgeArrival: Judge<'arrival'> = async (bench, check, signal) => {
  let began: number | undefined;
  const updates = readTopic(bench, check, { from: 'latest', follow: true, limit: 1 }, signal);
  // A follower gives an update several times a second, even while nothing arrives.
  for await (const { messages, progress } of updates) {
    const waited = performance.now() - (began ??= performance.now());
    const [message] = messages;
    if (message) return passed(`A ${nounOf(check)} arrived after ${describeSpan(waited)}, at ${message.position}.`);
    if (waited < milliseconds(check.within)) continue;
    if (progress.stale) throw fromFailure(progress.stale);
    const verdict = failed(`No ${nounOf(check)} arrived within ${check.within}.${passedOver(progress)}`);
    return withCoverage(verdict, progress.coverage);
  }
  throw signal.reason;
};

export const judgeMessageAge: Judge<'message-age'> = async (bench, check, signal) => {
  const noun = nounOf(check);
  // Without a bound, a filter that fits nothing would read the whole topic.
  const from = noun === 'message' ? undefined : check.max;
  const updates = await Array.fromAsync(readTopic(bench, check, { from, last: 1 }, signal));
  const [newest] = updates.flatMap(({ messages }) => messages);
  const { progress } = updates.at(-1) ?? {};
  if (!newest) {
    const none = progress?.coverage.holes.length ? 'No message could be read.' : 'The topic has no message.';
    const finding = from === undefined ? none : `No ${noun} came in the last ${check.max}.${passedOver(progress)}`;
    return withCoverage(failed(finding), progress?.coverage);
  }
  if (newest.publishedAt === null) return failed(`The newest ${noun}, ${newest.position}, has no time.`);
  const age = Date.now() - Date.parse(newest.publishedAt);
  const finding = `The newest ${noun}, ${newest.position}, is ${describeSpan(age)} old`;
  return withCoverage(atMost(age, milliseconds(check.max), finding, check.max), progress?.coverage);
};
