import { useState } from 'react';
import type { ReactNode } from 'react';
import { parseCount } from '../../../shared/input/number.ts';
import type { Job } from '../../../shared/model/change.ts';
import { useHasNamespaces } from '../../state/catalog.ts';
import { currentRoute, navigate } from '../../state/navigation.ts';
import { useCall } from '../../state/tasks.ts';
import { useTopic } from '../../state/topic.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { Button } from '../../ui/button.tsx';
import { countHint } from '../../ui/count-hint.tsx';
import { closeDialog, Dialog } from '../../ui/dialog.tsx';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { Checkbox, Field, Segmented, TextField } from '../../ui/inputs.tsx';
import { FailureNotice } from '../../ui/states.tsx';
import { toast } from '../../ui/toast.tsx';
import { PlanDialog } from '../../views/changes/plan-dialog.tsx';
import type { TopicProps } from '../../views/props.ts';

/** For a change whose result is plain to see behind its dialog. */
export function closeWithNote({ note }: Job): void {
  closeDialog();
  if (note !== null) toast(note);
}

/** Goes to the topic that the job made, or with none to the connection's start. */
function moveOn(job: Job): void {
  const { topic } = job.result;
  closeWithNote(job);
  navigate({ connection: currentRoute().connection, topic: typeof topic === 'string' ? topic : undefined });
}

export function CreateTopicDialog({ connection }: { connection: string }): ReactNode {
  const { value: offered, failure } = useCall('topic.kinds', { connection });
  const kinds = offered ?? [];
  const title = `Create a ${useVocabulary().topic}`;
  const [namespace, setNamespace] = useState(() => useTopic.getState().description?.namespace ?? '');
  const hasNamespaces = useHasNamespaces();
  const [name, setName] = useState('');
  const [chosen, setChosen] = useState<string>();
  const [parts, setParts] = useState('1');
  const kind = kinds.find((each) => each.kind === chosen) ?? kinds[0];
  const topic = [name.includes('://') ? '' : namespace.trim(), name.trim()].filter(Boolean).join('/');
  const input = { connection, topic, kind: kind?.kind, parts: kind?.partNoun ? parseCount(parts) : undefined };
  if (failure?.code === 'UNSUPPORTED') {
    return (
      <Dialog title={title} footer={<Button onClick={closeDialog}>Close</Button>}>
        <p>{failure.message}</p>
      </Dialog>
    );
  }
  return (
    <PlanDialog
      title={title}
      verb="Create"
      operation="topic.create"
      input={name.trim() && (input.parts || !kind?.partNoun) ? input : null}
      onDone={moveOn}
    >
      <div className="field-pair">
        <TextField mono label="Name" placeholder="orders" value={name} onChange={setName} />
        {hasNamespaces && (
          <TextField mono label="Namespace" placeholder="The default one" value={namespace} onChange={setNamespace} />
        )}
      </div>
      {failure && <FailureNotice failure={failure} />}
      {kind && (
        <div className="field-pair">
          <Field label="Kind" hint={kind.description}>
            <div>
              <Segmented
                label="Kind"
                value={kind.kind}
                options={kinds.map((each) => [each.kind, capitalised(each.kind)])}
                onChange={setChosen}
              />
            </div>
          </Field>
          {kind.partNoun && (
            <TextField
              label={capitalised(`${kind.partNoun}s`)}
              inputMode="numeric"
              hint={countHint(parts)}
              value={parts}
              onChange={setParts}
            />
          )}
        </div>
      )}
    </PlanDialog>
  );
}

function ForcibleDialog(props: TopicProps & { verb: string; operation: 'topic.delete' | 'topic.migrate' }): ReactNode {
  const { connection, topic, verb, operation } = props;
  const [force, setForce] = useState(false);
  const input = { connection, topic: topic.name, force };
  return (
    <PlanDialog title={`${verb} ${topic.shortName}`} verb={verb} operation={operation} input={input} onDone={moveOn}>
      <Checkbox label="Force it, even if clients are connected" checked={force} onChange={setForce} />
    </PlanDialog>
  );
}

export function DeleteTopicDialog(props: TopicProps): ReactNode {
  return <ForcibleDialog {...props} verb="Delete" operation="topic.delete" />;
}

export function MigrateDialog(props: TopicProps): ReactNode {
  return <ForcibleDialog {...props} verb="Migrate" operation="topic.migrate" />;
}

export function CompactDialog({ connection, topic }: TopicProps): ReactNode {
  const input = { connection, topic: topic.name };
  return <PlanDialog title={`Compact ${topic.shortName}`} verb="Compact" operation="topic.compact" input={input} />;
}
