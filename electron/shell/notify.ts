import { Notification } from 'electron';
import type { BrowserWindow } from 'electron';
import { ACTION_CHANNEL } from '../../shared/contract/bridge.ts';
import type { Channels } from '../../shared/contract/bridge.ts';

/** Held, since a notification that is collected no longer hears its click. */
let latest: Notification | undefined;

/** Takes the place of the one before. A click brings the window up, on the Overview. */
export function notify(window: BrowserWindow, { title, body }: Channels['notify']['input']): void {
  latest?.close();
  // Linux desktops read a notification's body as markup.
  const text = process.platform === 'linux' ? body.replaceAll('<', '‹').replaceAll('>', '›') : body;
  latest = new Notification({ title, body: text });
  latest.on('click', () => {
    if (window.isDestroyed()) return;
    if (window.isMinimized()) window.restore();
    window.show();
    window.webContents.send(ACTION_CHANNEL, 'page.overview');
  });
  latest.show();
}
