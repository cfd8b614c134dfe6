import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ReplayStep } from '../../../shared/model/dead-letter.ts';
import { IconButton } from '../../ui/button.tsx';
import { Select, TextInput } from '../../ui/inputs.tsx';

type StepKind = ReplayStep['kind'];

export interface StepDraft {
  kind: StepKind;
  subject: string;
  value: string;
}

/** The label, and an example for each of its inputs. */
const KINDS: Record<StepKind, [label: string, subject: string, value?: string]> = {
  filter: ['Keep only', 'value.total > 0'],
  setHeader: ['Set header', 'name', 'value'],
  removeHeader: ['Remove header', 'name'],
  setField: ['Set field', 'value.status', '"new"'],
};

/** Those that are not filled in yet are left out. */
export function toSteps(drafts: StepDraft[]): ReplayStep[] {
  return drafts.flatMap(({ kind, subject, value }): ReplayStep[] => {
    if (!subject.trim() || (kind === 'setField' && !value.trim())) return [];
    if (kind === 'filter') return [{ kind, where: subject }];
    if (kind === 'setField') return [{ kind, path: subject, value }];
    return [kind === 'setHeader' ? { kind, name: subject, value } : { kind, name: subject }];
  });
}

export function StepEditor({
  steps,
  onChange,
}: {
  steps: StepDraft[];
  onChange: (steps: StepDraft[]) => void;
}): ReactNode {
  const options = Object.entries(KINDS).map(([kind, [label]]) => [kind as StepKind, label] as const);
  return (
    <div className="replay-steps">
      {steps.map((step, index) => {
        const [label, subject, value] = KINDS[step.kind];
        const input = (field: 'subject' | 'value', placeholder: string, name: string): ReactNode => (
          <TextInput
            mono
            className="grow"
            label={name}
            placeholder={placeholder}
            value={step[field]}
            onChange={(text) => onChange(steps.with(index, { ...step, [field]: text }))}
          />
        );
        return (
          <div key={index} className="row">
            <span className="muted step-name">{`${index + 1}. ${label}`}</span>
            {input('subject', subject, `Step ${index + 1}`)}
            {value && input('value', value, `Step ${index + 1} value`)}
            <IconButton
              icon={X}
              label={`Remove step ${index + 1}`}
              onClick={() => onChange(steps.toSpliced(index, 1))}
            />
          </div>
        );
      })}
      <div className="row">
        <Select<StepKind | ''>
          label="Add a step"
          value=""
          options={[['', 'Add a step'], ...options]}
          onChange={(kind) => kind && onChange([...steps, { kind, subject: '', value: '' }])}
        />
      </div>
    </div>
  );
}
