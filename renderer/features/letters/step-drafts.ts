import type { ReplayStep } from '../../../shared/model/dead-letter.ts';

export type StepKind = ReplayStep['kind'];

/** A step as it is typed. `subject` is its filter, header or field, and `value` whatever follows that. */
export interface StepDraft {
  kind: StepKind;
  subject: string;
  value: string;
}

export interface StepInput {
  /** As in `Step 1 needs a field.` */
  noun: string;
  example: string;
  language?: 'filter' | 'value';
}

const FIELD: StepInput = { noun: 'a field', example: 'value.status' };
const HEADER: StepInput = { noun: "a header's name", example: 'name' };

export const STEP_KINDS: Record<StepKind, { label: string; subject: StepInput; value?: StepInput }> = {
  filter: { label: 'Keep only', subject: { noun: 'a filter', example: 'value.total > 0', language: 'filter' } },
  setField: { label: 'Set field', subject: FIELD, value: { noun: 'a value, such as "new" or ""', example: '"new"' } },
  computeField: {
    label: 'Compute field',
    subject: { ...FIELD, example: 'value.total' },
    value: { noun: 'an expression', example: 'decimal(value.total)', language: 'value' },
  },
  renameField: { label: 'Rename field', subject: FIELD, value: { noun: 'a new name', example: 'value.state' } },
  removeField: { label: 'Remove field', subject: FIELD },
  setHeader: { label: 'Set header', subject: HEADER, value: { noun: 'a value', example: 'value' } },
  computeHeader: {
    label: 'Compute header',
    subject: HEADER,
    value: { noun: 'an expression', example: 'sha256(key)', language: 'value' },
  },
  removeHeader: { label: 'Remove header', subject: HEADER },
};

function toStep({ kind, subject, value }: StepDraft): ReplayStep {
  switch (kind) {
    case 'filter':
      return { kind, where: subject };
    case 'setField':
      return { kind, path: subject, value };
    case 'computeField':
      return { kind, path: subject, expression: value };
    case 'renameField':
      return { kind, path: subject, to: value };
    case 'removeField':
      return { kind, path: subject };
    case 'setHeader':
      return { kind, name: subject, value };
    case 'computeHeader':
      return { kind, name: subject, expression: value };
    case 'removeHeader':
      return { kind, name: subject };
  }
}

function lackOf({ kind, subject, value }: StepDraft): string | undefined {
  if (!subject.trim()) return STEP_KINDS[kind].subject.noun;
  // A header may be empty, and the plan warns of that.
  return value.trim() || kind === 'setHeader' ? undefined : STEP_KINDS[kind].value?.noun;
}

/** The steps before the first that is not filled in, and what that one needs. Nothing may be sent while one does. */
export function toSteps(drafts: StepDraft[]): { steps: ReplayStep[]; problem: string | undefined } {
  const index = drafts.findIndex(lackOf);
  if (index < 0) return { steps: drafts.map(toStep), problem: undefined };
  const problem = `Step ${index + 1} needs ${lackOf(drafts[index]!)}. Fill it in or remove it.`;
  return { steps: drafts.slice(0, index).map(toStep), problem };
}
