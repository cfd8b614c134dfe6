import { useId, useState } from 'react';
import type { ReactNode } from 'react';
import type { QueueMark } from '../../../shared/model/dead-letter.ts';
import { FIELD_ROLES, rolesOf } from '../../../shared/model/queue-fields.ts';
import type { FieldMap, FieldRole, MarkPreview } from '../../../shared/model/queue-fields.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { useDraft } from '../../state/drafts.ts';
import { engine } from '../../state/engine.ts';
import { useStateFor } from '../../state/input.ts';
import { useCall, useSubmit } from '../../state/tasks.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { Button, Link } from '../../ui/button.tsx';
import { closeDialog, Dialog } from '../../ui/dialog.tsx';
import { formatCount } from '../../ui/format.ts';
import { useSettled } from '../../ui/hooks.ts';
import { Segmented, TextField, TextInput } from '../../ui/inputs.tsx';
import { FailureNotice, Loading, Warnings } from '../../ui/states.tsx';
import { SamplePreview } from './mark-preview.tsx';

const TYPING_MS = 300;
const SEPARATOR = ', ';
const VERDICTS = [
  ['queue', 'A dead-letter queue'],
  ['other', 'Not one'],
  ['clear', 'Let Weir decide'],
] as const;
const ROLE_LABELS: Record<FieldRole, string> = {
  origin: 'Origin',
  subject: 'Subject',
  partition: 'Partition',
  offset: 'Offset or id',
  reason: 'Reason',
  attempts: 'Attempts',
  consumer: 'Consumer',
  payload: 'Original value',
  key: 'Original key',
  headers: 'Original headers',
  remove: 'Also remove',
};

type FieldTexts = Partial<Record<FieldRole, string>>;

/** What the operator has typed. Whatever is undefined is as it was marked or proposed. */
interface MarkEdits {
  source?: string | undefined;
  texts?: FieldTexts | undefined;
}

function toTexts(fields: FieldMap | undefined): FieldTexts {
  return Object.fromEntries(rolesOf(fields).map(([role, texts]) => [role, texts.join(SEPARATOR)]));
}

function splitFields(text = ''): string[] {
  return text.split(/,(?:\s|$)/).flatMap((field) => field.trim() || []);
}

function toFields(texts: FieldTexts): FieldMap {
  return Object.fromEntries(FIELD_ROLES.map((role) => [role, splitFields(texts[role])]));
}

interface FieldInputProps {
  role: FieldRole;
  text: string;
  preview: MarkPreview | undefined;
  onChange: (text: string) => void;
}

function FieldInput({ role, text, preview, onChange }: FieldInputProps): ReactNode {
  const listId = useId();
  const earlier = text.includes(SEPARATOR) ? text.slice(0, text.lastIndexOf(SEPARATOR) + SEPARATOR.length) : '';
  const counts = splitFields(text).flatMap((field) => preview?.found[field] ?? []);
  return (
    <>
      <span className="field-label" aria-hidden>
        {ROLE_LABELS[role]}
      </span>
      <TextInput
        mono
        label={ROLE_LABELS[role]}
        list={listId}
        value={text}
        title={text}
        onChange={onChange}
        suffix={
          <span className="muted small figure" title="Sampled letters that have it">
            {counts.map(formatCount).join('+')}
          </span>
        }
      />
      <datalist id={listId}>
        {preview?.available.map((field) => (
          <option key={field} value={earlier + field} />
        ))}
      </datalist>
    </>
  );
}

interface MarkProps {
  connection: string;
  /** Without it, the operator names the topic. */
  queue?: string;
  onMarked: () => void;
}

