import type { ConnectionStatus, Profile } from '../../../shared/model/connection.ts';
import { isTransient, toFailure } from '../../../shared/model/errors.ts';
import { Backoff } from '../../async/backoff.ts';
import { Notifier } from '../../async/flow.ts';
import type { Adapter, Topic } from '../../brokers/adapter.ts';
import { abortable } from '../../net/abort.ts';
import { ReadLimiter } from './read-limiter.ts';
import type { TopicNotes } from '../store/topic-notes.ts';
import { resolveTopicName } from './catalog.ts';

/** A topic can be deleted and made again as another kind, so what was learnt about it is not kept for long. */
const TOPIC_MEMORY_MS = 30_000;

/** An open connection, and the state that all its users share. */
export class Connection {
  readonly adapter: Adapter;
  /** Identifies the cluster, whatever the connection is called. */
  readonly cluster: string;
  readonly notes: TopicNotes;
  readonly limiter = new ReadLimiter(() => this.profile.maxMessagesPerSecond);
  /** Notifies when the profile is edited in a way that keeps the connection open. */
  readonly edited = new Notifier();
  profile: Profile;
  readonly #topics = new Map<string, Topic>();

  constructor(profile: Profile, adapter: Adapter, notes: TopicNotes) {
    this.profile = profile;
    this.adapter = adapter;
    this.cluster = notes.cluster;
    this.notes = notes;
  }

  /** Takes a full or a short name. */
  async topic(name: string, signal: AbortSignal): Promise<Topic> {
    const known = this.#topics.get(name);
    if (known) return known;
    const topic = await this.adapter.openTopic(await resolveTopicName(this, name, signal), signal);
    this.#topics.set(name, topic);
    setTimeout(() => this.#topics.delete(name), TOPIC_MEMORY_MS).unref();
    return topic;
  }

  /** After a topic is deleted or migrated, under whichever name it was opened. */
  forgetTopics(): void {
    this.#topics.clear();
  }

  async *watchStatus(signal: AbortSignal): AsyncGenerator<ConnectionStatus> {
    const backoff = new Backoff();
    let reported: string | undefined;
    for (;;) {
      try {
        const { server, lost } = await this.adapter.connect(signal);
        backoff.reset();
        reported = undefined;
        yield { state: 'online', server };
        throw await abortable(lost, signal);
      } catch (error) {
        signal.throwIfAborted();
        const failure = toFailure(error);
        if (failure.message !== reported) yield { state: 'offline', failure };
        reported = failure.message;
        if (!isTransient(error)) return;
      }
      await backoff.wait(signal);
    }
  }
}
