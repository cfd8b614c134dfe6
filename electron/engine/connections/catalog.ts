import type { Profile } from '../../../shared/model/connection.ts';
import { hasCode, messageOf, toFailure, WeirError } from '../../../shared/model/errors.ts';
import type { Failure } from '../../../shared/model/errors.ts';
import type { TopicSummary } from '../../../shared/model/topic.ts';
import type { Vocabulary } from '../../../shared/model/vocabulary.ts';
import { mapLimited } from '../../async/flow.ts';
import type { Adapter } from '../../brokers/adapter.ts';
import { Log } from '../../log/log.ts';

const log = new Log('connections');

export const LISTINGS_AT_ONCE = 8;

/** What listing needs of an open connection. */
interface CatalogSource {
  readonly vocabulary: Vocabulary;
  adapter: Adapter;
  profile: Profile;
}

/** The namespaces that the broker lists, and those that the operator typed. */
export async function findNamespaces(
  { adapter, profile }: CatalogSource,
  signal: AbortSignal,
): Promise<{ namespaces: string[]; unlisted: Failure | null }> {
  await adapter.connect(signal);
  const withTyped = (names: string[]): string[] => [...new Set([...names, ...profile.namespaces])].sort();
  try {
    return { namespaces: withTyped(await adapter.listNamespaces(signal)), unlisted: null };
  } catch (error) {
    signal.throwIfAborted();
    const guesses = profile.namespaces.length > 0 ? [] : adapter.wellKnownNamespaces;
    return { namespaces: withTyped(guesses), unlisted: toFailure(error) };
  }
}

export async function listTopics(
  connection: CatalogSource,
  only: string[] | undefined,
  signal: AbortSignal,
  list?: Adapter['listTopics'],
): Promise<{ topics: TopicSummary[]; incomplete: string[] }> {
  const { topics, incomplete } = await listByNamespace(connection, only, signal, list);
  return { topics, incomplete };
}

async function listByNamespace(
  connection: CatalogSource,
  only: string[] | undefined,
  signal: AbortSignal,
  list: Adapter['listTopics'] = (namespace) => connection.adapter.listTopics(namespace, signal),
): Promise<{ topics: TopicSummary[]; incomplete: string[]; unlisted: Failure | null }> {
  const { namespaces, unlisted } = only
    ? { namespaces: only, unlisted: null }
    : await findNamespaces(connection, signal);
  const incomplete = unlisted ? [`Only ${namespaces.join(', ')} could be looked at. ${unlisted.message}`] : [];
  const errors: unknown[] = [];
  const lists = await mapLimited(namespaces, LISTINGS_AT_ONCE, (namespace) =>
    list(namespace, signal).catch((error: unknown) => {
      signal.throwIfAborted();
      // A namespace that was listed a moment ago and is gone now has no topics to miss.
      if (!only && hasCode(error, 'NAMESPACE_NOT_FOUND')) return [];
      errors.push(error);
      incomplete.push(`${namespace}: ${messageOf(error)}`);
      return [];
    }),
  );
  if (errors.length > 0 && errors.length === namespaces.length) throw errors[0];
  return { topics: lists.flat(), incomplete, unlisted };
}

/** A short name is a topic's own name, after as many levels of its namespace as it takes to be unambiguous. */
export async function resolveTopicName(connection: CatalogSource, name: string, signal: AbortSignal): Promise<string> {
  if (connection.adapter.isFullName(name)) return name;
  const named = ({ namespace, shortName }: TopicSummary): boolean => `/${namespace}/${shortName}`.endsWith(`/${name}`);

  let matches: TopicSummary[] = [];
  let searched = false;
  if (name.includes('/')) {
    // What precedes the last slash may be a whole namespace, which needs no right to list the others.
    const namespace = name.slice(0, name.lastIndexOf('/'));
    const listed = await connection.adapter
      .listTopics(namespace, signal)
      .catch(log.drop('Could not list a namespace, so all are searched'));
    searched = listed !== undefined;
    matches = listed?.filter(named) ?? [];
  }
  let incomplete: string[] = [];
  let unlisted: Failure | null = null;
  if (matches.length === 0) {
    const everything = await listByNamespace(connection, undefined, signal);
    matches = everything.topics.filter(named);
    incomplete = everything.incomplete;
    // A namespace that was named and listed has been searched.
    unlisted = searched ? null : everything.unlisted;
  }

  const noun = connection.vocabulary.topic;
  const [match, ...others] = matches;
  if (!match) {
    // With no namespace to go by but a guess, the topic may well exist.
    if (unlisted && connection.profile.namespaces.length === 0) {
      throw new WeirError(unlisted.code, `Cannot tell which ${noun} "${name}" is. ${incomplete[0]}`, {
        hint: 'Give its name with its whole namespace, or add the namespace to the connection.',
      });
    }
    throw new WeirError(
      'TOPIC_NOT_FOUND',
      `No ${noun} is named "${name}".`,
      incomplete[0] ? { hint: `Give its full name. ${incomplete[0]}` } : { remedy: { kind: 'list', what: 'topics' } },
    );
  }
  if (others.length > 0) {
    const names = matches.slice(0, 10).map((topic) => topic.name);
    throw new WeirError('AMBIGUOUS_TOPIC', `${matches.length} ${noun}s are named "${name}": ${names.join(', ')}.`, {
      hint: 'Give the full name.',
    });
  }
  return match.name;
}
