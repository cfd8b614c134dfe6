import './app.css';
import type { ReactNode } from 'react';
import { Welcome } from '../features/connections/welcome.tsx';
import { useConnections } from '../features/connections/store.ts';
import { ErrorBoundary } from '../ui/boundary.tsx';
import { deferred } from '../ui/deferred.tsx';
import { DialogHost } from '../ui/dialog.tsx';
import { Toasts } from '../ui/toast.tsx';
import { CostNotice } from './cost-notice.tsx';
import { useGlobalActions } from './global-actions.tsx';
import { useLaunch } from './launch.ts';
import { useRoute } from './navigation.ts';
import { StoreNotice } from './store-notice.tsx';
import { TopBar } from './top-bar.tsx';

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
        <CostNotice />
      </div>
      <ErrorBoundary key={`${revision} ${connection}`}>
        {connection === undefined ? <Welcome ready={ready} failure={failure} /> : <Workspace connection={connection} />}
      </ErrorBoundary>
      <DialogHost />
      <Toasts />
    </div>
  );
}
