import { FlaskConical, Play } from 'lucide-react';
import type { ReactNode } from 'react';
import { navigate } from '../../state/navigation.ts';
import { Button } from '../../ui/button.tsx';
import { FailureNotice, Spinner } from '../../ui/states.tsx';
import { startSandbox, stopSandbox, useSandbox } from './store.ts';

export function SandboxCard(): ReactNode {
  const { state, progress, failure, route, url } = useSandbox();
  return (
    <div className="card">
      <div className="row offer">
        <FlaskConical size={18} className="muted" />
        <p className="grow muted">
          A real Pulsar on this computer, with a busy topic that has split and merged. It stops when Weir does.
        </p>
        {state === 'stopped' ? (
          <Button icon={Play} onClick={startSandbox}>
            Start the sandbox
          </Button>
        ) : (
          <Button disabled={state === 'stopping'} onClick={stopSandbox}>
            {state === 'starting' ? 'Cancel' : 'Stop'}
          </Button>
        )}
        {state === 'running' && route && <Button onClick={() => navigate(route)}>Open</Button>}
      </div>
      {state !== 'stopped' && (
        <div className="row activity" role="status">
          {state === 'running' ? <span className="dot online" /> : <Spinner />}
          {state === 'running' ? `Running at ${url}` : progress}
        </div>
      )}
      {failure && (
        <div className="activity">
          <FailureNotice failure={failure} />
        </div>
      )}
    </div>
  );
}
