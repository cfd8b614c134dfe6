import './letters.css';
import { useRef, useState } from 'react';
import type { ReactNode } from 'react';
import type { InputOf } from '../../../shared/contract/api.ts';
import { parseNumber } from '../../../shared/input/number.ts';
import { copiesExpected } from '../../../shared/model/dead-letter.ts';
import type { LetterChoice } from '../../../shared/model/dead-letter.ts';
import type { Message } from '../../../shared/model/message.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { useConnections } from '../../state/connections.ts';
import { keepDraft, readDraft } from '../../state/drafts.ts';
import { useCall } from '../../state/tasks.ts';
import { closeDialog, Dialog } from '../../ui/dialog.tsx';
import { counted } from '../../ui/format.ts';
import { useSettled } from '../../ui/hooks.ts';
import { Checkbox, Field, Select, TextField } from '../../ui/inputs.tsx';
import { Failed, Loading, Notice } from '../../ui/states.tsx';
import { toast } from '../../ui/toast.tsx';
import { ChangeButtons } from '../../views/changes/change-buttons.tsx';
import { PlanReview } from '../../views/changes/plan-review.tsx';
import { useChange } from '../../views/changes/use-change.ts';
import type { Searched } from '../../views/slots.ts';
import { keepEdit } from './kept-edits.ts';
import { Preview } from './replay-preview.tsx';
import { toSteps } from './step-drafts.ts';
import type { StepDraft } from './step-drafts.ts';
import { StepEditor } from './step-editor.tsx';
import { UnfinishedJobs } from './unfinished-jobs.tsx';
import { useMessageSet } from './use-message-set.ts';
import { editableText, ValueEditor } from './value-editor.tsx';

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
  final: false,
  discarded: false,
  ignoreEdits: false,
  /** The trials and stopped jobs of this replay, whose letters must not go again. */
  after: [] as string[],
};
type ReplayFormState = typeof BLANK;

interface ReplayProps {
  connection: string;
  setId: string;
  /** The queue, or the topics that were searched. */
  from: string;
  noun?: 'letter' | 'message';
  choice: LetterChoice;
  /** The queue's, on which letters can be acknowledged. */
  subscriptions?: string[];
  /** The one chosen letter. */
  editable?: Message | undefined;
  /** Its kept edit. */
  keptText?: string | undefined;
  /** Whether a later replay could use an edit of it. */
  canKeep?: boolean;
}

function toInput({ setId, choice, editable }: ReplayProps, form: ReplayFormState): InputOf<'letters.replay'> {
  const { again, once, unknown, edit, final, discarded, after } = form;
  return {
    setId,
    choice,
    again,
    once,
    unknown,
    edit,
    final,
    discarded,
    after,
    // The value in the editor is the one to send, even where it is the stored one and an edit is kept.
    ignoreEdits: editable !== undefined || form.ignoreEdits,
    topic: form.topic.trim() || undefined,
    subject: form.subject.trim() || undefined,
    targetConnection: form.targetConnection || undefined,
    acknowledge: form.acknowledge || undefined,
    assumeSchema: form.assumeSchema.trim() || undefined,
    rate: parseNumber(form.rate),
    steps: toSteps(form.steps).steps,
    superseded: form.skipSuperseded ? 'skip' : 'send',
    tryOne: form.tryOne,
  };
}

/**
 * What was typed is there again when the dialog is opened again, until `forget`. No tick is, since one can do harm.
 * Trials are kept too, because an operator closes the dialog to see what became of one.
 */
function useReplayForm({ connection, from, choice, editable, keptText }: ReplayProps): {
  form: ReplayFormState;
  update: (changes: Partial<ReplayFormState>) => void;
  keepTrial: (job: string) => void;
  forget: () => void;
} {
  const name = ['replay', connection, from, editable?.position ?? ''] as const;
  const trials = ['replay trials', connection, from, JSON.stringify(choice)] as const;
  const [form, setForm] = useState<ReplayFormState>(() => {
    return { ...BLANK, edit: keptText, after: readDraft(trials, []), ...readDraft(name, {}) };
  });
  const update = (changes: Partial<ReplayFormState>): void => {
    const next = { ...form, ...changes };
    const { topic, subject, targetConnection, rate, steps, edit } = next;
    setForm(next);
    keepDraft(name, { topic, subject, targetConnection, rate, steps, ...(edit !== keptText && { edit }) });
  };
  const keepTrial = (job: string): void => keepDraft(trials, [...new Set([...readDraft<string[]>(trials, []), job])]);
  const forget = (): void => {
    keepDraft(name, undefined);
    keepDraft(trials, undefined);
  };
  return { form, update, keepTrial, forget };
}

