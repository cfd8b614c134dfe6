import { isTransient, toFailure } from '../../../shared/model/errors.ts';
import type { Watched } from '../../../shared/model/topic.ts';
import { sleep } from '../../async/flow.ts';

/** After a slow answer, polling waits this many times as long as the answer took. */
const REST_PER_WORK = 5;
const MAX_REST_MS = 30_000;

/**
 * Polls until it is aborted. While the broker is unreachable, it yields `stale` once for each cause and keeps trying.
 */
export async function* poll<T>(
  ask: () => Promise<T>,
  everyMs: number,
  signal: AbortSignal,
): AsyncGenerator<Watched<T>> {
  let reported: string | undefined;
  for (;;) {
    const began = Date.now();
    let restMs = everyMs;
    try {
      const current = await ask();
      restMs = Math.min(MAX_REST_MS, Math.max(everyMs, (Date.now() - began) * REST_PER_WORK));
      reported = undefined;
      yield { current };
    } catch (error) {
      if (!isTransient(error)) throw error;
      if (error.message !== reported) yield { stale: toFailure(error) };
      reported = error.message;
    }
    await sleep(restMs, signal);
  }
}
