import { asSentence, hasCode, isTransient, messageOf } from '../../../shared/model/errors.ts';
import type { Topic } from '../../brokers/adapter.ts';
import { unknownIdentity } from '../../brokers/topic-identity.ts';
import type { TopicIdentity } from '../../brokers/topic-identity.ts';
import { identify } from './topic-identity.ts';
import type { IdentifiedTopic } from './topic-identity.ts';

/** A topic's settings decide its capabilities, and can change. */
const LIFE_MS = 30_000;

interface CachedTopic {
  topic: Topic;
  /** Undefined until it has been identified. */
  identity?: TopicIdentity;
}

/**
 * The topics that a connection has opened lately, by the name that was asked for, full or short. An open topic holds
 * what its adapter has learnt about it, so it is used again only while the name still belongs to it.
 */
export class TopicCache {
  readonly #open: (name: string, signal: AbortSignal) => Promise<Topic>;
  readonly #topics = new Map<string, CachedTopic>();

  constructor(open: (name: string, signal: AbortSignal) => Promise<Topic>) {
    this.#open = open;
  }

  /** The topic that has the name now. */
  async current(name: string, signal: AbortSignal): Promise<Topic> {
    return ((await this.#confirm(name, signal)) ?? (await this.#reopen(name, signal))).topic;
  }

  /** The same, with its layout and its identity. */
  async identified(name: string, signal: AbortSignal): Promise<IdentifiedTopic> {
    const confirmed = await this.#confirm(name, signal);
    if (confirmed) return confirmed;
    const cached = await this.#reopen(name, signal);
    const { topic } = cached;
    const layout = await topic.layout(signal);
    cached.identity = await identify(topic, layout, signal);
    return { topic, layout, identity: cached.identity };
  }

  /** Unknown for a topic that is gone or may not be described. The caller's own requests meet that cause too. */
  async identityOf(name: string, signal: AbortSignal): Promise<TopicIdentity> {
    try {
      return (await this.identified(name, signal)).identity;
    } catch (error) {
      if (signal.aborted || isTransient(error)) throw error;
      return unknownIdentity(asSentence(messageOf(error)));
    }
  }

  /**
   * A cached topic without checking its identity, so it may be an earlier topic of that name. For loops over many
   * topics.
   */
  async recent(name: string, signal: AbortSignal): Promise<Topic> {
    return (this.#topics.get(name) ?? (await this.#reopen(name, signal))).topic;
  }

  /** Without a name, all of them. */
  forget(name?: string): void {
    if (name === undefined) this.#topics.clear();
    else this.#topics.delete(name);
  }

  async #confirm(name: string, signal: AbortSignal): Promise<IdentifiedTopic | undefined> {
    const { topic, identity: earlier } = this.#topics.get(name) ?? {};
    if (!topic || !earlier) return undefined;
    try {
      const layout = await topic.layout(signal);
      const identity = await identify(topic, layout, signal);
      return identity.replaces(earlier.instance) ? undefined : { topic, layout, identity };
    } catch (error) {
      if (signal.aborted || isTransient(error)) throw error;
      // Opening it again finds its successor, or gives the same error.
      return undefined;
    }
  }

  async #reopen(name: string, signal: AbortSignal): Promise<CachedTopic> {
    // Finding the full name of a short one can mean listing every topic.
    const fullName = this.#topics.get(name)?.topic.summary.name ?? name;
    const topic = await this.#open(fullName, signal).catch((error: unknown) => {
      this.#topics.delete(name);
      if (fullName === name || !hasCode(error, 'TOPIC_NOT_FOUND')) throw error;
      return this.#open(name, signal);
    });
    const cached = { topic };
    this.#topics.set(name, cached);
    setTimeout(() => this.#topics.get(name) === cached && this.#topics.delete(name), LIFE_MS).unref();
    return cached;
  }
}