export function MarkDialog({ connection, queue, onMarked }: MarkProps): ReactNode {
  const words = useVocabulary();
  const [typedTopic, setTopic] = useState(queue ?? '');
  const [verdict, setVerdict] = useState<(typeof VERDICTS)[number][0]>('queue');
  const topic = useSettled(typedTopic.trim(), TYPING_MS);
  const [edits, setEdits, draft] = useDraft<MarkEdits>(['mark', connection, topic], {});
  const isQueue = verdict === 'queue';
  const onTopic = topic && isQueue ? { connection, topic } : null;

  const stored = useCall('queues.markOf', onTopic);
  const marked = stored.value;
  const first = useCall(
    'queues.preview',
    onTopic && marked !== undefined ? { ...onTopic, source: marked?.source, fields: marked?.fields } : null,
  );
  const source = edits.source ?? marked?.source ?? '';
  const texts = edits.texts ?? toTexts(marked?.fields ?? first.value?.fields);
  // Where nothing is proposed or typed, later letters can still bring a proposal.
  const fields = edits.texts || marked?.fields || Object.keys(texts).length > 0 ? toFields(texts) : undefined;
  const wanted = { source: source.trim() || undefined, fields };
  const asked = JSON.stringify(draft.isKept && onTopic && { ...onTopic, ...wanted });
  const settled = useSettled(asked, TYPING_MS);
  const edited = useCall('queues.preview', (JSON.parse(settled) as typeof onTopic) || null);
  const current = settled !== asked ? undefined : draft.isKept ? edited : first;
  const [shown, setShown] = useStateFor<MarkPreview | undefined>(onTopic, undefined);
  if (current?.value && current.value !== shown) setShown(current.value);
  const previewFailure = stored.failure ?? current?.failure;

  const { busy, failure, submit } = useSubmit([typedTopic, verdict, wanted]);
  const isSeen = topic === typedTopic.trim() && (current?.value !== undefined || previewFailure !== undefined);
  const canSave = !busy && typedTopic.trim() !== '' && (!isQueue || isSeen);
  const save = (): void =>
    submit(async () => {
      const mark: QueueMark | null = verdict === 'clear' ? null : isQueue ? { isQueue, ...wanted } : { isQueue };
      await engine.call('queues.mark', { connection, topic: typedTopic.trim(), mark });
      draft.release();
      closeDialog();
      onMarked();
    });
  const proposed = toTexts(shown?.proposed);
  const isProposal = JSON.stringify(toFields(proposed)) === JSON.stringify(toFields(texts));
  const hasProposal = Object.keys(proposed).length > 0;
  const footer = (
    <>
      <Button onClick={closeDialog}>Cancel</Button>
      <Button look="primary" type="submit" disabled={!canSave}>
        {isQueue && hasProposal && isProposal && !marked?.fields ? 'Confirm' : 'Mark'}
      </Button>
    </>
  );
  return (
    <Dialog
      title={queue === undefined ? `Mark a ${words.topic}` : `Mark ${queue}`}
      footer={footer}
      onSubmit={() => canSave && save()}
    >
      <div className="mark">
        <div className="mark-form">
          {queue === undefined && (
            <TextField mono label={capitalised(words.topic)} value={typedTopic} onChange={setTopic} />
          )}
          <div className="row">
            <Segmented label="It is" value={verdict} options={VERDICTS} onChange={setVerdict} />
          </div>
          {onTopic && (
            <>
              <div className="mark-fields">
                {FIELD_ROLES.map((role) => (
                  <FieldInput
                    key={role}
                    role={role}
                    text={texts[role] ?? ''}
                    preview={current?.value ?? shown}
                    onChange={(text) => setEdits({ ...edits, texts: { ...texts, [role]: text } })}
                  />
                ))}
                <span className="field-label" aria-hidden>
                  Source
                </span>
                <TextInput
                  mono
                  label="Source"
                  placeholder={`The ${words.topic} of letters that name none`}
                  value={source}
                  onChange={(text) => setEdits({ ...edits, source: text })}
                />
              </div>
              <p className="muted small">
                Name a header, or a field such as <code>value.error</code> or <code>base64:value.payload</code>. Of
                several, with commas between, the first that a letter has counts. A replay removes the headers named
                here.{' '}
                {hasProposal && !isProposal && (
                  <Link onClick={() => setEdits({ ...edits, texts: proposed })}>Use what Weir proposes</Link>
                )}
              </p>
            </>
          )}
        </div>
        {onTopic && shown && !previewFailure && <SamplePreview preview={shown} isStale={!current?.value} />}
        {onTopic && !shown && !previewFailure && <Loading what="Reading some letters" />}
      </div>
      {onTopic && !previewFailure && <Warnings warnings={shown?.warnings ?? []} stale={!current?.value} />}
      {(failure ?? previewFailure) && <FailureNotice failure={(failure ?? previewFailure)!} />}
    </Dialog>
  );
}
