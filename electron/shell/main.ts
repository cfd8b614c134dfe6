import { join } from 'node:path';
import { app, Menu } from 'electron';
import { REQUEST_CHANNEL } from '../../shared/contract/bridge.ts';
import type { CallOutcome } from '../../shared/contract/bridge.ts';
import { toFailure } from '../../shared/model/errors.ts';
import { defaultHome } from '../engine/store/store.ts';
import { Log } from '../log/log.ts';
import { startAppLog } from './app-log.ts';
import { parseLaunch } from './launch.ts';
import { disableBackgroundNetworking } from './lockdown.ts';
import type { ShellServices } from './services.ts';
import { createWindow } from './window.ts';

const log = new Log('shell');

let services: Promise<ShellServices> | undefined;

function openWindow(): void {
  const window = createWindow();
  // Nobody is there to answer a question about jobs. These replace the handlers that Chromium sets before `ready`.
  for (const signal of ['SIGINT', 'SIGTERM'] as const)
    process.on(signal, () => window.isDestroyed() || window.destroy());
  const launch = parseLaunch(process.argv.slice(1), { env: process.env, namesApp: process.defaultApp });
  // The engine loads while the window's own process starts, so that neither waits for the other.
  services = import('./services.ts').then(({ startServices }) => startServices(window, launch));
  const ready = services;
  window.webContents.ipc.handle(REQUEST_CHANNEL, async (_event, channel, input): Promise<CallOutcome<unknown>> => {
    try {
      return { value: await (await ready).answer(channel, input) };
    } catch (error) {
      return { failure: toFailure(error) };
    }
  });
}

/** Holds the exit back until the engine has stopped the sandbox and removed its temporary files. */
async function closeAndExit(): Promise<void> {
  try {
    await (await services)?.close();
  } catch (error) {
    log.error('The engine did not close cleanly', { error });
    console.error(error);
  }
  app.exit();
}

startAppLog(defaultHome());
if (process.env.WEIR_HOME) app.setPath('userData', join(process.env.WEIR_HOME, 'window'));
disableBackgroundNetworking();
// Saves building Electron's default menu. The window sends its own.
Menu.setApplicationMenu(null);

app.once('ready', openWindow);
app.on('window-all-closed', () => app.quit());
app.once('will-quit', (event) => {
  event.preventDefault();
  void closeAndExit();
});
