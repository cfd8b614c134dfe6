import type { ReactNode } from 'react';
import { isUnmeasured } from '../../../shared/model/backlog.ts';
import { describeAmount, isAttended, missingFrom } from '../../../shared/model/consumers.ts';
import type { Subscription } from '../../../shared/model/consumers.ts';
import type { Vocabulary } from '../../../shared/model/vocabulary.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { BacklogAmount } from '../../ui/backlog.tsx';
import type { Column } from '../../ui/data-grid.tsx';
import { Badge } from '../../ui/facts.tsx';
import { formatCount, listParts } from '../../ui/format.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { Unknown } from '../../ui/sampled.tsx';
import { VisibleText } from '../../ui/stored.tsx';

function State({ subscription }: { subscription: Subscription }): ReactNode {
  const words = useVocabulary();
  const { expired } = subscription;
  const missing = missingFrom(subscription);
  const awaited = [...new Set(subscription.parts.flatMap(({ waitingFor }) => waitingFor))];
  if (subscription.offline) return <Badge tone="danger">offline</Badge>;
  if (expired) return <Badge tone="danger">lost {describeAmount(expired.lost, expired.unit)}</Badge>;
  if (subscription.parts.some(isUnmeasured)) return <Badge tone="warning">unknown</Badge>;
  if (subscription.pausedUntil) return <Badge tone="info">paused</Badge>;
  if (missing.length > 0)
    return subscription.parts.some((part) => part.missing && part.backlog === null) ? (
      <Badge tone="danger">missing from {missing.join(', ')}</Badge>
    ) : (
      <Badge tone="warning">
        no {words.cursor} in {missing.join(', ')}
      </Badge>
    );
  if (awaited.length > 0) return <Badge tone="warning">waits for {listParts(awaited)}</Badge>;
  if (subscription.caughtUp) return <Badge tone="good">caught up</Badge>;
  return !isAttended(subscription) ? <Badge tone="warning">nobody reading</Badge> : <Badge>behind</Badge>;
}

export const nameColumn = (words: Vocabulary): Column<Subscription> => ({
  title: capitalised(words.subscription),
  width: 'minmax(110px, 1fr)',
  cell: ({ name }) => (
    <strong>
      <VisibleText text={name} limit={200} />
    </strong>
  ),
});

export const FIGURE_COLUMNS: Column<Subscription>[] = [
  {
    title: 'Type',
    width: '90px',
    cell: ({ type, offline }) =>
      type ?? <Unknown why={offline ? 'It is offline' : 'The broker tells it only while a consumer is connected'} />,
  },
  {
    title: 'Members',
    width: '64px',
    className: 'figure end',
    cell: ({ members, membersUnknown }) =>
      membersUnknown ? <Unknown why={membersUnknown} /> : formatCount(members.length),
  },
  {
    title: 'Backlog',
    width: 'minmax(120px, 160px)',
    className: 'figure end',
    cell: (one) => <BacklogAmount of={one} unit={one.unit} />,
  },
  {
    title: 'State',
    width: 'minmax(130px, 190px)',
    className: 'end',
    cell: (subscription) => <State subscription={subscription} />,
  },
];
