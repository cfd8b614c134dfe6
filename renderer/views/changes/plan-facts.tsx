import type { ReactNode } from 'react';
import type { Plan } from '../../../shared/model/change.ts';
import { useTimeZone } from '../../state/settings.ts';
import { Fact } from '../../ui/facts.tsx';
import { withTimesInZone } from '../../ui/time.ts';

/** The lines of a plan, for a `Facts`. */
export function PlanFacts({ facts }: Pick<Plan, 'facts'>): ReactNode {
  const zone = useTimeZone();
  return facts.map(([label, value], index) => (
    <Fact key={index} label={label}>
      {withTimesInZone(value, zone)}
    </Fact>
  ));
}
