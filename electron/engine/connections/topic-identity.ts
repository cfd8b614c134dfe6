import { WeirError } from '../../../shared/model/errors.ts';
import type { Layout } from '../../../shared/model/topic.ts';
import type { Topic } from '../../brokers/adapter.ts';
import { identityInParts } from '../../brokers/topic-identity.ts';
import type { TopicIdentity } from '../../brokers/topic-identity.ts';

/** A topic as it was at one moment, and which topic of its name that was. */
export interface IdentifiedTopic {
  topic: Topic;
  layout: Layout;
  identity: TopicIdentity;
}

export async function identify(topic: Topic, layout: Layout, signal: AbortSignal): Promise<TopicIdentity> {
  return (await topic.identify?.(layout, signal)) ?? identityInParts(layout);
}

/** `since` is a clause, as in `the plan was made`. Brokers have different words for a topic, so it uses none. */
export function describeNewTopic(name: string, since: string): string {
  return `${name} is new: it has been deleted and created again since ${since}.`;
}

/** The topic that the caller meant is gone, which is what the code tells a script. */
export function newTopicError(name: string, since: string): WeirError {
  return new WeirError('TOPIC_NOT_FOUND', describeNewTopic(name, since), { hint: 'Start again to see the new one.' });
}

/** For whatever goes on looking at one topic. It throws once it is shown another topic of that name. */
export class SameTopicGuard {
  readonly #name: string;
  #instance: string | null;

  constructor(name: string, first?: TopicIdentity) {
    this.#name = name;
    this.#instance = first?.instance ?? null;
  }

  check(identity: TopicIdentity): TopicIdentity {
    if (identity.replaces(this.#instance)) throw newTopicError(this.#name, 'Weir began to watch it');
    this.#instance = identity.instance ?? this.#instance;
    return identity;
  }
}
