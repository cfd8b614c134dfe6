import { sleep } from '../async/flow.ts';

const POLL_MS = 150;
const LONGEST_SILENCE_MS = 5 * 60_000;
/** A server that logs one error after another is never silent. */
const LONGEST_START_MS = 30 * 60_000;

export interface StartingServer {
  isReady(): Promise<boolean>;
  hasEnded(): boolean;
  logSize(): Promise<number>;
}

/** Waits for as long as the server gets on, however busy the machine is. Gives why it did not start, if it did not. */
export async function awaitReadiness(server: StartingServer, signal: AbortSignal): Promise<string | undefined> {
  const began = Date.now();
  let progress = { size: 0, at: began };
  while (!(await server.isReady())) {
    if (server.hasEnded()) return 'stopped';
    const size = await server.logSize();
    const now = Date.now();
    if (size > progress.size) progress = { size, at: now };
    if (now - progress.at > LONGEST_SILENCE_MS) return `logged nothing for ${LONGEST_SILENCE_MS / 60_000} minutes`;
    if (now - began > LONGEST_START_MS) return `was not ready after ${LONGEST_START_MS / 60_000} minutes`;
    await sleep(POLL_MS, signal);
  }
  return undefined;
}
