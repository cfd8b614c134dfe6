import type { ReactNode } from 'react';
import { Button } from '../../ui/button.tsx';
import { closeDialog } from '../../ui/dialog.tsx';
import type { ChangeState } from './use-change.ts';

interface ChangeButtonsProps {
  change: ChangeState;
  /** What the button that applies the plan says. */
  verb: string;
  /** For a plan that would do nothing. */
  disabled?: boolean;
  /** What the button says that plans again after a job that did not succeed. */
  retryLabel?: string;
  /** A step that follows success, and is then the main button. */
  next?: { label: string; run: () => void } | undefined;
}

/** The buttons of a dialog that makes a change. Only a job that succeeded in full ends with "Done". */
export function ChangeButtons(props: ChangeButtonsProps): ReactNode {
  const { change, verb, disabled, retryLabel = 'Plan again', next } = props;
  const { plan, job, busy } = change;
  const ending = busy ? undefined : job?.state;
  const leaveLabel = job?.state === 'paused' ? 'Leave it paused' : 'Run in the background';
  const closeLabel = busy ? leaveLabel : ending === 'done' ? 'Done' : ending ? 'Close' : 'Cancel';
  return (
    <>
      {ending && ending !== 'done' && <Button onClick={change.planAgain}>{retryLabel}</Button>}
      <Button look={ending === 'done' && !next ? 'primary' : 'plain'} onClick={closeDialog}>
        {closeLabel}
      </Button>
      {ending === 'done' && next && (
        <Button look="primary" onClick={next.run}>
          {next.label}
        </Button>
      )}
      {ending && job?.resumable && (
        <Button look="primary" onClick={change.resume}>
          Resume
        </Button>
      )}
      {!ending && (
        <Button
          look={plan?.confirm ? 'danger' : 'primary'}
          disabled={!change.canApply || disabled}
          onClick={change.apply}
        >
          {verb}
        </Button>
      )}
    </>
  );
}
