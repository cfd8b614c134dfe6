import { isDeepStrictEqual } from 'node:util';
import { vocabularyOf } from '../../../shared/model/broker-kind.ts';
import type { ConnectionStatus, Profile } from '../../../shared/model/connection.ts';
import { isTransient, toFailure } from '../../../shared/model/errors.ts';
import type { Vocabulary } from '../../../shared/model/vocabulary.ts';
import { Backoff } from '../../async/backoff.ts';
import { Notifier } from '../../async/flow.ts';
import type { Adapter, Broker, Topic } from '../../brokers/adapter.ts';
import { brokerKinds } from '../../brokers/registry.ts';
import { abortable } from '../../net/abort.ts';
import type { Store } from '../store/store.ts';
import { resolveTopicName } from './catalog.ts';
import { ClusterIdentity } from './identity/cluster-identity.ts';
import { ReadLimiter } from './read-limiter.ts';
import { TopicCache } from './topic-cache.ts';
import { TopicNotes } from './topic-notes.ts';

/** An open connection, and the state that all its users share. */
export class Connection {
  readonly adapter: Adapter;
  readonly identity: ClusterIdentity;
  readonly notes: TopicNotes;
  readonly limiter = new ReadLimiter(() => this.profile.maxMessagesPerSecond);
  /** Notifies when the profile is edited in a way that keeps the connection open. */
  readonly edited = new Notifier();
  profile: Profile;
  readonly topics = new TopicCache(async (name, signal) =>
    this.adapter.openTopic(await resolveTopicName(this, name, signal), signal),
  );

  constructor(profile: Profile, broker: Broker, adapter: Adapter, store: Store) {
    this.profile = profile;
    this.adapter = adapter;
    this.identity = new ClusterIdentity(store.clusters, broker, adapter, profile);
    this.notes = new TopicNotes(store.notes, this.identity);
  }

  /** For an edit that keeps the connection open. */
  setProfile(profile: Profile): void {
    if (isDeepStrictEqual(profile, this.profile)) return;
    this.profile = profile;
    this.edited.notify();
  }

  get vocabulary(): Vocabulary {
    return vocabularyOf(this.profile.url, brokerKinds());
  }

  /** Takes a full or a short name. */
  topic(name: string, signal: AbortSignal): Promise<Topic> {
    return this.topics.current(name, signal);
  }

  /** After a topic is deleted or migrated, under whichever name it was opened. */
  forgetTopics(): void {
    this.topics.forget();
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
