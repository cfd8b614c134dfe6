import { CircleCheck, CircleHelp } from 'lucide-react';
import type { ReactNode } from 'react';
import type { SubscriptionPosition } from '../../../shared/model/consumers.ts';
import { openTab } from '../../state/navigation.ts';
import { useCall } from '../../state/tasks.ts';
import { Empty, FailureNotice, Loading, Notice } from '../../ui/states.tsx';
import { MessageTable } from '../../views/messages/message-table.tsx';
import type { TopicProps } from '../../views/props.ts';

const SHOWN = 50;

/** In a topic of one part there is no graph to place a subscription on, so this shows what waits for it. */
export function NextMessages(
  props: TopicProps & { subscriptionPosition: SubscriptionPosition | undefined; backlog: number | null },
): ReactNode {
  const { connection, topic, subscriptionPosition, backlog } = props;
  const page = { connection, topic: topic.name, direction: 'newer', limit: SHOWN } as const;
  const { value, failure, retry } = useCall(
    'messages.page',
    subscriptionPosition && backlog ? { ...page, from: subscriptionPosition.cursor } : null,
  );
  if (backlog === null) return <Empty icon={CircleHelp} title="What waits is unknown" />;
  if (backlog === 0) return <Empty icon={CircleCheck} title="Nothing waits" />;
  if (failure) return <FailureNotice failure={failure} onRetry={retry} />;
  if (!value) return subscriptionPosition && <Loading what="Reading what waits" />;
  const { rows } = value;
  return (
    <>
      {subscriptionPosition?.approximate && (
        <Notice tone="info">These are approximate. {subscriptionPosition.approximate}</Notice>
      )}
      <MessageTable
        label="Next messages"
        partNoun={topic.partNoun}
        count={rows.length}
        entryAt={(index) => rows[index]}
        onOpen={(index) => openTab('messages', { order: 'oldest', at: rows[index]?.position })}
      />
    </>
  );
}
