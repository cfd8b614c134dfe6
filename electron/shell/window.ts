import { join } from 'node:path';
import { app, BrowserWindow, nativeTheme } from 'electron';
import { Log } from '../log/log.ts';
import { confine } from './lockdown.ts';

const log = new Log('shell');

export function createWindow(): BrowserWindow {
  const window = new BrowserWindow({
    title: 'Weir',
    width: 1440,
    height: 900,
    minWidth: 1000,
    minHeight: 600,
    autoHideMenuBar: true,
    backgroundColor: nativeTheme.shouldUseDarkColors ? '#14171c' : '#ffffff',
    // The other systems take it from the executable.
    ...(app.isPackaged && process.platform === 'linux' && { icon: join(process.resourcesPath, 'icon.png') }),
    webPreferences: {
      preload: join(import.meta.dirname, 'preload.cjs'),
      sandbox: true,
      contextIsolation: true,
      nodeIntegration: false,
      spellcheck: false,
    },
  });
  confine(window.webContents);
  window.webContents.on('render-process-gone', (_event, { reason }) => {
    if (reason === 'crashed' || reason === 'oom') window.webContents.reload();
  });
  window.loadFile(join(import.meta.dirname, 'renderer', 'index.html')).catch(log.drop('Could not load the window'));
  return window;
}
