import { sleep } from '../async/flow.ts';

const RETRY_MS = 5000;

/** One part of the shop's life. */
export type Activity = (signal: AbortSignal) => Promise<void>;

/** The sandbox is for experiments, so an activity whose topic the user has deleted waits, and stops no other. */
export async function keepRunning(activity: Activity, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    await activity(signal).catch(() => undefined);
    await sleep(RETRY_MS, signal).catch(() => undefined);
  }
}
