import type { MouseEvent, ReactNode } from 'react';
import type { ClusterQuestion } from '../../../shared/model/cluster.ts';
import { engine } from '../../state/engine.ts';
import { useTimeZone } from '../../state/settings.ts';
import { Button } from '../../ui/button.tsx';
import { Notice } from '../../ui/states.tsx';
import { withTimesInZone } from '../../ui/time.ts';
import { reportError } from '../../ui/toast.tsx';

interface ClusterQuestionProps {
  message: string;
  /** What happens once it is answered. */
  outcome: string;
  question: Omit<ClusterQuestion, 'topic'> & { topic?: string };
  onAnswered: () => void;
}

/** Asks whether a record of the store belongs to this cluster. */
export function ClusterQuestionNotice({ message, outcome, question, onAnswered }: ClusterQuestionProps): ReactNode {
  const zone = useTimeZone();
  const answer = (relation: 'same' | 'other', { detail: clicks }: MouseEvent): void => {
    // The next question takes this one's place, so the second half of a double click would answer it unread.
    if (clicks > 1) return;
    void engine.call('clusters.answer', { ...question, relation }).then(onAnswered, reportError);
  };
  return (
    <Notice tone="warning">
      <div className="stack">
        <div>
          {withTimesInZone(message, zone)}
          <div className="muted">{outcome} Neither answer changes the broker.</div>
        </div>
        <div className="row">
          <Button onClick={(event) => answer('same', event)}>It is this cluster</Button>
          <Button onClick={(event) => answer('other', event)}>It is another cluster</Button>
        </div>
      </div>
    </Notice>
  );
}
