import { create } from 'zustand';
import type { Failure } from '../../../shared/model/errors.ts';
import { refreshConnections } from '../../state/connections.ts';
import { engine } from '../../state/engine.ts';
import { currentRoute, navigate, redirectConnection } from '../../state/navigation.ts';
import type { Route } from '../../state/navigation.ts';
import { startTask } from '../../state/tasks.ts';
import { reportError, toast } from '../../ui/toast.tsx';

interface SandboxState {
  state: 'stopped' | 'starting' | 'running' | 'stopping';
  progress: string;
  failure: Failure | null;
  /** Where its demo topic is, once it runs. */
  route: Route | null;
  url: string;
}

const STOPPED: SandboxState = { state: 'stopped', progress: '', failure: null, route: null, url: '' };

export const useSandbox = create<SandboxState>(() => STOPPED);
let cancelStart: (() => void) | undefined;

async function follow(signal: AbortSignal): Promise<void> {
  for await (const event of engine.stream('sandbox.start', {}, signal)) {
    if ('progress' in event) {
      useSandbox.setState({ progress: event.progress });
      continue;
    }
    const route = { connection: event.connection, topic: event.topic };
    await refreshConnections();
    useSandbox.setState({ state: 'running', route, url: event.url });
    // An operator who has gone on to a real broker meanwhile is left there.
    if (currentRoute().connection === undefined) navigate(route);
    else toast('The sandbox is ready');
  }
}

export function startSandbox(): void {
  if (useSandbox.getState().state !== 'stopped') return;
  navigate({});
  useSandbox.setState({ ...STOPPED, state: 'starting', progress: 'Preparing' });
  cancelStart = startTask(follow, (failure) => useSandbox.setState({ ...STOPPED, failure }));
}

export function stopSandbox(): void {
  cancelStart?.();
  const connection = useSandbox.getState().route?.connection;
  if (connection !== undefined) redirectConnection(connection, null);
  useSandbox.setState({ state: 'stopping', progress: 'Stopping' });
  engine
    .call('sandbox.stop', {})
    .then(refreshConnections)
    .catch(reportError)
    .finally(() => useSandbox.setState(STOPPED));
}
