import { app } from 'electron';
import type { WebContents } from 'electron';

/** The engine talks to brokers through Node, so Chromium has no reason to reach any host. */
export function disableBackgroundNetworking(): void {
  app.commandLine.appendSwitch('disable-background-networking');
  app.commandLine.appendSwitch('disable-component-update');
  app.commandLine.appendSwitch('no-proxy-server');
  app.commandLine.appendSwitch('host-resolver-rules', 'MAP * ~NOTFOUND');
  // On Linux a new session downloads dictionaries for its spell-check languages, even if no window checks spelling.
  app.on('session-created', (session) => {
    session.setSpellCheckerEnabled(false);
    session.setSpellCheckerLanguages([]);
  });
}

/** The page shows other people's data. Behind its CSP, it also cannot navigate, open windows or ask for a permission. */
export function confine(contents: WebContents): void {
  contents.on('will-navigate', (event) => event.preventDefault());
  contents.setWindowOpenHandler(() => ({ action: 'deny' }));
  contents.setWebRTCIPHandlingPolicy('disable_non_proxied_udp');
  contents.session.setPermissionRequestHandler((_contents, _permission, allow) => allow(false));
  contents.session.setPermissionCheckHandler(() => false);
  contents.session.on('will-download', (event) => event.preventDefault());
}
