import type { ReactNode } from 'react';
import type { InputOf, ResultOf, WriteName } from '../../../shared/contract/api.ts';
import { Dialog } from '../../ui/dialog.tsx';
import { ChangeButtons } from './change-buttons.tsx';
import { PlanReview } from './plan-review.tsx';
import { useChange } from './use-change.ts';
import type { ChangeEvents } from './use-change.ts';

interface PlanDialogProps<Name extends WriteName> extends ChangeEvents {
  title: string;
  /** What the button that applies it says. */
  verb: string;
  operation: Name;
  /** Null while the form is not filled in. */
  input: InputOf<Name> | null;
  /** Shown inside the plan, under its facts. */
  preview?: (plan: ResultOf<Name>) => ReactNode;
  /** The form that makes the input. */
  children?: ReactNode;
}

/** The dialog of any write: a form, its plan as it is typed, the confirmation, the progress and the result. */
export function PlanDialog<Name extends WriteName>(props: PlanDialogProps<Name>): ReactNode {
  const { title, verb, operation, input, preview, children } = props;
  const change = useChange(operation, input, props);
  const { plan, busy } = change;
  return (
    <Dialog title={title} footer={<ChangeButtons change={change} verb={verb} />}>
      {children && (
        <fieldset className="stack plan-form" disabled={busy}>
          {children}
        </fieldset>
      )}
      <PlanReview change={change}>{plan && preview?.(plan)}</PlanReview>
    </Dialog>
  );
}
