import type { ComponentType, ReactNode } from 'react';
import type { CapabilityName } from '../../shared/model/topic.ts';
import { AutoScaleDialog, CompactDialog, CreateSubscriptionDialog } from '../features/manage/dialogs.tsx';
import { DeleteTopicDialog, MigrateDialog } from '../features/manage/dialogs.tsx';
import { ProduceDialog } from '../features/produce/links.tsx';
import { useActions } from '../state/actions.ts';
import type { Action } from '../state/actions.ts';
import { showDialog } from '../ui/dialog.tsx';
import { Popover } from '../ui/popover.tsx';
import type { TopicProps } from '../views/props.ts';

const CHANGES: [capability: CapabilityName, label: string, Dialog: ComponentType<TopicProps>][] = [
  ['publish', 'Produce…', ({ connection, topic }) => <ProduceDialog connection={connection} topic={topic.name} />],
  ['subscriptionChanges', 'Create a subscription…', CreateSubscriptionDialog],
  ['autoScale', 'Edit the auto-scale policy…', AutoScaleDialog],
  ['compaction', 'Compact now…', CompactDialog],
  ['migration', 'Migrate to a scalable topic…', MigrateDialog],
  ['deletion', 'Delete the topic…', DeleteTopicDialog],
];

/** Every change to the open topic as a whole. One that it does not offer stays in the list, and says why. */
export function TopicMenu(props: TopicProps): ReactNode {
  const entries = CHANGES.map(([capability, label, Dialog]) => ({
    id: `topic.change.${capability}`,
    label,
    reason: props.topic.absent[capability],
    run: () => showDialog(<Dialog {...props} />),
  }));
  useActions(entries.map(({ reason, ...entry }): Action => ({ ...entry, menu: 'Topic', enabled: reason === null })));
  return (
    <Popover label="Change" className="topic-menu">
      {entries.map(({ id, label, reason, run }) => (
        <button
          key={id}
          type="button"
          className="item"
          disabled={reason !== null}
          title={reason ?? undefined}
          onClick={run}
        >
          {label}
        </button>
      ))}
    </Popover>
  );
}
