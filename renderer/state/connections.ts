import { create } from 'zustand';
import type { InputOf } from '../../shared/contract/api.ts';
import { changedFields, describeFields, ENDPOINT_FIELDS } from '../../shared/model/connection-edits.ts';
import type { ConnectionListing, ConnectionStatus, ConnectionSummary } from '../../shared/model/connection.ts';
import { redirectDrafts } from './drafts.ts';
import { engine } from './engine.ts';
import { noteConnectionEdit } from './input.ts';
import { navigate, redirectConnection, useHistory } from './navigation.ts';
import { changeSettings } from './settings.ts';
import { startTask } from './tasks.ts';

interface ConnectionsState {
  connections: ConnectionSummary[];
  /** Of the open connection; null while it is first being made. */
  status: ConnectionStatus | null;
  /** Rises with each edit after which every watch must start again. */
  revision: number;
  /** What another process last did to the open connection, until the operator dismisses it. */
  outsideEdit: string | null;
  /** How many of this window's own edits are under way. */
  ownEdits: number;
}

/** No watch depends on these, so allowing writes leaves every open view, and a dialog that waits, as it is. */
const FIELDS_THAT_KEEP_VIEWS = new Set(['readOnly', 'label', 'colour']);

export const useConnections = create<ConnectionsState>(() => ({
  connections: [],
  status: null,
  revision: 0,
  outsideEdit: null,
  ownEdits: 0,
}));

export function openConnection(connection: string): void {
  navigate({ connection });
}

export async function refreshConnections(): Promise<void> {
  useConnections.setState({ connections: await engine.call('connections.list', {}) });
}

async function asOwnEdit<T>(edit: () => Promise<T>): Promise<T> {
  useConnections.setState(({ ownEdits }) => ({ ownEdits: ownEdits + 1 }));
  try {
    const result = await edit();
    useConnections.setState({ outsideEdit: null });
    return result;
  } finally {
    useConnections.setState(({ ownEdits }) => ({ ownEdits: ownEdits - 1 }));
  }
}

function restartWatches(): void {
  useConnections.setState(({ revision }) => ({ revision: revision + 1 }));
}

/** Follows a connection to its new name, or with null to its removal. */
function redirect(from: string, to: string | null): void {
  if (from === to) return;
  noteConnectionEdit(from);
  redirectDrafts(from, to);
  redirectConnection(from, to);
}

export function storeConnection(draft: InputOf<'connections.save'>, { saved }: { saved: boolean }): Promise<string> {
  return asOwnEdit(async () => {
    const before = useConnections.getState().connections.find(({ name }) => name === draft.replaces);
    const now = await engine.call(saved ? 'connections.save' : 'connections.attach', draft);
    const { name } = now;
    const edited = before ? changedFields(before, now) : ENDPOINT_FIELDS;
    const hasSecrets = Object.keys(draft.secrets ?? {}).length > 0;
    if (hasSecrets || ENDPOINT_FIELDS.some((field) => edited.includes(field))) noteConnectionEdit(name);
    await refreshConnections();
    if (draft.replaces !== undefined) redirect(draft.replaces, name);
    const isMinor = !hasSecrets && edited.length > 0 && edited.every((field) => FIELDS_THAT_KEEP_VIEWS.has(field));
    if (!isMinor) restartWatches();
    return name;
  });
}

export function removeConnection(connection: string): Promise<void> {
  return asOwnEdit(async () => {
    await engine.call('connections.remove', { connection });
    redirect(connection, null);
    await refreshConnections();
  });
}

function describeOutsideEdit(before: ConnectionSummary, now: ConnectionSummary | undefined): string | null {
  if (!now) return `The connection "${before.name}" was removed or renamed elsewhere.`;
  const fields = changedFields(before, now);
  if (fields.length === 0) return null;
  return `The connection "${now.name}" was edited elsewhere. Its ${describeFields(fields)} changed.`;
}

function takeListing({ connections, editsElsewhere }: ConnectionListing, last: ConnectionListing | undefined): void {
  const { connections: shown, ownEdits } = useConnections.getState();
  const { connection: open } = useHistory.getState().route;
  useConnections.setState({ connections });
  const wasEdited = (name: string): boolean => !!last && editsElsewhere[name] !== (last.editsElsewhere[name] ?? 0);
  for (const { name } of shown) {
    const isGone = !connections.some((connection) => connection.name === name);
    if (isGone || wasEdited(name)) noteConnectionEdit(name);
  }
  const [before, now] = [shown, connections].map((all) => all.find(({ name }) => name === open));
  if (!before?.saved) return;
  if (now && wasEdited(now.name)) restartWatches();
  if (ownEdits > 0) return;
  const outsideEdit = describeOutsideEdit(before, now);
  if (outsideEdit !== null) useConnections.setState({ outsideEdit });
  if (!now) redirectConnection(before.name, null);
}

/** Shows what the command line or another window does to the saved connections. */
export async function followConnections(signal: AbortSignal): Promise<void> {
  let last: ConnectionListing | undefined;
  for await (const listing of engine.stream('connections.watchList', {}, signal)) {
    takeListing(listing, last);
    last = listing;
  }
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
