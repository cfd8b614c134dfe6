import type { ReactNode } from 'react';
import type { ClusterQuestion } from '../../../shared/model/cluster.ts';
import { engine } from '../../state/engine.ts';
import { Button } from '../../ui/button.tsx';
import { Notice } from '../../ui/states.tsx';
import { reportError } from '../../ui/toast.tsx';

interface ClusterQuestionProps {
  message: string;
  question: ClusterQuestion;
  onAnswered: () => void;
}

/** Asks whether a journal or a restore point belongs to this cluster. Neither answer changes the broker. */
export function ClusterQuestionNotice({ message, question, onAnswered }: ClusterQuestionProps): ReactNode {
  const answer = (relation: 'same' | 'other'): void =>
    void engine.call('clusters.answer', { ...question, relation }).then(onAnswered, reportError);
  return (
    <Notice tone="warning">
      <div className="stack">
        <div>
          {message}
          <div className="muted">Weir remembers your answer and plans again. Neither changes the broker.</div>
        </div>
        <div className="row">
          <Button onClick={() => answer('same')}>It is this cluster</Button>
          <Button onClick={() => answer('other')}>It is another cluster</Button>
        </div>
      </div>
    </Notice>
  );
}
