import type { ComponentType, ReactNode } from 'react';
import type { CapabilityName } from '../../shared/model/topic.ts';
import type { Vocabulary } from '../../shared/model/vocabulary.ts';
import { AutoScaleDialog, CompactDialog, CreateSubscriptionDialog } from '../features/manage/dialogs.tsx';
import { DeleteTopicDialog, MigrateDialog } from '../features/manage/dialogs.tsx';
import { ProduceDialog } from '../features/produce/links.tsx';
import { useActions } from '../state/actions.ts';
import type { Action } from '../state/actions.ts';
import { showDialog } from '../ui/dialog.tsx';
import { Menu, MenuItem } from '../ui/menu.tsx';
import type { TopicProps } from '../views/props.ts';

type TopicChange = [capability: CapabilityName, label: string, Dialog: ComponentType<TopicProps>];

const changesIn = (words: Vocabulary): TopicChange[] => [
  ['publish', 'Produce…', ({ connection, topic }) => <ProduceDialog connection={connection} topic={topic.name} />],
  ['subscriptionChanges', `Create a ${words.subscription}…`, CreateSubscriptionDialog],
  ['autoScale', 'Edit the auto-scale policy…', AutoScaleDialog],
  ['compaction', 'Compact now…', CompactDialog],
  ['migration', `Migrate to a scalable ${words.topic}…`, MigrateDialog],
  ['deletion', `Delete the ${words.topic}…`, DeleteTopicDialog],
];

/** Every change to the open topic as a whole. One that it does not offer stays in the list, and says why. */
export function TopicMenu(props: TopicProps): ReactNode {
  const entries = changesIn(props.topic.vocabulary).map(([capability, label, Dialog]) => ({
    id: `topic.change.${capability}`,
    label,
    reason: props.topic.absent[capability],
    run: () => showDialog(<Dialog {...props} />),
  }));
  useActions(entries.map(({ reason, ...entry }): Action => ({ ...entry, menu: 'Topic', enabled: reason === null })));
  return (
    <Menu label="Change" placement="bottom end">
      {entries.map(({ id, label, reason, run }) => (
        <MenuItem key={id} label={label} unavailable={reason} run={run} />
      ))}
    </Menu>
  );
}