export function ReplayDialog(props: ReplayProps): ReactNode {
  const { connection, setId, from, subscriptions = [], editable, canKeep, noun = 'letter' } = props;
  const { form, update, keepTrial, forget } = useReplayForm(props);
  const isRateWrong = form.rate.trim() !== '' && !parseNumber(form.rate);
  const stepProblem = toSteps(form.steps).problem;
  const jobsRun = useRef(new Set(form.after));
  const change = useChange('letters.replay', isRateWrong ? null : toInput(props, form), {
    onUpdate({ job: { id, state } }) {
      jobsRun.current.add(id);
      if (form.tryOne && plan?.detail.counts.chosen !== 1) keepTrial(id);
      if (form.tryOne || state !== 'done') return;
      jobsRun.current.clear();
      forget();
    },
  });
  const { plan, job, busy, failure } = change;
  /** Every later plan leaves out what this dialog has sent. Once all have gone, sending them again needs a new tick. */
  const revise = (changes: Partial<ReplayFormState>): void => {
    const isOver = job?.state === 'done' && !form.tryOne;
    update({ again: form.again && !isOver, ...changes, after: [...jobsRun.current] });
  };
  const set =
    <Name extends keyof ReplayFormState>(name: Name) =>
    (value: ReplayFormState[Name]): void =>
      revise({ [name]: value });
  const others = useConnections((state) => state.connections).filter(({ name }) => name !== connection);
  // There is no plan while an expression is half typed, which is when the target's fields are wanted.
  const [source, setSource] = useState<string>();
  const planned = form.topic === '' && !change.planning ? plan?.detail.targets[0]?.topic : undefined;
  if (planned !== undefined && planned !== source) setSource(planned);
  const target = useSettled(form.topic.trim(), 250) || source;
  const onTarget = target ? { connection: form.targetConnection || connection, topic: target } : null;
  const described = useCall('topic.describe', onTarget);
  const hasSubjects = described.value?.keyNoun === 'Subject';
  const original = editable && editableText(editable);
  const keep = async (): Promise<void> => {
    const [warning] = await keepEdit(setId, editable!.position, form.edit!);
    forget();
    closeDialog();
    toast(`The edit is kept, and nothing was sent. ${warning ?? ''}`, warning ? 8000 : undefined);
  };
  const fields = useCall('fields.sample', form.steps.length > 0 ? onTarget : null).value?.fields ?? [];
  const counts = plan?.detail.counts;
  const planTheRest = (changes: Partial<ReplayFormState>): void => {
    revise(changes);
    change.planAgain();
  };
  const replay = { ...change, planAgain: () => planTheRest({}) };
  const footer = (
    <>
      {!editable && (
        <fieldset className="plan-form replay-trial" disabled={busy}>
          <Checkbox label="Try one first" checked={form.tryOne} onChange={set('tryOne')} />
        </fieldset>
      )}
      <ChangeButtons
        change={replay}
        verb="Replay"
        disabled={stepProblem !== undefined || !counts || copiesExpected(counts) + counts.madeFinal === 0}
        retryLabel="Plan the rest"
        next={form.tryOne ? { label: 'Plan the rest', run: () => planTheRest({ tryOne: false }) } : undefined}
      />
    </>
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
            <ValueEditor
              original={original}
              text={form.edit ?? original}
              onChange={(text) => revise({ edit: text === original ? undefined : text })}
              keep={canKeep ? keep : undefined}
            />
          )}
          <Field label="Steps, in order">
            <StepEditor steps={form.steps} fields={fields} disabled={busy} onChange={set('steps')} />
          </Field>
          <div className="row">
            <TextField
              label={`${capitalised(noun)}s a second`}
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
          {(!!counts?.unknown || form.unknown !== 'ask') && (
            <Field label={`${capitalised(noun)}s that may have been sent`}>
              <Select
                label={`Unknown ${noun}s`}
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
            label={`Leave out ${noun}s whose key has moved on`}
            checked={form.skipSuperseded}
            onChange={set('skipSuperseded')}
          />
          <Checkbox label="Also send those that were sent before" checked={form.again} onChange={set('again')} />
          {(!!counts?.repeated || form.once) && (
            <Checkbox label="Send each original once" checked={form.once} onChange={set('once')} />
          )}
          {(!!counts?.discarded || form.discarded) && (
            <Checkbox
              label="Also send those that were discarded"
              checked={form.discarded}
              onChange={set('discarded')}
            />
          )}
          {(!!counts?.rehearsed || form.final) && (
            <Checkbox label="This target is their final home" checked={form.final} onChange={set('final')} />
          )}
          {!editable && (!!plan?.detail.edited.length || form.ignoreEdits) && (
            <Checkbox label="Ignore the kept edits" checked={form.ignoreEdits} onChange={set('ignoreEdits')} />
          )}
        </fieldset>
        <div className="stack">
          {!job && !busy && noun === 'letter' && <UnfinishedJobs connection={connection} queue={from} liveOnly />}
          <PlanReview change={replay}>
            {plan && !job && !busy && <Preview preview={plan.detail} noun={noun} />}
          </PlanReview>
          {!plan && <p className="replay-unplanned muted">No plan yet</p>}
          {stepProblem && <Notice tone="danger">{stepProblem}</Notice>}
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
    return (
      <ReplayDialog {...{ connection, setId, choice }} from={search.topics.join(' ')} noun="message" editable={only} />
    );
  return (
    <Dialog title="Replay">
      {failure && <Failed title="Weir cannot read these messages" failure={failure} onRetry={reload} />}
      {!failure && <Loading what={read > 0 ? `Read ${counted(read, 'messages')}` : 'Reading the messages'} />}
    </Dialog>
  );
}
