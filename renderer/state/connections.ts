import { create } from 'zustand';
import type { InputOf } from '../../shared/contract/api.ts';
import type { ConnectionStatus, ConnectionSummary } from '../../shared/model/connection.ts';
import { engine } from './engine.ts';
import { navigate, redirectConnection } from './navigation.ts';
import { changeSettings } from './settings.ts';
import { startTask } from './tasks.ts';

interface ConnectionsState {
  connections: ConnectionSummary[];
  /** Of the open connection; null while it is first being made. */
  status: ConnectionStatus | null;
  /** Rises with each edit, after which every watch must start again. */
  revision: number;
}

export const useConnections = create<ConnectionsState>(() => ({ connections: [], status: null, revision: 0 }));

export function openConnection(connection: string): void {
  navigate({ connection });
}

export async function refreshConnections(): Promise<void> {
  useConnections.setState({ connections: await engine.call('connections.list', {}) });
}

export async function storeConnection(
  draft: InputOf<'connections.save'>,
  { saved }: { saved: boolean },
): Promise<string> {
  const { name } = await engine.call(saved ? 'connections.save' : 'connections.attach', draft);
  await refreshConnections();
  if (draft.replaces !== undefined) redirectConnection(draft.replaces, name);
  useConnections.setState(({ revision }) => ({ revision: revision + 1 }));
  return name;
}

export async function removeConnection(connection: string): Promise<void> {
  await engine.call('connections.remove', { connection });
  redirectConnection(connection, null);
  await refreshConnections();
}

export function watchConnection(connection: string): () => void {
  const isSaved = useConnections.getState().connections.some(({ name, saved }) => saved && name === connection);
  if (isSaved) changeSettings({ lastConnection: connection });
  const stop = startTask(
    async (signal) => {
      for await (const status of engine.stream('connections.watch', { connection }, signal)) {
        useConnections.setState({ status });
      }
    },
    (failure) => useConnections.setState({ status: { state: 'offline', failure } }),
  );
  return () => {
    stop();
    useConnections.setState({ status: null });
  };
}
