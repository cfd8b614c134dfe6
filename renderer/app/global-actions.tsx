import { useEffect } from 'react';
import { editConnection, exportConnections, importConnections } from '../features/connections/commands.ts';
import { startSandbox, stopSandbox, useSandbox } from '../features/sandbox/store.ts';
import { useActions } from '../state/actions.ts';
import type { Action } from '../state/actions.ts';
import { openConnection, useConnections } from '../state/connections.ts';
import { goBack, goForward, navigate, useHistory } from '../state/navigation.ts';
import { changeSettings, useSettings } from '../state/settings.ts';
import { deferred } from '../ui/deferred.tsx';
import { showDialog } from '../ui/dialog.tsx';
import { IS_MAC } from '../ui/shortcut.ts';
import { reportError } from '../ui/toast.tsx';
import { useLaunch } from './launch.ts';
import { saveSupportBundle } from './support-bundle.ts';

const Palette = deferred(async () => (await import('./palette.tsx')).Palette);
const ZonePicker = deferred(async () => (await import('./zone-picker.tsx')).ZonePicker);
const ShortcutList = deferred(async () => (await import('./shortcut-list.tsx')).ShortcutList);

export const showPalette = (): void => showDialog(<Palette />);
export const showZonePicker = (): void => showDialog(<ZonePicker />);
export const showShortcuts = (): void => showDialog(<ShortcutList />);

function useConnectionActions(open: string | undefined): Action[] {
  const connections = useConnections((state) => state.connections);
  const sandbox = useSandbox((state) => state.state);
  const current = connections.find(({ name }) => name === open);
  return [
    { id: 'connection.add', label: 'Add connection…', menu: 'File', shortcut: 'Mod+N', run: () => editConnection() },
    {
      id: 'connection.edit',
      label: 'Edit connection…',
      menu: 'File',
      enabled: current !== undefined,
      run: () => editConnection(current),
    },
    { id: 'connection.import', label: 'Import connections…', menu: 'File', run: importConnections },
    {
      id: 'connection.export',
      label: 'Export connections…',
      menu: 'File',
      enabled: connections.some(({ saved }) => saved),
      run: exportConnections,
    },
    sandbox === 'starting' || sandbox === 'running'
      ? { id: 'sandbox', label: 'Stop the sandbox', menu: 'File', run: stopSandbox }
      : { id: 'sandbox', label: 'Start the sandbox', menu: 'File', run: startSandbox },
    ...connections.map(({ name }): Action => ({
      id: `open.${name}`,
      label: `Connect to ${name}`,
      menu: 'Go',
      enabled: name !== open,
      run: () => openConnection(name),
    })),
  ];
}

/** The actions that are offered on every screen. */
export function useGlobalActions(): void {
  const { past, route, future } = useHistory();
  const theme = useSettings((settings) => settings.theme);
  const isLaunched = useLaunch((state) => state.ready);
  // People start typing before the palette has opened, so its code loads as soon as the first screen is drawn.
  useEffect(() => {
    if (isLaunched) requestIdleCallback(() => void Palette.preload().catch(reportError), { timeout: 200 });
  }, [isLaunched]);
  useActions([
    ...useConnectionActions(route.connection),
    { id: 'go.anywhere', label: 'Command palette…', menu: 'Go', shortcut: 'Mod+K', run: showPalette },
    {
      id: 'go.back',
      label: 'Back',
      menu: 'Go',
      shortcut: IS_MAC ? 'Mod+[' : 'Alt+ArrowLeft',
      enabled: past.length > 0,
      run: goBack,
    },
    {
      id: 'go.forward',
      label: 'Forward',
      menu: 'Go',
      shortcut: IS_MAC ? 'Mod+]' : 'Alt+ArrowRight',
      enabled: future.length > 0,
      run: goForward,
    },
    { id: 'go.home', label: 'All connections', menu: 'Go', shortcut: 'Mod+Shift+H', run: () => navigate({}) },
    ...(['light', 'dark', 'system'] as const).map((choice): Action => ({
      id: `theme.${choice}`,
      label: `Use the ${choice} theme`,
      menu: 'View',
      enabled: choice !== theme,
      run: () => changeSettings({ theme: choice }),
    })),
    { id: 'zone', label: 'Choose the time zone…', menu: 'View', run: showZonePicker },
    { id: 'help.keys', label: 'Keyboard shortcuts', menu: 'Help', shortcut: '?', run: showShortcuts },
    { id: 'help.support', label: 'Save a support bundle…', menu: 'Help', run: saveSupportBundle },
  ]);
}
