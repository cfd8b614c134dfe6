import { asSentence, hasCode, messageOf, WeirError } from '../../../../shared/model/errors.ts';
import type { Topic } from '../../../brokers/adapter.ts';
import type { NewTopic } from '../../../brokers/management.ts';
import type { ScratchTopics } from '../../../brokers/probing.ts';
import { abortable } from '../../../net/abort.ts';
import type { Connection } from '../../connections/connection.ts';
import { FIRST_CONTACT_MS, RetryBudget } from '../../scan/retry-budget.ts';
import type { JobControl } from '../../writes/change.ts';
import { timeLimit } from '../time.ts';

/**
 * Time limits for the clean-up. They are apart from the probe's own, since clean-up must still run after that has
 * passed.
 */
const CLOSING_MS = 5000;
const TOPIC_CHANGE_MS = 30_000;
const NO_ANSWER = 'The broker did not answer in time.';

export interface Leftover {
  topic: string;
  cause: string;
}

/** Everything that a probe makes, so that all of it can be taken away again however the probe ends. */
export class Scratch {
  readonly #connection: Connection;
  readonly #scratchTopics: ScratchTopics;
  readonly #permit: JobControl['permit'];
  readonly #topics = new Map<string, Promise<unknown>>();
  readonly #clients: Promise<AsyncDisposable>[] = [];

  constructor(connection: Connection, scratchTopics: ScratchTopics, permit: JobControl['permit']) {
    this.#connection = connection;
    this.#scratchTopics = scratchTopics;
    this.#permit = permit;
  }

  /** A creation is never cut short, or the topic could appear after its removal had found nothing. */
  async create(topic: NewTopic, signal: AbortSignal): Promise<Topic> {
    const make = async (): Promise<void> => {
      using limit = timeLimit(TOPIC_CHANGE_MS, NO_ANSWER);
      await this.#scratchTopics.create(topic, limit.signal, this.#permit).catch((error: unknown) => {
        if (hasCode(error, 'ALREADY_EXISTS', 'NOT_ALLOWED')) this.#topics.delete(topic.name);
        throw error;
      });
    };
    signal.throwIfAborted();
    const making = make();
    this.#topics.set(topic.name, making);
    await making;
    return this.#connection.topic(topic.name, signal);
  }

  /** A producer or consumer, which is closed before the topics are deleted. */
  keep<Client extends AsyncDisposable>(client: Client | Promise<Client>): Promise<Client> {
    const opening = Promise.resolve(client);
    // The caller gets the failure, through the promise that is returned.
    opening.catch(() => undefined);
    this.#clients.push(opening);
    return opening;
  }

  /** Never throws. */
  async remove(): Promise<{ removed: string[]; left: Leftover[] }> {
    // A creation that failed has failed its check. Its topic may exist nevertheless, so it is deleted too.
    await Promise.allSettled(this.#topics.values());
    using closing = timeLimit(CLOSING_MS, NO_ANSWER);
    // A client that did not close shows below, as a topic that could not be deleted.
    await Promise.allSettled(
      this.#clients.map((opening) =>
        abortable(
          opening.then((client) => client[Symbol.asyncDispose]()),
          closing.signal,
        ),
      ),
    );
    const [removed, left]: [string[], Leftover[]] = [[], []];
    for (const topic of this.#topics.keys()) {
      await this.#delete(topic).then(
        (existed) => existed && removed.push(topic),
        (error: unknown) => left.push({ topic, cause: asSentence(messageOf(error)) }),
      );
    }
    this.#connection.forgetTopics();
    return { removed, left };
  }

  /** Deletes a topic, and then confirms with the broker that it is gone. Gives whether it existed. */
  async #delete(name: string): Promise<boolean> {
    using limit = timeLimit(TOPIC_CHANGE_MS, NO_ANSWER);
    const { signal } = limit;
    const find = (): Promise<Topic | undefined> =>
      this.#connection.adapter.openTopic(name, signal).catch((error: unknown) => {
        if (!hasCode(error, 'TOPIC_NOT_FOUND')) throw error;
        return undefined;
      });
    let existed = false;
    const attempt = async (): Promise<void> => {
      if (!(await find())) return;
      existed = true;
      await this.#scratchTopics.remove(name, signal, this.#permit);
      if (await find())
        throw new WeirError('BROKER_UNAVAILABLE', 'The broker accepted its deletion, but still has it.');
    };
    await abortable(new RetryBudget(() => FIRST_CONTACT_MS).persist(attempt, signal), signal);
    return existed;
  }
}
