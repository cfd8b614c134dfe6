import { configureSync, resetSync } from '@logtape/logtape';
import { toEntry } from './entry.ts';
import type { LogEntry } from './entry.ts';
import { Log, ROOT_CATEGORY } from './log.ts';
import type { LogLevel } from './log.ts';
import { hearWorkers, mainThreadLog } from './threads.ts';

const log = new Log('process');

function sendTo(write: (entry: LogEntry) => void, lowestLevel: LogLevel): void {
  configureSync({
    reset: true,
    sinks: { weir: (record) => write(toEntry(record)) },
    loggers: [
      { category: ROOT_CATEGORY, sinks: ['weir'], lowestLevel },
      // LogTape would otherwise announce itself on stdout, among the data.
      { category: ['logtape', 'meta'], sinks: [] },
    ],
  });
}

/** Sends the log of this process and of its workers to `write`. Gives the way to stop. */
export function startLog(level: LogLevel, write: (entry: LogEntry) => void): () => void {
  sendTo(write, level);
  const stopHearing = hearWorkers(level, write, (error) => log.error('A worker thread failed', { error }));
  const onUncaught = (error: unknown): void => log.error('An error was not caught', { error });
  process.on('uncaughtExceptionMonitor', onUncaught);
  return () => {
    process.off('uncaughtExceptionMonitor', onUncaught);
    stopHearing();
    resetSync();
  };
}

/** Each worker calls this first, since LogTape is configured for one thread at a time. */
export function startWorkerLog(): void {
  const main = mainThreadLog();
  if (main) sendTo(main.write, main.level);
}
