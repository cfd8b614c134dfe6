import './produce.css';
import { useMemo, useState } from 'react';
import type { ReactNode } from 'react';
import type { InputOf } from '../../../shared/contract/api.ts';
import type { Message } from '../../../shared/model/message.ts';
import type { ProducePreview } from '../../../shared/model/produce.ts';
import { useDraft } from '../../state/drafts.ts';
import { useCall } from '../../state/tasks.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { Link } from '../../ui/button.tsx';
import { Checkbox, Segmented, Select, TextInput } from '../../ui/inputs.tsx';
import type { Options } from '../../ui/inputs.tsx';
import { Loading } from '../../ui/states.tsx';
import { VisibleText } from '../../ui/stored.tsx';
import { PlanDialog } from '../../views/changes/plan-dialog.tsx';
import { readEventTime, toDraft, toFields } from '../../views/messages/editor-fields.ts';
import type { EditorFields } from '../../views/messages/editor-fields.ts';
import { MessageEditor } from '../../views/messages/message-editor.tsx';
import { FileChooser, NO_FILE, readingOf } from './file-source.tsx';

type Mode = 'copy' | 'editor' | 'file';
type ProduceSource = InputOf<'messages.produce'>['source'];

const SAMPLE_LIMIT = 300;

function Samples({ samples }: ProducePreview): ReactNode {
  return (
    <table className="plain-table samples" aria-label="First messages">
      <tbody>
        {samples.map(({ item, key, value }) => (
          <tr key={item} className="mono">
            <td>
              <VisibleText text={key} limit={SAMPLE_LIMIT} />
            </td>
            <td>
              <VisibleText text={value} limit={SAMPLE_LIMIT} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** With `original` it starts as an exact copy of that message, which can then be edited. */
export function ProduceDialog(props: { connection: string; topic: string; original?: Message }): ReactNode {
  const words = useVocabulary();
  const { connection, original } = props;
  const [topic, setTopic] = useState(props.topic);
  const draftName = ['produce', connection, props.topic, original?.position ?? ''] as const;
  const [edited, setEdited, composed] = useDraft<EditorFields | undefined>(draftName, undefined);
  const [isResumed, setResumed] = useState(composed.isKept);
  const [mode, setMode] = useState<Mode>(original && !isResumed ? 'copy' : 'editor');
  const [file, setFile] = useState(NO_FILE);
  const [transaction, setTransaction] = useState(false);
  const [chosenSchema, setSchema] = useState<string>();
  const listed = useCall('schemas.list', { connection, topic: props.topic });
  const versions = listed.value ?? [];
  const described = useCall('topic.describe', { connection, topic: props.topic }).value;
  // The schema decides how a value is typed, so the editor waits for it.
  const saved = useCall('decoding.get', { connection, topic: props.topic });
  const isReady = [listed, saved].every(({ value, failure }) => value !== undefined || failure !== undefined);
  const hasSchema = versions.length > 0;
  const encodes = (side: 'key' | 'value'): boolean => (saved.value?.[side]?.format ?? 'bytes') !== 'bytes';

  const initial = toFields(original);
  if (!original && hasSchema && versions.at(-1)?.type !== 'STRING') initial.value.form = 'decoded';
  if (!original && encodes('value')) initial.value.form = 'decoded';
  const fields = edited ?? initial;
  const { text: eventText, zone: eventZone } = fields.eventAt;
  // Read once for each text, since `now` would otherwise be planned anew on every render.
  const eventTime = useMemo(() => readEventTime({ text: eventText, zone: eventZone }), [eventText, eventZone]);
  const draft = toDraft(fields, eventTime.readings?.[0]?.place ?? eventText.trim());
  const isEncoded = [fields.key, fields.value].some(({ form }) => form === 'decoded');
  const isFresh = mode === 'editor' && !original;
  const schema = chosenSchema ?? (isFresh ? 'latest' : 'match');
  const schemas: Options<string> = [
    ['match', isFresh ? 'Only to encode' : 'As written'],
    ['latest', 'Latest'],
    ...versions.map(({ version, type }) => [version, `Version ${version}, ${type}`] as const),
    ['none', 'None'],
  ];
  const sources: Record<Mode, ProduceSource | undefined> = {
    copy: original && { copyOf: { topic: original.topic, position: original.position } },
    editor: (edited ?? original) && !eventTime.failure ? { message: draft } : undefined,
    file: file.granted ? { file: file.granted, ...readingOf(file) } : undefined,
  };
  const source = sources[mode];
  const modes: Options<Mode> = original
    ? [
        ['copy', 'Exact copy'],
        ['editor', 'Edited copy'],
      ]
    : [
        ['editor', 'One message'],
        ['file', 'From a file'],
      ];
  const startAgain = (): void => {
    composed.discard();
    setResumed(false);
  };

  return (
    <PlanDialog
      title={original ? `Produce a copy of ${original.position}` : 'Produce'}
      verb="Send"
      operation="messages.produce"
      input={
        source && topic.trim()
          ? { connection, topic: topic.trim(), source, schema, transaction: transaction && mode === 'file' }
          : null
      }
      onUpdate={({ job }) => mode === 'editor' && job.state === 'done' && composed.release()}
      preview={({ detail }) => (mode !== 'editor' || isEncoded) && <Samples {...detail} />}
    >
      <div className="row produce-head">
        <Segmented label="What to send" value={mode} options={modes} onChange={setMode} />
        <span className="grow muted">
          {isResumed && mode === 'editor' && (
            <>
              As you left it. <Link onClick={startAgain}>Start again</Link>
            </>
          )}
        </span>
        {(hasSchema || topic !== props.topic) && (
          <Select label="Schema" prefix="Schema" value={schema} options={schemas} onChange={setSchema} />
        )}
      </div>
      {original && <TextInput mono label={`Target ${words.topic}`} prefix="To" value={topic} onChange={setTopic} />}
      {mode === 'editor' && !isReady && <Loading what="Reading the schema" />}
      {mode === 'editor' && isReady && (
        <MessageEditor
          fields={fields}
          hasSchema={hasSchema || encodes('key') || encodes('value')}
          decodesKeys={encodes('key') || versions.some(({ hasKey }) => hasKey)}
          topic={described}
          ownFields={described?.ownFields}
          onChange={setEdited}
        />
      )}
      {mode === 'file' && (
        <>
          <FileChooser
            file={file}
            takesSubject={described?.keyNoun === 'Subject' || described?.ownFields?.includes('subject') === true}
            onChange={setFile}
          />
          <Checkbox label="As one transaction: all or none" checked={transaction} onChange={setTransaction} />
        </>
      )}
    </PlanDialog>
  );
}
