import { describeNewTopic } from '../../connections/topic-identity.ts';
import type { Intent } from '../journal-state.ts';
import { isReplayed, rehearsalsOf } from '../letter.ts';
import type { Letter } from '../letter.ts';
import { joined } from '../lists.ts';
import { countIn } from '../noun.ts';
import { counted } from '../../text/words.ts';
import { POSSIBLE_COPY } from './own-copies.ts';
import { NO_TOKEN, riskAfter } from './recover.ts';
import { DISCARDED, REPLAYED_BEFORE, wasSent } from './replay-plan.ts';
import type { ReplayPlan } from './replay-plan.ts';

function countWhere<Item>(items: Iterable<Item>, holds: (item: Item) => unknown): number {
  let count = 0;
  for (const item of items) if (holds(item)) count++;
  return count;
}

/** The counts of a preview that come from the journal. `due` are the letters to send. */
export function journalCounts(
  { messageSet, routes, skipped, madeFinal }: ReplayPlan,
  due: Letter[],
): Record<'unconfirmed' | 'unknown' | 'rehearsed' | 'madeFinal' | 'discarded', number> {
  const isUnconfirmed = (letter: Letter): boolean => routes.historyOf(letter).intents.some(({ isAbsent }) => !isAbsent);
  return {
    unconfirmed: countWhere(due, isUnconfirmed),
    unknown: countWhere(due, (letter) => routes.historyOf(letter).unknown && !isUnconfirmed(letter)),
    rehearsed: messageSet.isQueue ? countWhere(due, (letter) => !routes.of(letter)!.settles) : 0,
    madeFinal: madeFinal.length,
    discarded: countWhere(skipped.values(), (reason) => reason === DISCARDED),
  };
}

/**
 * Names the letters that are skipped as replayed, though their copies went with a target that has since been deleted.
 * They are not sent again unasked, since the old topic's consumers may have handled them.
 */
function newTargetWarnings({ messageSet, routes, skipped }: ReplayPlan): string[] {
  const lost = new Map<string, number>();
  for (const [letter, reason] of skipped) {
    const route = reason === REPLAYED_BEFORE ? routes.of(letter) : undefined;
    const copies = route?.historyOf(letter).arrivals.filter((delivery) => route.leadsTo(delivery)) ?? [];
    if (!route || copies.length === 0) continue;
    const { name } = route.target;
    if (copies.every(({ sent }) => route.target.isNewSince(sent!)))
      lost.set(name.topic, (lost.get(name.topic) ?? 0) + 1);
  }
  return [...lost].map(([name, count]) => {
    const fact = describeNewTopic(name, `the replay of ${countIn(messageSet, count)}`);
    const [copies, them] = count === 1 ? ['copy', 'it'] : ['copies', 'them'];
    return `${fact} The new one has no ${copies}, and gets ${them} only if you ask to send ${them} again.`;
  });
}

function rehearsalWarnings(plan: ReplayPlan, due: Letter[]): (string | false)[] {
  const { routes, options, skipped, madeFinal } = plan;
  const elsewhere = (letter: Letter): boolean => routes.of(letter)?.settles === false;
  const rehearsed = due.filter((letter) => elsewhere(letter) && !isReplayed(letter));
  const sourceless = countWhere(rehearsed, ({ source }) => source === null);
  const settled = countWhere(due, (letter) => elsewhere(letter) && isReplayed(letter) && !wasSent(plan, letter));
  const onlyThere = countWhere(
    skipped,
    ([letter, reason]) => reason === REPLAYED_BEFORE && elsewhere(letter) && !isReplayed(letter),
  );
  const before = due.filter(
    (letter) => letter.journalState && !elsewhere(letter) && !wasSent(plan, letter) && rehearsalsOf(letter).length > 0,
  );
  const stayUnless = (count: number, orMark = false): string => {
    const [stay, are, their] = count === 1 ? ['It stays', 'is', 'its'] : ['They stay', 'are', 'their'];
    const unacknowledged = options.acknowledge === undefined ? '' : ` and ${are} not acknowledged`;
    const mark = orMark ? 'mark the queue with its source or ' : '';
    return `${stay} outstanding${unacknowledged}, unless you ${mark}name the target as ${their} final home.`;
  };
  const inPlace = options.final && countWhere(due, (letter) => !routes.of(letter)!.isSource) + madeFinal.length;
  return [
    rehearsed.length > sourceless &&
      `This is a rehearsal for ${counted(rehearsed.length - sourceless, 'letter')}: ${rehearsed.length - sourceless === 1 ? 'the copy does not go where the original' : 'the copies do not go where the originals'} went. ${stayUnless(rehearsed.length - sourceless)}`,
    sourceless > 0 &&
      `The source of ${counted(sourceless, 'letter')} is unknown, so this counts as a rehearsal. ${stayUnless(sourceless, true)}`,
    onlyThere > 0 &&
      `The target has a rehearsal's copy of ${counted(onlyThere, 'letter')} already. ${stayUnless(onlyThere)}`,
    settled > 0 && `${counted(settled, 'letter')} that reached the source before will go to this target too.`,
    before.length > 0 &&
      `${counted(before.length, 'letter')} went to ${[...new Set(before.flatMap(rehearsalsOf))].join(', ')} before. That was a rehearsal, so ${before.length === 1 ? 'it is' : 'they are'} sent now.`,
    !!inPlace &&
      `The target is the final home of ${counted(inPlace, 'letter')}. ${inPlace === 1 ? 'It' : 'They'} will count as replayed, though ${inPlace === 1 ? 'its' : 'their'} source gets no copy.`,
  ];
}

function fencingWarnings({ routes }: ReplayPlan, due: Letter[]): string[] {
  const intents = new Set<Intent>();
  for (const letter of due) for (const intent of routes.historyOf(letter).intents) intents.add(intent);
  const reasons = [...intents].flatMap(({ token, unfenced }) => (token === undefined ? NO_TOKEN : (unfenced ?? [])));
  return [...new Set(reasons)].map((reason) => riskAfter({ outcome: 'unfenced', reason })!);
}

/** What an operator should know of earlier replays, and of what this one settles. */
export function journalWarnings(plan: ReplayPlan): string[] {
  const { messageSet, targetBatches, skipped } = plan;
  const due = joined(targetBatches.map(({ letters }) => letters));
  const revived = countWhere(due, ({ journalState }) => journalState?.isDiscarded);
  const repeated = plan.options.again ? countWhere(due, (letter) => wasSent(plan, letter)) : 0;
  const possibleCopies = countWhere(skipped.values(), (reason) => reason === POSSIBLE_COPY);
  const warnings = [
    ...messageSet.newTopicWarnings(),
    ...newTargetWarnings(plan),
    ...(messageSet.isQueue ? rehearsalWarnings(plan, due) : []),
    ...fencingWarnings(plan, due),
    repeated > 0 &&
      `${countIn(messageSet, repeated)} that ${repeated === 1 ? 'was' : 'were'} replayed before will be sent again.`,
    revived > 0 && `${counted(revived, 'discarded letter')} will be sent too.`,
    possibleCopies > 0 &&
      `This broker's copies carry no mark, and ${counted(possibleCopies, 'message')} may have come from an interrupted replay. To send ${possibleCopies === 1 ? 'it' : 'one of them'}, choose it by its position.`,
  ];
  return warnings.filter((warning) => warning !== false);
}
