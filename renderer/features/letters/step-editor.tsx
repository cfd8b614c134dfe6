import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import type { SampledField } from '../../../shared/model/search.ts';
import { IconButton } from '../../ui/button.tsx';
import { Select, TextInput } from '../../ui/inputs.tsx';
import { FilterEditor } from '../../views/filter/filter-editor.tsx';
import { STEP_KINDS } from './step-drafts.ts';
import type { StepDraft, StepInput, StepKind } from './step-drafts.ts';

const KIND_OPTIONS = Object.entries(STEP_KINDS).map(([kind, { label }]) => [kind as StepKind, label] as const);

interface StepFieldProps {
  input: StepInput;
  label: string;
  value: string;
  fields: SampledField[];
  onChange: (value: string) => void;
}

function StepField({ input: { example, language }, fields, ...text }: StepFieldProps): ReactNode {
  if (!language) return <TextInput mono className="grow" placeholder={example} {...text} />;
  return (
    <div className="filter-slot step-expression">
      <FilterEditor {...text} language={language} prefix={language === 'value' ? '=' : 'if'} {...{ example, fields }} />
    </div>
  );
}

interface StepEditorProps {
  steps: StepDraft[];
  /** Offered while an expression is typed. */
  fields: SampledField[];
  /** A disabled fieldset does not reach the expression editors. */
  disabled: boolean;
  onChange: (steps: StepDraft[]) => void;
}

export function StepEditor({ steps, fields, disabled, onChange }: StepEditorProps): ReactNode {
  return (
    <div className="replay-steps" inert={disabled}>
      {steps.map((step, index) => {
        const { label, subject, value } = STEP_KINDS[step.kind];
        const number = index + 1;
        const field = (name: 'subject' | 'value', input: StepInput, inputLabel: string): ReactNode => (
          <StepField
            {...{ input, fields }}
            label={inputLabel}
            value={step[name]}
            onChange={(text) => onChange(steps.with(index, { ...step, [name]: text }))}
          />
        );
        return (
          <div key={`${index} ${step.kind}`} className="replay-step">
            <span className="muted step-name">{`${number}. ${label}`}</span>
            {field('subject', subject, `Step ${number}`)}
            <IconButton icon={X} label={`Remove step ${number}`} onClick={() => onChange(steps.toSpliced(index, 1))} />
            {value && <div className="step-value">{field('value', value, `Step ${number} value`)}</div>}
          </div>
        );
      })}
      <div className="row">
        <Select<StepKind | ''>
          label="Add a step"
          value=""
          options={[['', 'Add a step'], ...KIND_OPTIONS]}
          onChange={(kind) => kind && onChange([...steps, { kind, subject: '', value: '' }])}
        />
      </div>
    </div>
  );
}
