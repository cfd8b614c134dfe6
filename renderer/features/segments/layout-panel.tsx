import { X } from 'lucide-react';
import { useEffect, useEffectEvent, useState } from 'react';
import type { ReactNode } from 'react';
import { parseCount } from '../../../shared/input/number.ts';
import type { LayoutEdit } from '../../../shared/model/management.ts';
import { useActions } from '../../state/actions.ts';
import { setParams } from '../../state/navigation.ts';
import { useTopic } from '../../state/topic.ts';
import { Button, IconButton } from '../../ui/button.tsx';
import { countHint } from '../../ui/count-hint.tsx';
import { Badge } from '../../ui/facts.tsx';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { Field, Select, TextField } from '../../ui/inputs.tsx';
import { ButtonPanel } from '../../ui/pinned.tsx';
import { toast } from '../../ui/toast.tsx';
import { PlanReview } from '../../views/changes/plan-review.tsx';
import { useChange } from '../../views/changes/use-change.ts';
import type { TopicProps } from '../../views/props.ts';
import { endLayoutEdit, neighboursOf, useLayoutEdit } from './layout-edit.tsx';

function Options({ edit, noun }: { edit: LayoutEdit; noun: string }): ReactNode {
  const layout = useTopic((state) => state.layout);
  const [buckets, setBuckets] = useState(edit.kind === 'rebucket' ? String(edit.buckets) : '');
  if (edit.kind === 'split') return null;
  if (edit.kind === 'rebucket') {
    const onChange = (text: string): void => {
      setBuckets(text);
      useLayoutEdit.setState({ edit: { ...edit, buckets: parseCount(text) ?? 0 } });
    };
    const hint = countHint(buckets) || 'As many Stream consumers can share it.';
    return <TextField label="Buckets" inputMode="numeric" hint={hint} value={buckets} onChange={onChange} />;
  }
  const [own, other] = edit.parts;
  const part = layout?.parts.find(({ id }) => id === own);
  return (
    <Field label="Merge with">
      <Select
        label="Merge with"
        value={other}
        options={(part ? neighboursOf(part, layout) : []).map(({ id }) => [id, `${capitalised(noun)} ${id}`])}
        onChange={(next) => useLayoutEdit.setState({ edit: { ...edit, parts: [own, next] } })}
      />
    </Field>
  );
}

/** Takes the inspector's place, so that the graph and its preview stay in view. */
export function LayoutPanel({ connection, topic, edit }: TopicProps & { edit: LayoutEdit }): ReactNode {
  const change = useChange(
    'layout.change',
    edit.kind === 'rebucket' && edit.buckets === 0 ? null : { connection, topic: topic.name, edit },
    {
      onDone({ note, result }) {
        endLayoutEdit();
        if (note !== null) toast(note);
        if (Array.isArray(result.parts)) setParams({ part: String(result.parts[0]) });
      },
    },
  );
  const preview = change.plan?.detail ?? null;
  useEffect(() => useLayoutEdit.setState({ preview }), [preview]);
  // Another change of the layout takes the ids that the preview shows.
  const epoch = useTopic((state) => state.layout?.epoch ?? 0);
  const isOutdated = !change.busy && !change.job && epoch >= (preview?.created[0]?.createdEpoch ?? Infinity);
  const planAgain = useEffectEvent(change.planAgain);
  useEffect(() => {
    if (isOutdated) planAgain();
  }, [isOutdated]);
  useActions([
    { id: 'selection.clear', label: 'Close the preview', menu: 'Topic', shortcut: 'Escape', run: endLayoutEdit },
  ]);
  const verb = capitalised(edit.kind);
  const buttons = (
    <>
      <Button autoFocus onClick={endLayoutEdit}>
        Cancel
      </Button>
      <Button look="primary" disabled={!change.canApply} onClick={change.apply}>
        {verb}
      </Button>
    </>
  );
  return (
    <aside className="side-pane with-buttons" aria-label="Layout change">
      <header className="row">
        <h2>{`${verb} ${topic.partNoun} ${edit.kind === 'merge' ? edit.parts[0] : edit.part}`}</h2>
        <Badge tone="info">preview</Badge>
        <span className="grow" />
        <IconButton icon={X} label="Close the preview" onClick={endLayoutEdit} />
      </header>
      <ButtonPanel buttons={buttons}>
        <Options edit={edit} noun={topic.partNoun} />
        <PlanReview change={change} />
      </ButtonPanel>
    </aside>
  );
}
