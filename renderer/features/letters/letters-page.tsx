import './letters.css';
import type { ReactNode } from 'react';
import { useRoute } from '../../state/navigation.ts';
import { Inbox } from './inbox.tsx';
import { QueueView } from './queue-view.tsx';

export function LettersPage({ connection }: { connection: string }): ReactNode {
  const { queue, namespace } = useRoute().params ?? {};
  if (queue !== undefined) return <QueueView key={queue} connection={connection} queue={queue} />;
  return <Inbox key={namespace} connection={connection} namespace={namespace} />;
}
