import { errorMonitor } from 'node:events';
import {
  BroadcastChannel,
  getEnvironmentData,
  isMainThread,
  receiveMessageOnPort,
  setEnvironmentData,
} from 'node:worker_threads';
import type { MessagePort, Worker } from 'node:worker_threads';
import type { LogEntry } from './entry.ts';
import type { LogLevel } from './log.ts';

/** Names both the channel that carries entries, and the level that workers inherit. */
const WORKER_LOG = 'weir.log';

/** In a worker of a process that logs: the level to log from, and the way to the main thread. */
export function mainThreadLog(): { level: LogLevel; write: (entry: LogEntry) => void } | undefined {
  const level = isMainThread ? undefined : (getEnvironmentData(WORKER_LOG) as LogLevel | undefined);
  if (!level) return undefined;
  const channel = new BroadcastChannel(WORKER_LOG);
  channel.unref();
  return { level, write: (entry) => channel.postMessage(entry) };
}

/** Hears what workers started from now on log, and the error that ends one. Gives the way to stop. */
export function hearWorkers(
  level: LogLevel,
  write: (entry: LogEntry) => void,
  onCrash: (error: unknown) => void,
): () => void {
  setEnvironmentData(WORKER_LOG, level);
  const channel = new BroadcastChannel(WORKER_LOG);
  channel.onmessage = ({ data }) => write(data as LogEntry);
  channel.unref();
  // Unlike a listener for `error`, a monitor does not count as handling it.
  const monitor = (worker: Worker): void => void worker.on(errorMonitor, onCrash);
  process.on('worker', monitor);
  return () => {
    process.off('worker', monitor);
    setEnvironmentData(WORKER_LOG, undefined as never);
    const next = (): { message: unknown } | undefined => receiveMessageOnPort(channel as unknown as MessagePort);
    for (let waiting = next(); waiting; waiting = next()) write(waiting.message as LogEntry);
    channel.close();
  };
}
