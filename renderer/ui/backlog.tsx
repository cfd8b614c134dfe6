import type { ReactNode } from 'react';
import type { Backlog, BacklogUnit, PartBacklog } from '../../shared/model/backlog.ts';
import { describeBacklog } from '../../shared/model/consumers.ts';
import type { Vocabulary } from '../../shared/model/vocabulary.ts';
import { Unknown } from './sampled.tsx';
import { Notice } from './states.tsx';

const GAPS_SHOWN = 3;

export function BacklogAmount({ of, unit }: { of: Backlog; unit: BacklogUnit }): ReactNode {
  if (of.backlog === null) return <Unknown why={of.backlogUnknown} />;
  return <span title={of.backlogEstimate?.reason}>{describeBacklog(of, unit)}</span>;
}

/** For a part's place in a graph. `idle` is what to say where nothing waits. */
export function describePartBacklog(part: PartBacklog, unit: BacklogUnit, idle: string, words: Vocabulary): string {
  const { backlog, missing, waitingFor } = part;
  if (backlog === null) return missing ? 'not subscribed' : 'backlog unknown';
  if (missing) return `no ${words.cursor}, ${describeBacklog(part, unit)}`;
  if (backlog === 0) return idle;
  return `${describeBacklog(part, unit)} ${waitingFor.length > 0 ? `waiting for ${waitingFor.join(', ')}` : 'behind'}`;
}

/** `gaps` say what a listing could not see or measure. */
export function Incomplete({ gaps }: { gaps: string[] }): ReactNode {
  if (gaps.length === 0) return null;
  return (
    <Notice tone="warning">
      <strong>Incomplete.</strong> {gaps.slice(0, GAPS_SHOWN).join(' ')}
      {gaps.length > GAPS_SHOWN && ` (and ${gaps.length - GAPS_SHOWN} more)`}
    </Notice>
  );
}
