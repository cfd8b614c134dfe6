import { createElement } from 'react';
import { create } from 'zustand';
import type { InputOf } from '../../../shared/contract/api.ts';
import type { ConnectionStatus, ConnectionSummary } from '../../../shared/model/connection.ts';
import { engine, shell } from '../../app/engine.ts';
import { navigate, redirectConnection } from '../../app/navigation.ts';
import { changeSettings } from '../../app/settings.ts';
import { startTask } from '../../app/tasks.ts';
import { deferred } from '../../ui/deferred.tsx';
import { showDialog } from '../../ui/dialog.tsx';
import { reportError, toast } from '../../ui/toast.tsx';

interface ConnectionsState {
  connections: ConnectionSummary[];
  /** Of the open connection; null while it is first being made. */
  status: ConnectionStatus | null;
  /** Rises with each edit, after which every watch must start again. */
  revision: number;
}

export const useConnections = create<ConnectionsState>(() => ({ connections: [], status: null, revision: 0 }));

const ConnectionForm = deferred(async () => (await import('./connection-form.tsx')).ConnectionForm);
const ImportDialog = deferred(async () => (await import('./import-dialog.tsx')).ImportDialog);
const RemoveDialog = deferred(async () => (await import('./remove-dialog.tsx')).RemoveDialog);

/** Without a connection, adds one. */
export function editConnection(existing?: ConnectionSummary): void {
  showDialog(createElement(ConnectionForm, { existing }));
}

export function importConnections(): void {
  const title = "Pulsar's client.conf, Kafka's client properties, a NATS context or an export";
  shell('chooseFile', { title, extensions: ['conf', 'properties', 'config', 'json'] }).then((file) => {
    if (file !== null) showDialog(createElement(ImportDialog, { file }));
  }, reportError);
}

export function exportConnections(): void {
  const write = async (): Promise<void> => {
    const file = await shell('chooseFile', {
      title: 'Export connections',
      extensions: ['json'],
      saveAs: 'weir-connections.json',
    });
    if (file === null) return;
    await engine.call('connections.export', { file });
    toast('Exported, without secrets');
  };
  write().catch(reportError);
}

export function askToRemove(name: string): void {
  showDialog(createElement(RemoveDialog, { name }));
}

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
