import { create } from 'zustand';
import type { Launch } from '../../shared/contract/bridge.ts';
import { toFailure, WeirError } from '../../shared/model/errors.ts';
import type { Failure } from '../../shared/model/errors.ts';
import { setPaused } from '../features/findings/store.ts';
import { startSandbox } from '../features/sandbox/store.ts';
import { refreshConnections, useConnections } from '../state/connections.ts';
import { engine, shell } from '../state/engine.ts';
import { navigate } from '../state/navigation.ts';
import { useSettings } from '../state/settings.ts';
import { useBrokerKinds } from '../state/vocabulary.ts';

export const useLaunch = create<{ ready: boolean; failure: Failure | null }>(() => ({ ready: false, failure: null }));

function isKnown(name: string | null): name is string {
  return useConnections.getState().connections.some((connection) => connection.name === name);
}

async function chooseConnection({ connection, adminUrl }: Launch): Promise<string | undefined> {
  if (connection === undefined) {
    const { lastConnection } = useSettings.getState();
    return isKnown(lastConnection) ? lastConnection : undefined;
  }
  if (useConnections.getState().connections.some(({ name }) => name === connection)) return connection;
  if (!connection.includes('://')) {
    throw new WeirError('CONNECTION_NOT_FOUND', `There is no saved connection named "${connection}"`, {
      hint: 'Choose one below, or pass the URL of a broker.',
    });
  }
  const name = connection.slice(0, 300);
  const attached = await engine.call('connections.attach', { profile: { name, url: connection, adminUrl } });
  await refreshConnections();
  return attached.name;
}

/** Opens what the command line asked for, or else the connection that was used last. */
export async function launch(): Promise<void> {
  try {
    const [asked, settings, kinds] = await Promise.all([
      // The main process may add a connection as it answers.
      shell('launch', null).finally(refreshConnections),
      engine.call('settings.get', {}),
      engine.call('brokers.list', {}),
    ]);
    useSettings.setState(settings);
    useBrokerKinds.setState({ kinds });
    setPaused(asked.noWatch);
    if (asked.sandboxDemo) {
      startSandbox();
    } else {
      const connection = await chooseConnection(asked);
      if (connection !== undefined) navigate({ connection, topic: asked.topic });
    }
    useLaunch.setState({ ready: true });
  } catch (error) {
    useLaunch.setState({ ready: true, failure: toFailure(error) });
  }
}
