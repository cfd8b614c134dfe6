import { sleep } from '../async/flow.ts';
import { Log } from '../log/log.ts';

const log = new Log('sandbox');

const RETRY_MS = 5000;

/** One part of the shop's life. */
export type Activity = (signal: AbortSignal) => Promise<void>;

/** The sandbox is for experiments, so an activity whose topic the user has deleted waits, and stops no other. */
export async function keepRunning(activity: Activity, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    await activity(signal).catch(log.drop('An activity of the sample shop stopped'));
    // The sleep fails only when the signal aborts, which ends the loop.
    await sleep(RETRY_MS, signal).catch(() => undefined);
  }
}
