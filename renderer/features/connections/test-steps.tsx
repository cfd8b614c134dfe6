import { Check, Minus, TriangleAlert, X } from 'lucide-react';
import type { ReactNode } from 'react';
import type { TestStep } from '../../../shared/model/connection.ts';
import { adviceFor } from '../../ui/remedies.ts';

const MARKS = {
  passed: <Check size={14} className="passed" />,
  warning: <TriangleAlert size={14} className="warning-text" />,
  failed: <X size={14} className="danger-text" />,
  skipped: <Minus size={14} className="muted" />,
};

export function TestSteps({ steps }: { steps: TestStep[] }): ReactNode {
  return (
    <ol className="test-steps" aria-label="Test steps" aria-live="polite">
      {steps.map(({ name, outcome, detail, failure }) => (
        <li key={name} aria-label={`${name}: ${outcome}`}>
          {MARKS[outcome]}
          <span>{name}</span>
          <div className={outcome === 'failed' ? 'danger-text' : 'muted'}>
            {detail || failure?.message || outcome}
            {failure && adviceFor(failure) && <div className="muted">{adviceFor(failure)}</div>}
          </div>
        </li>
      ))}
    </ol>
  );
}
