import { Menu } from 'electron';
import type { BrowserWindow, MenuItemConstructorOptions } from 'electron';
import { ACTION_CHANNEL } from '../../shared/contract/bridge.ts';
import type { MenuEntry, MenuName } from '../../shared/contract/bridge.ts';

const SEPARATOR: MenuItemConstructorOptions = { type: 'separator' };

function toItem(window: BrowserWindow, { id, label, enabled, shortcut }: MenuEntry): MenuItemConstructorOptions {
  return {
    id,
    label,
    enabled,
    // The page handles every shortcut. macOS registers what a menu shows, which would take plain keys from text fields.
    accelerator: shortcut?.includes('+') ? shortcut.replace('Mod', 'CmdOrCtrl').replace('Arrow', '') : undefined,
    registerAccelerator: false,
    click: () => window.webContents.send(ACTION_CHANNEL, id),
  };
}

/** Shows the window's registry of actions as the native menu. */
export function showMenu(window: BrowserWindow, entries: MenuEntry[]): void {
  const isMac = process.platform === 'darwin';
  const menu = (label: MenuName, ...standard: MenuItemConstructorOptions[]): MenuItemConstructorOptions[] => {
    const own = entries.filter((entry) => entry.menu === label).map((entry) => toItem(window, entry));
    const submenu = standard.length > 0 ? [...own, SEPARATOR, ...standard] : own;
    return submenu.length > 0 ? [{ label, submenu }] : [];
  };
  Menu.setApplicationMenu(
    Menu.buildFromTemplate([
      ...(isMac ? [{ role: 'appMenu' } as const] : []),
      ...menu('File', { role: isMac ? 'close' : 'quit' }),
      { role: 'editMenu' },
      ...menu('View', { role: 'zoomIn' }, { role: 'zoomOut' }, { role: 'resetZoom' }, { role: 'togglefullscreen' }),
      ...menu('Go'),
      ...menu('Topic'),
      ...menu('Help'),
    ]),
  );
}
