import { isDeepStrictEqual } from 'node:util';
import type { ConnectionStatus, Profile } from '../../../shared/model/connection.ts';
import { isTransient, toFailure } from '../../../shared/model/errors.ts';
import { Backoff } from '../../async/backoff.ts';
import { Notifier } from '../../async/flow.ts';
import type { Adapter, Topic } from '../../brokers/adapter.ts';
import { abortable } from '../../net/abort.ts';
import { ReadLimiter } from './read-limiter.ts';
import type { TopicNotes } from '../store/topic-notes.ts';
import { resolveTopicName } from './catalog.ts';
import { TopicCache } from './topic-cache.ts';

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
  readonly topics = new TopicCache(async (name, signal) =>
    this.adapter.openTopic(await resolveTopicName(this, name, signal), signal),
  );

  constructor(profile: Profile, adapter: Adapter, notes: TopicNotes) {
    this.profile = profile;
    this.adapter = adapter;
    this.cluster = notes.cluster;
    this.notes = notes;
  }

  /** For an edit that keeps the connection open. */
  setProfile(profile: Profile): void {
    if (isDeepStrictEqual(profile, this.profile)) return;
    this.profile = profile;
    this.edited.notify();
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
