import { Menu } from 'electron';
import type { BrowserWindow, MenuItemConstructorOptions } from 'electron';
import { ACTION_CHANNEL, menuTitle } from '../../shared/contract/bridge.ts';
import type { MenuBar, MenuEntry, MenuName } from '../../shared/contract/bridge.ts';

const SEPARATOR: MenuItemConstructorOptions = { type: 'separator' };
const MAX_BUILT_MENUS = 200;

/** A menu that has been replaced is not freed, and views come round again, so each menu is built once. */
const builtMenus = new Map<string, Menu>();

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

function buildMenu(window: BrowserWindow, { entries, topicNoun }: MenuBar): Menu {
  const isMac = process.platform === 'darwin';
  const menu = (name: MenuName, ...standard: MenuItemConstructorOptions[]): MenuItemConstructorOptions[] => {
    const own = entries.filter((entry) => entry.menu === name).map((entry) => toItem(window, entry));
    const submenu = standard.length > 0 ? [...own, SEPARATOR, ...standard] : own;
    return submenu.length > 0 ? [{ label: menuTitle(name, topicNoun), submenu }] : [];
  };
  return Menu.buildFromTemplate([
    ...(isMac ? [{ role: 'appMenu' } as const] : []),
    ...menu('File', { role: isMac ? 'close' : 'quit' }),
    { role: 'editMenu' },
    ...menu('View', { role: 'zoomIn' }, { role: 'zoomOut' }, { role: 'resetZoom' }, { role: 'togglefullscreen' }),
    ...menu('Go'),
    ...menu('Topic'),
    ...menu('Help'),
  ]);
}

/** Shows the window's registry of actions as the native menu. */
export function showMenu(window: BrowserWindow, bar: MenuBar): void {
  const key = JSON.stringify([window.id, bar]);
  const menu = builtMenus.get(key) ?? buildMenu(window, bar);
  if (builtMenus.size >= MAX_BUILT_MENUS) builtMenus.clear();
  builtMenus.set(key, menu);
  Menu.setApplicationMenu(menu);
}
