// Lists that a session may ask for though it may see only some of what is in them.

import { allows, EVERY } from '../../../shared/model/access.ts';
import type { AccessPolicy } from '../../../shared/model/access.ts';
import type { Job } from '../../../shared/model/change.ts';
import type { ConnectionSummary } from '../../../shared/model/connection.ts';
import type { Failure } from '../../../shared/model/errors.ts';
import type { Settings } from '../../../shared/model/settings.ts';
import type { CatalogEvent, TopicSummary } from '../../../shared/model/topic.ts';
import type { Jobs } from '../writes/jobs.ts';

/** Stands in for a reason that may name a namespace which the session must not hear of. */
const NOT_ALL_LISTED = 'Some namespaces could not be listed.';

/** How Weir signs in is for those who configure it: a profile's command may have a secret written into it. */
export function visibleConnections(policy: AccessPolicy, all: ConnectionSummary[]): ConnectionSummary[] {
  if (allows(policy, 'configure', { connection: EVERY, topic: EVERY })) return all;
  return all
    .filter(({ name }) => allows(policy, 'inspect', { connection: name }))
    .map(({ name, url, readOnly, label, colour, saved }) => ({
      name,
      url,
      readOnly,
      label,
      colour,
      saved,
      namespaces: [],
    }));
}

export function visibleSettings(policy: AccessPolicy, settings: Settings): Settings {
  const { lastConnection: connection } = settings;
  return connection === null || allows(policy, 'inspect', { connection })
    ? settings
    : { ...settings, lastConnection: null };
}

/** The limit counts only the jobs that are shown, so that others' jobs do not push them out of the list. */
export async function visibleJobs(
  policy: AccessPolicy,
  jobs: Jobs,
  { limit, unfinished }: { limit: number; unfinished: boolean },
): Promise<Job[]> {
  if (allows(policy, 'audit', { connection: EVERY, topic: EVERY })) return jobs.list(limit, unfinished);
  return (await jobs.list(Number.MAX_SAFE_INTEGER, unfinished))
    .filter(({ connection, topic }) => allows(policy, 'audit', { connection, topic: topic ?? EVERY }))
    .slice(0, limit);
}

function seesAll(policy: AccessPolicy, connection: string): boolean {
  return allows(policy, 'inspect', { connection, topic: EVERY });
}

function visibleTopics(policy: AccessPolicy, connection: string, topics: TopicSummary[]): TopicSummary[] {
  return topics.filter(({ name }) => allows(policy, 'inspect', { connection, topic: name }));
}

export function visibleListing(
  policy: AccessPolicy,
  connection: string,
  listing: { topics: TopicSummary[]; incomplete: string[] },
): { topics: TopicSummary[]; incomplete: string[] } {
  if (seesAll(policy, connection)) return listing;
  const incomplete = listing.incomplete.length > 0 ? [NOT_ALL_LISTED] : [];
  return { topics: visibleTopics(policy, connection, listing.topics), incomplete };
}

/** A namespace is shown only while it has a topic that the session may see. */
export async function* visibleCatalog(
  policy: AccessPolicy,
  connection: string,
  events: AsyncIterable<CatalogEvent>,
): AsyncGenerator<CatalogEvent> {
  if (seesAll(policy, connection)) return yield* events;
  const shown = new Set<string>();
  const failures = new Map<string, Failure>();
  let unlisted: Failure | null = null;
  for await (const event of events) {
    if ('stale' in event) {
      yield event;
      continue;
    }
    let update: CatalogEvent | undefined;
    if ('namespaces' in event) {
      ({ unlisted } = event);
      const isGone = (namespace: string): boolean => !event.namespaces.includes(namespace);
      for (const namespace of [...shown].filter(isGone)) shown.delete(namespace);
      for (const namespace of [...failures.keys()].filter(isGone)) failures.delete(namespace);
    } else {
      const topics = event.topics && visibleTopics(policy, connection, event.topics);
      if (event.failure) failures.set(event.namespace, event.failure);
      else failures.delete(event.namespace);
      if (topics?.length === 0) shown.delete(event.namespace);
      else if (topics) shown.add(event.namespace);
      if (shown.has(event.namespace)) update = { ...event, topics };
    }
    const [failure] = unlisted ? [unlisted] : failures.values();
    yield { namespaces: [...shown].sort(), unlisted: failure ? { code: failure.code, message: NOT_ALL_LISTED } : null };
    if (update) yield update;
  }
}
