import { hasCode, WeirError } from '../../../shared/model/errors.ts';
import { isSample } from '../../async/sample.ts';
import { classicPath } from '../../pulsar-client/core/admin-paths.ts';
import type { Admin } from '../../pulsar-client/core/admin.ts';

/** A firewall often drops what is sent to the admin port. Reading works without it, and so does not wait long. */
const CONNECT_WITHIN_MS = 1500;
const ANSWER_WITHIN_MS = 5000;
const SILENCE_REMEMBERED_MS = 60_000;
/** By default the broker locks the topic's ledger to size each backlog, and lists every client. */
const BRIEF_STATS = { subscriptionBacklogSize: false, excludePublishers: true, excludeConsumers: true };

/** Asks when classic topics were created. It is shared, so that an admin API that is silent is waited for only once. */
export class CreationTimeReader {
  readonly #admin: Admin;
  #hasAnswered = false;
  #silence: { error: WeirError; at: number } | undefined;

  constructor(admin: Admin) {
    this.#admin = admin;
  }

  /**
   * Takes a plain topic or one partition, whose stats need only `consume`. Zero from a broker that does not tell, and
   * undefined for a partition that does not exist yet.
   */
  async read(topic: string, signal: AbortSignal): Promise<number | undefined> {
    if (this.#silence && Date.now() - this.#silence.at < SILENCE_REMEMBERED_MS) throw this.#silence.error;
    // A sample asks for the whole stats of a plain topic anyway, and shares the answer.
    const isShared = isSample(signal) && !/-partition-\d+$/.test(topic);
    const options = { signal, timeoutMs: ANSWER_WITHIN_MS, ...(!isShared && { query: BRIEF_STATS }) };
    try {
      const stats = await this.#ifItConnects(
        this.#admin.request<{ topicCreationTimeStamp?: number }>('GET', `${classicPath(topic)}/stats`, options),
      );
      this.#hasAnswered = true;
      return stats.topicCreationTimeStamp ?? 0;
    } catch (error) {
      signal.throwIfAborted();
      if (hasCode(error, 'TOPIC_NOT_FOUND')) return undefined;
      // Once the API has answered, a timeout speaks only of that topic's owner.
      if (hasCode(error, 'TIMEOUT') && !this.#hasAnswered) this.#silence = { error, at: Date.now() };
      throw error;
    }
  }

  #ifItConnects<T>(request: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const check = (): void => {
        if (this.#admin.isAwaitingFirstSocket)
          reject(new WeirError('TIMEOUT', 'The admin API does not accept connections.'));
      };
      // The immediate lets a busy process first see a socket that has connected meanwhile.
      const timer = setTimeout(() => setImmediate(check), CONNECT_WITHIN_MS);
      request.finally(() => clearTimeout(timer)).then(resolve, reject);
    });
  }
}
