import { ListTree } from 'lucide-react';
import { useEffect } from 'react';
import type { ReactNode } from 'react';
import { TopicTree } from '../features/catalog/topic-tree.tsx';
import { editConnection, useConnections, watchConnection } from '../features/connections/store.ts';
import { PAGES } from '../features/registry.ts';
import { TopicPage } from '../features/topic/topic-page.tsx';
import { ErrorBoundary } from '../ui/boundary.tsx';
import { Button } from '../ui/button.tsx';
import { describeShortcut } from '../ui/shortcut.ts';
import { Empty, Failed, Loading, Notice } from '../ui/states.tsx';
import { useActions } from './actions.ts';
import { navigate, useRoute } from './navigation.ts';
import { StatusBar } from './status-bar.tsx';
import { useAttempt } from './tasks.ts';

function Start({ connection, retry }: { connection: string; retry: () => void }): ReactNode {
  const { status, connections } = useConnections();
  if (!status) return <Loading what={`Connecting to ${connection}`} />;
  if (status.state === 'offline') {
    return (
      <Failed title="Weir cannot use this connection" failure={status.failure}>
        <Button onClick={retry}>Try again</Button>
        <Button onClick={() => editConnection(connections.find(({ name }) => name === connection))}>
          Edit connection
        </Button>
      </Failed>
    );
  }
  return (
    <Empty icon={ListTree} title="Choose a topic">
      Pick one on the left, or press <kbd>{describeShortcut('Mod+K')}</kbd> and type its name.
    </Empty>
  );
}

/** Everything that belongs to one open connection. */
export function Workspace({ connection }: { connection: string }): ReactNode {
  const route = useRoute();
  const status = useConnections((state) => state.status);
  const [attempt, retry] = useAttempt();
  useEffect(() => watchConnection(connection), [connection, attempt]);
  const openPage = (page: string): void => navigate({ connection, page });
  useActions(PAGES.map(({ id, label }) => ({ id: `page.${id}`, label, menu: 'Go', run: () => openPage(id) })));
  const Page = PAGES.find(({ id }) => id === route.page)?.View;
  return (
    <>
      <div className="workspace">
        <nav className="sidebar" aria-label="Connection">
          {PAGES.map(({ id, label }) => (
            <button
              key={id}
              type="button"
              className="item"
              aria-current={id === route.page}
              onClick={() => openPage(id)}
            >
              {label}
            </button>
          ))}
          <TopicTree key={attempt} connection={connection} />
        </nav>
        <main className="content">
          <ErrorBoundary key={`${route.page} ${route.topic}`}>
            {Page && status?.state === 'offline' && <Notice tone="warning">{status.failure.message}</Notice>}
            {Page && <Page connection={connection} />}
            {route.topic !== undefined && <TopicPage connection={connection} name={route.topic} />}
            {!Page && route.topic === undefined && <Start connection={connection} retry={retry} />}
          </ErrorBoundary>
        </main>
      </div>
      <StatusBar />
    </>
  );
}
