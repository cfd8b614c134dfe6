import type { Layout } from '../../shared/model/topic.ts';

/** Tells a topic from an earlier one that had its name. */
export interface TopicIdentity {
  /** Kept beside each position, journal entry and note. Null where it cannot be known. */
  readonly instance: string | null;
  /** Why `instance` is null, as a sentence. */
  readonly unknown?: string;
  /**
   * Whether an `instance` that was kept earlier is known to be another topic's. Never compare the texts: where a topic
   * is known only by its parts, its `instance` changes as they do.
   */
  replaces(earlier: string | null | undefined): boolean;
}

export function unknownIdentity(reason: string): TopicIdentity {
  return { instance: null, unknown: reason, replaces: () => false };
}

/** For a broker that gives each topic an id, which its adapter puts in `Part.instance`. */
export function identityInParts({ parts }: Layout): TopicIdentity {
  const instance = parts[0]?.instance;
  if (instance === undefined) return unknownIdentity('The broker gives its topics no ids.');
  return { instance, replaces: (earlier) => (earlier ?? instance) !== instance };
}
