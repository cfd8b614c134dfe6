import { describeHoles, describeUnsearched, faultyHoles } from '../../shared/model/coverage.ts';
import type { Coverage, Hole, HoleReason, Unsearched } from '../../shared/model/coverage.ts';
import type { Invocation } from './invocation.ts';

const CODES: Record<HoleReason, string> = {
  removed: 'REMOVED_MEANWHILE',
  held: 'HELD_BACK',
  unreachable: 'UNREACHABLE',
  'not-allowed': 'NOT_ALLOWED',
  assumed: 'ASSUMED',
};

type HoleRemedy = NonNullable<Hole['remedy']>;

/** How the command's user asks for each remedy. A command leaves out those that it has no flag for. */
export type Advice = Partial<Record<HoleRemedy, string>>;

export const EXACT_ADVICE: Advice = { exact: 'Add --exact to read it too.' };

/**
 * Gives a function that warns of each hole once, however often it is shown the same coverage. A hole that the caller
 * did not choose makes the status 4.
 */
export function holeReporter(run: Invocation, advice: Advice = {}): (coverage: Pick<Coverage, 'holes'>) => void {
  const told = new Set<string>();
  return (coverage) => {
    const fresh = coverage.holes.filter(({ message }) => !told.has(message));
    for (const { message } of fresh) told.add(message);
    if (faultyHoles({ holes: fresh }).length > 0) run.status = 4;
    for (const [reason, holes] of Map.groupBy(fresh, (hole) => hole.reason)) {
      const remedies = [...new Set(holes.flatMap(({ remedy }) => (remedy && advice[remedy]) ?? []))];
      const sentences = [...describeHoles(holes).map(({ message }) => message), ...remedies];
      if (run.options.json) run.warn(CODES[reason], sentences.join(' '), { holes });
      else for (const sentence of sentences) run.warn(CODES[reason], sentence);
    }
  };
}

export function reportHoles(run: Invocation, coverage: Pick<Coverage, 'holes'>, advice: Advice = {}): void {
  holeReporter(run, advice)(coverage);
}

/** Warns of messages that a search could not look into. */
export function reportUnsearched(run: Invocation, unsearched: Partial<Unsearched> | undefined): void {
  const sentences = describeUnsearched(unsearched);
  if (sentences.length === 0) return;
  run.warn('NOT_SEARCHED', `${sentences.join(' ')} To find a decoding, run: weir decoding TOPIC --suggest`, unsearched);
}

/** Warns of what a listing could not see. A gap that is not among the `assumed` makes the status 4. */
export function reportGaps(run: Invocation, gaps: string[], assumed: string[]): void {
  for (const gap of gaps) run.warn(assumed.includes(gap) ? CODES.assumed : 'INCOMPLETE', gap);
  if (gaps.some((gap) => !assumed.includes(gap))) run.status = 4;
}

/** What to say of an empty result. Only a read that left nothing out may say that there is nothing. */
export function nothingFound(noun: string, coverage: Pick<Coverage, 'holes' | 'unsearched'> | undefined): string {
  if (coverage?.unsearched) return `No ${noun} among those that could be searched.`;
  return coverage?.holes.length ? `No ${noun} in what was read.` : `No ${noun}.`;
}
