import { app } from 'electron';
import manifest from '../../package.json' with { type: 'json' };
import type { WindowFault } from '../../shared/contract/bridge.ts';
import { TracedError } from '../log/fields.ts';
import { LogFile } from '../log/log-file.ts';
import { Log } from '../log/log.ts';
import { startLog } from '../log/start.ts';

const log = new Log('shell');
const windowLog = new Log('window');

export function logWindowFault({ kind, error }: WindowFault): void {
  windowLog.error('The page met an error', { kind, error: new TracedError(error) });
}

/** Writes the log to Weir's data folder, with the crashes that only Electron hears of. */
export function startAppLog(home: string): void {
  const file = new LogFile(home);
  startLog('info', (entry) => file.write(entry));
  log.info('Weir started', { version: manifest.version, kind: `${process.platform}-${process.arch}` });
  process.on('unhandledRejection', (error) => {
    log.error('A rejected promise was not handled', { error });
    console.error(error);
  });
  app.on('render-process-gone', (_event, _contents, { reason }) => {
    if (reason !== 'clean-exit') log.error("The window's process ended", { outcome: reason });
  });
  app.on('child-process-gone', (_event, { type, reason }) => {
    if (reason !== 'clean-exit') log.warn('A helper process ended', { kind: type, outcome: reason });
  });
}
