import { asSentence, hasCode, messageOf, WeirError } from '../../../shared/model/errors.ts';
import { abortable } from '../../net/abort.ts';
import { classicPath } from './admin-paths.ts';
import type { Admin } from './admin.ts';
import { parsePartition, parseTopicName } from './topic-name.ts';

/** A firewall often drops what is sent to the admin port. */
const ADMIN_ANSWER_MS = 3000;
const SILENCE_REMEMBERED_MS = 60_000;

/** It most likely does not exist, but the list does not prove that. */
export class UnlistedTopic extends WeirError {
  constructor(topic: string) {
    super('TOPIC_NOT_FOUND', `The broker does not list ${topic}.`, {
      hint: 'Check its name. A partitioned topic whose partitions were all deleted as inactive shows only on the admin port.',
    });
  }
}

interface CountSources {
  admin: Admin;
  listTopics(namespace: string): Promise<string[]>;
  /** It may create a topic that does not exist. */
  countOnBinaryPort(topic: string, signal?: AbortSignal): Promise<number>;
}

/**
 * Counts partitions where asking on the binary port would create a missing topic: on brokers before 3.0.6, and through
 * proxies of that age. Without the admin API, the namespace's list first shows that the topic exists.
 */
export class OldPartitionCounts {
  readonly #sources: CountSources;
  readonly #listings = new Map<string, Promise<string[]>>();
  #silence: { error: unknown; at: number } | undefined;

  constructor(sources: CountSources) {
    this.#sources = sources;
  }

  async count(topic: string, signal?: AbortSignal): Promise<number> {
    if (parseTopicName(topic).domain !== 'persistent') return this.#sources.admin.partitionCount(topic, signal);
    if (this.#silence && Date.now() - this.#silence.at < SILENCE_REMEMBERED_MS)
      return this.#byListing(topic, this.#silence.error, signal);
    try {
      const options = { query: { checkAllowAutoCreation: false }, timeoutMs: ADMIN_ANSWER_MS, signal };
      const path = `${classicPath(topic)}/partitions`;
      return (await this.#sources.admin.request<{ partitions: number }>('GET', path, options)).partitions;
    } catch (error) {
      if (signal?.aborted || hasCode(error, 'TOPIC_NOT_FOUND', 'NAMESPACE_NOT_FOUND', 'NOT_ALLOWED')) throw error;
      if (hasCode(error, 'TIMEOUT')) this.#silence = { error, at: Date.now() };
      return this.#byListing(topic, error, signal);
    }
  }

  async #byListing(topic: string, adminError: unknown, signal?: AbortSignal): Promise<number> {
    const { namespace } = parseTopicName(topic);
    const withoutAdmin = asSentence(messageOf(adminError));
    const names = await abortable(this.#listing(namespace), signal).catch((error: unknown) => {
      if (!hasCode(error, 'NOT_ALLOWED')) throw error;
      const cause = `On this version of Pulsar, opening ${topic} takes the admin port or a permission on all of ${namespace}.`;
      throw new WeirError('UNSUPPORTED', `${cause} ${withoutAdmin}`, {
        hint: 'Give an admin URL that can be reached, or ask for that permission.',
        cause: error,
      });
    });
    if (names.some((name) => parsePartition(name)?.topic === topic))
      return this.#sources.countOnBinaryPort(topic, signal);
    if (names.includes(topic)) return 0;
    throw new UnlistedTopic(topic);
  }

  /** Shared while it is under way, and no longer: a stale list would have a deleted topic created again. */
  #listing(namespace: string): Promise<string[]> {
    let listing = this.#listings.get(namespace);
    if (!listing) {
      listing = this.#sources.listTopics(namespace).finally(() => this.#listings.delete(namespace));
      this.#listings.set(namespace, listing);
    }
    return listing;
  }
}
