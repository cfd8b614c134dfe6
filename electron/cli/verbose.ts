import manifest from '../../package.json' with { type: 'json' };
import { showEntry } from '../log/entry.ts';
import type { LogEntry } from '../log/entry.ts';
import { Log } from '../log/log.ts';
import { startLog } from '../log/start.ts';
import { inertJson, note, showProgress } from './terminal.ts';

const log = new Log('cli');

function writeJson(entry: LogEntry): void {
  showProgress(null);
  process.stderr.write(`${inertJson(JSON.stringify({ log: entry }))}\n`);
}

/** Shows the whole log on stderr. Gives the way to stop. */
export function startVerbose(json: boolean): () => void {
  // A reader of stderr that has left, such as `head`, must not end a command that may be changing a broker.
  process.stderr.on('error', () => undefined);
  const stop = startLog('debug', json ? writeJson : (entry) => note(showEntry(entry)));
  log.info('Weir started', { version: manifest.version, kind: `${process.platform}-${process.arch}` });
  return stop;
}
