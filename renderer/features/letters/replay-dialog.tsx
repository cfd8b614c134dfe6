import './letters.css';
import { useState } from 'react';
import type { ReactNode } from 'react';
import type { InputOf } from '../../../shared/contract/api.ts';
import { parseNumber } from '../../../shared/input/number.ts';
import type { LetterChoice } from '../../../shared/model/dead-letter.ts';
import type { Message } from '../../../shared/model/message.ts';
import { useConnections } from '../../state/connections.ts';
import { useCall } from '../../state/tasks.ts';
import { Dialog } from '../../ui/dialog.tsx';
import { counted } from '../../ui/format.ts';
import { useSettled } from '../../ui/hooks.ts';
import { Checkbox, Field, Select, TextField } from '../../ui/inputs.tsx';
import { Failed, Loading } from '../../ui/states.tsx';
import { ChangeButtons } from '../../views/changes/change-buttons.tsx';
import { PlanReview } from '../../views/changes/plan-review.tsx';
import { useChange } from '../../views/changes/use-change.ts';
import type { Searched } from '../../views/slots.ts';
import { laidOut, Preview } from './replay-preview.tsx';
import { StepEditor, toSteps } from './step-editor.tsx';
import type { StepDraft } from './step-editor.tsx';
import { useMessageSet } from './use-message-set.ts';

const UNKNOWN_CHOICES = [
  ['ask', 'Hold them, and their keys'],
  ['send', 'Send them, perhaps twice'],
  ['skip', 'Take them as sent'],
] as const;

const BLANK = {
  topic: '',
  subject: '',
  targetConnection: '',
  rate: '',
  acknowledge: '',
  assumeSchema: '',
  unknown: 'ask' as (typeof UNKNOWN_CHOICES)[number][0],
  steps: [] as StepDraft[],
  edit: undefined as string | undefined,
  skipSuperseded: false,
  again: false,
  once: false,
  tryOne: false,
};
type ReplayFormState = typeof BLANK;

interface ReplayProps {
  connection: string;
  setId: string;
  choice: LetterChoice;
  /** The queue's, on which letters can be acknowledged. */
  subscriptions?: string[];
  /** The one chosen letter. */
  editable?: Message | undefined;
}

