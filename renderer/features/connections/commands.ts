import { createElement } from 'react';
import type { ConnectionSummary } from '../../../shared/model/connection.ts';
import { engine, shell } from '../../state/engine.ts';
import { deferred } from '../../ui/deferred.tsx';
import { showDetour, showDialog } from '../../ui/dialog.tsx';
import { reportError, toast } from '../../ui/toast.tsx';

const ConnectionForm = deferred(async () => (await import('./connection-form.tsx')).ConnectionForm);
const ImportDialog = deferred(async () => (await import('./import-dialog.tsx')).ImportDialog);
const RemoveDialog = deferred(async () => (await import('./remove-dialog.tsx')).RemoveDialog);

/** Without a connection, adds one. */
export function editConnection(existing?: ConnectionSummary): void {
  showDetour(createElement(ConnectionForm, { existing }));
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
  showDetour(createElement(RemoveDialog, { name }));
}
