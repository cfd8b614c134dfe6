import type { LetterChoice, LetterGroup, LetterOverview } from '../../../shared/model/dead-letter.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { NO_TIME } from '../../../shared/model/message.ts';
import { checkExpressions } from '../messages/search/expressions.ts';
import { GrowingHistogram } from '../messages/search/histogram.ts';
import { causeOf } from './cause.ts';
import { examine } from './examine.ts';
import { guessAmong, isOutstanding, positionOf, statusOf } from './letter.ts';
import type { Letter } from './letter.ts';
import { LetterMap } from './letter-map.ts';
import type { FilterAnswer, MessageSet } from './message-set.ts';
import { nounOf } from './noun.ts';

const MAX_GROUPS = 200;
const TIMELINE_STEPS = 24;
const ANSWERS_KEPT = 4;

/** The letters that pass `where`, each with its value of `column`. */
async function ask(
  messageSet: MessageSet,
  question: { where?: string; column?: string },
  signal: AbortSignal,
): Promise<FilterAnswer> {
  const known = messageSet.filterAnswers;
  const key = JSON.stringify(question);
  let answer = known.get(key);
  if (!answer) {
    const { where, column } = question;
    const selection = { criteria: { where }, columns: column === undefined ? [] : [column], shape: 'cell' as const };
    await checkExpressions(selection);
    answer = { cells: new LetterMap(), filterErrors: 0 };
    for await (const { matches, filterErrors } of examine(messageSet, messageSet.letters, selection, signal)) {
      for (const { letter, message } of matches) answer.cells.set(letter, message);
      answer.filterErrors += filterErrors;
    }
  }
  known.delete(key);
  known.set(key, answer);
  for (const oldest of [...known.keys()].slice(0, -ANSWERS_KEPT)) known.delete(oldest);
  return answer;
}

async function grouper(
  messageSet: MessageSet,
  by: string,
  signal: AbortSignal,
): Promise<(letter: Letter) => string | null> {
  if (by === 'source' || by === 'consumer') return (letter) => letter[by];
  if (by === 'status') return statusOf;
  if (by === 'cause') {
    const reasons = new Set(messageSet.letters.map(({ reason }) => reason));
    const causes = new Map([...reasons].map((reason) => [reason, reason === null ? null : causeOf(reason)]));
    return ({ reason }) => causes.get(reason) ?? null;
  }
  const { cells } = await ask(messageSet, { column: by }, signal);
  return (letter) => cells.get(letter) ?? null;
}

/** In the set's order. */
export async function choose(
  messageSet: MessageSet,
  { where, group, positions, outstanding }: LetterChoice,
  signal: AbortSignal,
): Promise<{ letters: Letter[]; filterErrors: number }> {
  let { letters } = messageSet;
  let filterErrors = 0;
  if (positions) {
    const missing = new Set(positions);
    const wanted = new Set(positions);
    letters = letters.filter((letter) => wanted.has(positionOf(letter)));
    for (const letter of letters) missing.delete(positionOf(letter));
    const [absent] = missing;
    if (absent !== undefined)
      throw new WeirError('MESSAGE_NOT_FOUND', `There is no ${nounOf(messageSet)} at ${absent}.`);
  }
  if (outstanding) letters = letters.filter(isOutstanding);
  if (where !== undefined) {
    const answer = await ask(messageSet, { where }, signal);
    letters = letters.filter((letter) => answer.cells.has(letter));
    ({ filterErrors } = answer);
  }
  if (group) {
    const valueOf = await grouper(messageSet, group.by, signal);
    letters = letters.filter((letter) => valueOf(letter) === group.value);
  }
  return { letters, filterErrors };
}

function timeSpan(letters: Letter[]): Pick<LetterGroup, 'firstAt' | 'lastAt'> {
  const timed = letters.filter(({ time }) => time !== NO_TIME);
  if (timed.length === 0) return { firstAt: null, lastAt: null };
  const firstAt = timed.reduce((first, { time }) => Math.min(first, time), Infinity);
  return { firstAt, lastAt: timed.reduce((last, { time }) => Math.max(last, time), firstAt) };
}

export async function overview(
  messageSet: MessageSet,
  choice: LetterChoice,
  groupBy: string,
  signal: AbortSignal,
): Promise<LetterOverview> {
  const { letters, filterErrors } = await choose(messageSet, choice, signal);
  const histogram = new GrowingHistogram();
  for (const { time } of letters) histogram.add(time);
  const { firstAt, lastAt } = timeSpan(letters);
  const toGroup = ([value, members]: [string | null, Letter[]]): LetterGroup => {
    const timeline = Array.from({ length: TIMELINE_STEPS }, () => 0);
    for (const { time } of members) {
      if (time === NO_TIME || firstAt === null || lastAt === null) continue;
      timeline[Math.floor(((time - firstAt) / (lastAt - firstAt + 1)) * TIMELINE_STEPS)]!++;
    }
    const notReplayed = members.filter(isOutstanding).length;
    const sourceGuess = (groupBy === 'source' && guessAmong(members)) || undefined;
    return { value, sourceGuess, count: members.length, notReplayed, ...timeSpan(members), timeline };
  };
  const groups = [...Map.groupBy(letters, await grouper(messageSet, groupBy, signal))];
  groups.sort(([, one], [, other]) => other.length - one.length);
  return {
    count: letters.length,
    notReplayed: letters.filter(isOutstanding).length,
    byStatus: Object.fromEntries([...Map.groupBy(letters, statusOf)].map(([status, all]) => [status, all.length])),
    filterErrors,
    hasReasons: messageSet.letters.some(({ reason }) => reason !== null),
    histogram: histogram.snapshot(),
    groups: groups.slice(0, MAX_GROUPS).map(toGroup),
    groupsLeftOut: Math.max(0, groups.length - MAX_GROUPS),
  };
}