/** Text is edited as it is stored, and a binary format as the JSON that it decodes to. */
function editableText({ value, decodedValue }: Message): string | undefined {
  const text = value && 'text' in value ? value.text : undefined;
  const isStoredAsText =
    decodedValue === undefined || JSON.stringify(text) === decodedValue || /^\s*[[{]/.test(text ?? '');
  return isStoredAsText ? text : laidOut(decodedValue);
}

function toInput({ setId, choice }: ReplayProps, form: ReplayFormState): InputOf<'letters.replay'> {
  const { again, once, unknown, edit } = form;
  return {
    setId,
    choice,
    again,
    once,
    unknown,
    edit,
    topic: form.topic.trim() || undefined,
    subject: form.subject.trim() || undefined,
    targetConnection: form.targetConnection || undefined,
    acknowledge: form.acknowledge || undefined,
    assumeSchema: form.assumeSchema.trim() || undefined,
    rate: parseNumber(form.rate),
    steps: toSteps(form.steps),
    superseded: form.skipSuperseded ? 'skip' : 'send',
    limit: form.tryOne ? 1 : undefined,
  };
}

export function ReplayDialog(props: ReplayProps): ReactNode {
  const { connection, subscriptions = [], editable } = props;
  const [form, setForm] = useState(BLANK);
  const set =
    <Name extends keyof ReplayFormState>(name: Name) =>
    (value: ReplayFormState[Name]): void =>
      setForm({ ...form, [name]: value });
  const isRateWrong = form.rate.trim() !== '' && !parseNumber(form.rate);
  const change = useChange('letters.replay', isRateWrong ? null : toInput(props, form));
  const { plan, job, busy, failure } = change;
  const others = useConnections((state) => state.connections).filter(({ name }) => name !== connection);
  const target = useSettled(form.topic.trim(), 250) || plan?.detail.targets[0]?.topic;
  const described = useCall(
    'topic.describe',
    target ? { connection: form.targetConnection || connection, topic: target } : null,
  );
  const hasSubjects = described.value?.keyNoun === 'Subject';
  const original = editable && editableText(editable);
  const footer = (
    <ChangeButtons
      change={change}
      verb="Replay"
      disabled={!plan?.detail.counts.toSend}
      retryLabel="Plan the rest"
      next={form.tryOne ? { label: 'Plan the rest', run: () => set('tryOne')(false) } : undefined}
    />
  );
  return (
    <Dialog title="Replay" footer={footer}>
      <div className="replay">
        <fieldset className="stack plan-form" disabled={busy}>
          <TextField mono label="Target" placeholder="Its source" value={form.topic} onChange={set('topic')} />
          {(hasSubjects || form.subject !== '') && (
            <TextField mono label="Subject" placeholder="Its own" value={form.subject} onChange={set('subject')} />
          )}
          {others.length > 0 && (
            <Field label="Connection">
              <Select
                label="Target connection"
                value={form.targetConnection}
                options={[['', connection], ...others.map(({ name }) => [name, name] as const)]}
                onChange={set('targetConnection')}
              />
            </Field>
          )}
          {original !== undefined && (
            <Field label="Value">
              <textarea
                className="mono replay-edit"
                aria-label="Value"
                spellCheck={false}
                value={form.edit ?? original}
                onChange={({ target }) => set('edit')(target.value === original ? undefined : target.value)}
              />
            </Field>
          )}
          <Field label="Steps, in order">
            <StepEditor steps={form.steps} onChange={set('steps')} />
          </Field>
          <div className="row">
            <TextField
              label="Letters a second"
              placeholder="No limit"
              inputMode="decimal"
              aria-invalid={isRateWrong}
              hint={isRateWrong && <span className="danger-text">Give a number above zero, such as 200 or 0.5.</span>}
              value={form.rate}
              onChange={set('rate')}
            />
            {subscriptions.length > 0 && (
              <Field label="Once sent">
                <Select
                  label="Once sent"
                  value={form.acknowledge}
                  options={[
                    ['', 'Leave in the queue'],
                    ...subscriptions.map((name) => [name, `Acknowledge on ${name}`] as const),
                  ]}
                  onChange={set('acknowledge')}
                />
              </Field>
            )}
          </div>
          {(!!plan?.detail.counts.unknown || form.unknown !== 'ask') && (
            <Field label="Letters that may have been sent">
              <Select
                label="Unknown letters"
                value={form.unknown}
                options={UNKNOWN_CHOICES}
                onChange={set('unknown')}
              />
            </Field>
          )}
          {(failure?.remedy?.kind === 'assumeSchema' || form.assumeSchema !== '') && (
            <TextField label="Schema version to assume" value={form.assumeSchema} onChange={set('assumeSchema')} />
          )}
          <Checkbox
            label="Leave out letters whose key has moved on"
            checked={form.skipSuperseded}
            onChange={set('skipSuperseded')}
          />
          <Checkbox label="Also send those that were sent before" checked={form.again} onChange={set('again')} />
          {(!!plan?.detail.counts.repeated || form.once) && (
            <Checkbox label="Send each original once" checked={form.once} onChange={set('once')} />
          )}
          {!editable && <Checkbox label="Try one first" checked={form.tryOne} onChange={set('tryOne')} />}
        </fieldset>
        <div className="stack">
          <PlanReview change={change}>{plan && !job && !busy && <Preview preview={plan.detail} />}</PlanReview>
        </div>
      </div>
    </Dialog>
  );
}

/** Replays all that a search matches, or with `only` that one message. */
export function SearchReplayDialog(props: { connection: string; search: Searched; only?: Message }): ReactNode {
  const { connection, search, only } = props;
  const { setId, read, failure, reload } = useMessageSet({ connection, from: { search } });
  const choice = { positions: only && [only.position] };
  if (setId !== undefined)
    return <ReplayDialog connection={connection} setId={setId} choice={choice} editable={only} />;
  return (
    <Dialog title="Replay">
      {failure && <Failed title="Weir cannot read these messages" failure={failure} onRetry={reload} />}
      {!failure && <Loading what={read > 0 ? `Read ${counted(read, 'messages')}` : 'Reading the messages'} />}
    </Dialog>
  );
}
