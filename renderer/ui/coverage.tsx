import type { ReactNode } from 'react';
import { describeHoles, isComplete } from '../../shared/model/coverage.ts';
import type { Coverage, Hole, HoleReason } from '../../shared/model/coverage.ts';
import { Link } from './button.tsx';
import { Badge } from './facts.tsx';
import { Notice } from './states.tsx';

/** What a view can do about a hole. One that it leaves out is not offered. */
export interface Remedies {
  includeUncommitted?: (() => void) | undefined;
  makeExact?: (() => void) | undefined;
  tryAgain?: (() => void) | undefined;
}

const TITLES: Record<HoleReason, string> = {
  removed: 'Removed meanwhile',
  held: 'Held back',
  unreachable: 'Unreachable',
  'not-allowed': 'Not allowed',
  assumed: 'Assumed',
};
const OFFERS: Record<NonNullable<Hole['remedy']>, [keyof Remedies, label: string]> = {
  uncommitted: ['includeUncommitted', 'Include uncommitted'],
  exact: ['makeExact', 'Make it exact'],
  retry: ['tryAgain', 'Try again'],
};

/** The only source of the word "Complete" in the window. */
export function verdictOf(coverage: Coverage): 'Complete' | 'Incomplete' | 'Not verified' | 'Stopped' {
  if (isComplete(coverage)) return 'Complete';
  if (!coverage.finished) return 'Stopped';
  return !coverage.unsearched && coverage.holes.every(({ reason }) => reason === 'assumed')
    ? 'Not verified'
    : 'Incomplete';
}

export function CoverageBadge({ coverage }: { coverage: Coverage }): ReactNode {
  return <Badge tone={isComplete(coverage) ? 'good' : 'warning'}>{verdictOf(coverage)}</Badge>;
}

/** What an empty answer proves: `whole` if everything was read, and otherwise less. */
export function describeAbsence(coverage: Coverage, whole: string): string {
  if (coverage.unsearched) return 'There is none among the messages that could be searched.';
  return isComplete(coverage) ? whole : 'There is none in what was read, which is not the whole range.';
}

/** A notice for each reason why an answer leaves something out, with the click that mends it. It stands above the answer. */
export function CoverageHoles({ coverage, ...remedies }: { coverage: Pick<Coverage, 'holes'> } & Remedies): ReactNode {
  return [...Map.groupBy(coverage.holes, ({ reason }) => reason)].map(([reason, holes]) => {
    const remedy = holes.find((hole) => hole.remedy)?.remedy;
    const [name, label] = remedy ? OFFERS[remedy] : [];
    const mend = name && remedies[name];
    return (
      <Notice key={reason} tone="warning" action={mend && <Link onClick={() => mend()}>{label}</Link>}>
        <strong>{TITLES[reason]}.</strong>{' '}
        {describeHoles(holes)
          .map(({ message }) => message)
          .join(' ')}
      </Notice>
    );
  });
}
