import './app.css';
import type { ReactNode } from 'react';
import { useConnections } from '../state/connections.ts';
import { useRoute } from '../state/navigation.ts';
import { ErrorBoundary } from '../ui/boundary.tsx';
import { deferred } from '../ui/deferred.tsx';
import { DialogHost } from '../ui/dialog.tsx';
import { Toasts } from '../ui/toast.tsx';
import { CostNotice } from './cost-notice.tsx';
import { EditNotice } from './edit-notice.tsx';
import { useGlobalActions } from './global-actions.tsx';
import { UnfinishedJobsNotice } from './job-status.tsx';
import { useLaunch } from './launch.ts';
import { StoreNotice } from './store-notice.tsx';
import { TopBar } from './top-bar.tsx';
import { Welcome } from './welcome.tsx';

const Workspace = deferred(async () => (await import('./workspace.tsx')).Workspace);

export function App(): ReactNode {
  const { connection } = useRoute();
  const { ready, failure } = useLaunch();
  const revision = useConnections((state) => state.revision);
  useGlobalActions();
  return (
    <div className="app">
      <TopBar />
      <div className="app-notices">
        <StoreNotice />
        <EditNotice />
        <CostNotice />
        <UnfinishedJobsNotice />
      </div>
      <ErrorBoundary key={`${revision} ${connection}`}>
        {connection === undefined ? <Welcome ready={ready} failure={failure} /> : <Workspace connection={connection} />}
      </ErrorBoundary>
      <DialogHost />
      <Toasts />
    </div>
  );
}
