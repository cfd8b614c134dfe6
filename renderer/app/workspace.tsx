import { useEffect } from 'react';
import type { ReactNode } from 'react';
import { TopicTree } from '../features/catalog/topic-tree.tsx';
import { editConnection } from '../features/connections/commands.ts';
import { ConnectionMark, FolderMark, TopicMark } from '../features/findings/marks.tsx';
import { isOverview, useFindingsWatch } from '../features/findings/store.ts';
import { showCreateTopic } from '../features/manage/dialogs.tsx';
import { useActions } from '../state/actions.ts';
import { useConnections, watchConnection } from '../state/connections.ts';
import { navigate, useRoute } from '../state/navigation.ts';
import { useAttempt, useCall } from '../state/tasks.ts';
import { ErrorBoundary } from '../ui/boundary.tsx';
import { Button } from '../ui/button.tsx';
import { deferred } from '../ui/deferred.tsx';
import { Failed, Loading, Notice } from '../ui/states.tsx';
import { PAGES } from './registry.ts';
import { StatusBar } from './status-bar.tsx';
import { TopicPage } from './topic-page.tsx';

const OverviewPage = deferred(async () => (await import('../features/findings/overview-page.tsx')).OverviewPage);

function Start({ connection, retry }: { connection: string; retry: () => void }): ReactNode {
  const { status, connections } = useConnections();
  if (!status) return <Loading what={`Connecting to ${connection}`} />;
  if (status.state === 'offline') {
    return (
      <Failed level={1} title="Weir cannot use this connection" failure={status.failure}>
        <Button onClick={retry}>Try again</Button>
        <Button onClick={() => editConnection(connections.find(({ name }) => name === connection))}>
          Edit connection
        </Button>
      </Failed>
    );
  }
  return <OverviewPage connection={connection} />;
}

/** Everything that belongs to one open connection. */
export function Workspace({ connection }: { connection: string }): ReactNode {
  const route = useRoute();
  const status = useConnections((state) => state.status);
  const [attempt, retry] = useAttempt();
  useEffect(() => watchConnection(connection), [connection, attempt]);
  useFindingsWatch(connection, attempt);
  const cluster = useCall('cluster.describe', { connection }, attempt).value;
  const pages = PAGES.filter(({ needs }) => !needs || cluster?.absent[needs] === null);
  const openPage = (page?: string): void => navigate({ connection, page });
  useActions([{ id: 'page.overview', label: 'Overview', menu: 'Go', run: () => openPage() }]);
  useActions(pages.map(({ id, label }) => ({ id: `page.${id}`, label, menu: 'Go', run: () => openPage(id) })));
  const Page = PAGES.find(({ id }) => id === route.page)?.View;
  return (
    <>
      <div className="workspace">
        <nav className="sidebar" aria-label="Connection">
          <button type="button" className="item" aria-current={isOverview(route)} onClick={() => openPage()}>
            <span className="grow">Overview</span>
            <ConnectionMark />
          </button>
          {pages.map(({ id, label }) => (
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
          <TopicTree
            key={attempt}
            connection={connection}
            marks={{ TopicMark, FolderMark }}
            onCreateTopic={() => showCreateTopic(connection)}
          />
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
