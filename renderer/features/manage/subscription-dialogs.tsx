import { useState } from 'react';
import type { ReactNode } from 'react';
import { useCall } from '../../state/tasks.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { Checkbox, Field, Segmented, TextField } from '../../ui/inputs.tsx';
import { PlanDialog } from '../../views/changes/plan-dialog.tsx';
import type { TopicProps } from '../../views/props.ts';
import { closeWithNote } from './topic-dialogs.tsx';

function Choice<Value extends string>(props: {
  label: string;
  choices: Value[] | undefined;
  value: Value | undefined;
  onChange: (value: Value) => void;
}): ReactNode {
  const { label, choices = [], value = choices[0], onChange } = props;
  if (value === undefined || choices.length < 2) return null;
  return (
    <Field label={label}>
      <div>
        <Segmented
          label={label}
          value={value}
          options={choices.map((each) => [each, capitalised(each)])}
          onChange={onChange}
        />
      </div>
    </Field>
  );
}

export function CreateSubscriptionDialog({ connection, topic }: TopicProps): ReactNode {
  const words = useVocabulary();
  const choices = useCall('subscription.choices', { connection, topic: topic.name }).value;
  const [name, setName] = useState('');
  const [type, setType] = useState<string>();
  const [start, setStart] = useState<'earliest' | 'latest'>();
  const subscription = name.trim();
  return (
    <PlanDialog
      title={`Create a ${words.subscription}`}
      verb="Create"
      operation="subscription.create"
      input={subscription ? { connection, topic: topic.name, subscription, type, start } : null}
      onDone={closeWithNote}
    >
      <div className="field-pair">
        <TextField mono label="Name" value={name} onChange={setName} />
        <Choice label="Type" choices={choices?.types} value={type} onChange={setType} />
        <Choice label="Start" choices={choices?.starts} value={start} onChange={setStart} />
      </div>
    </PlanDialog>
  );
}

export function DeleteSubscriptionDialog({
  connection,
  topic,
  subscription,
}: TopicProps & { subscription: string }): ReactNode {
  const words = useVocabulary();
  const [force, setForce] = useState(false);
  return (
    <PlanDialog
      title={`Delete ${subscription}`}
      verb="Delete"
      operation="subscription.delete"
      input={{ connection, topic: topic.name, subscription, force }}
      onDone={closeWithNote}
    >
      <Checkbox label={`Force it, even if ${words.consumer}s are connected`} checked={force} onChange={setForce} />
    </PlanDialog>
  );
}
