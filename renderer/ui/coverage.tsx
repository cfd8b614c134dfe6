import type { ReactNode } from 'react';
import { describeHoles, isComplete } from '../../shared/model/coverage.ts';
import type { Coverage, HoleReason } from '../../shared/model/coverage.ts';
import { Link } from './button.tsx';
import { Badge } from './facts.tsx';
import { Notice } from './states.tsx';

/** What a view can do about a hole. One that it leaves out is not offered. */
export interface Remedies {
  includeUncommitted?: (() => void) | undefined;
  makeExact?: (() => void) | undefined;
  tryAgain?: (() => void) | undefined;
}

const REASONS: Record<HoleReason, { title: string; remedy?: [keyof Remedies, label: string] }> = {
  removed: { title: 'Removed meanwhile' },
  held: { title: 'Held back', remedy: ['includeUncommitted', 'Include uncommitted'] },
  unreachable: { title: 'Unreachable', remedy: ['tryAgain', 'Try again'] },
  'not-allowed': { title: 'Not allowed' },
  assumed: { title: 'Assumed', remedy: ['makeExact', 'Make it exact'] },
};

/** The only source of the word "Complete" in the window. */
export function verdictOf(coverage: Coverage): 'Complete' | 'Incomplete' | 'Not verified' | 'Stopped' {
  if (isComplete(coverage)) return 'Complete';
  if (!coverage.finished) return 'Stopped';
  return coverage.holes.every(({ reason }) => reason === 'assumed') ? 'Not verified' : 'Incomplete';
}

export function CoverageBadge({ coverage }: { coverage: Coverage }): ReactNode {
  return <Badge tone={isComplete(coverage) ? 'good' : 'warning'}>{verdictOf(coverage)}</Badge>;
}

/** What an empty answer proves: `whole` if everything was read, and otherwise less. */
export function describeAbsence(coverage: Coverage, whole: string): string {
  return isComplete(coverage) ? whole : 'There is none in what was read, which is not the whole range.';
}

/** A notice for each reason why an answer leaves something out, with the click that mends it. */
export function CoverageHoles({ coverage, ...remedies }: { coverage: Pick<Coverage, 'holes'> } & Remedies): ReactNode {
  const byReason = Map.groupBy(describeHoles(coverage.holes), ({ reason }) => reason);
  return [...byReason].map(([reason, holes]) => {
    const { title, remedy } = REASONS[reason];
    const mend = remedy && remedies[remedy[0]];
    return (
      <Notice key={reason} tone="warning" action={mend && <Link onClick={() => mend()}>{remedy[1]}</Link>}>
        <strong>{title}.</strong> {holes.map(({ message }) => message).join(' ')}
      </Notice>
    );
  });
}
