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

/** A grant on a namespace that Weir only guessed is not what the operator lacks. */
function afterGuessing(error: unknown): unknown {
  if (!hasCode(error, 'NOT_ALLOWED')) return error;
  return new WeirError(
    'NOT_ALLOWED',
    `The namespaces cannot be listed, so Weir tried the default one. ${error.message}`,
    {
      hint: 'Add a namespace that you may use to the connection, or name a topic in full.',
      cause: error,
    },
  );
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
  if (errors.length > 0 && errors.length === namespaces.length) {
    const isGuessed = unlisted !== null && connection.profile.namespaces.length === 0;
    throw isGuessed ? afterGuessing(errors[0]) : errors[0];
  }
  return { topics: lists.flat(), incomplete, unlisted };
}

function unreachableByName(name: string, error: WeirError): WeirError {
  if (error.code !== 'NOT_ALLOWED') return error;
  return new WeirError('NOT_ALLOWED', `"${name}" does not exist, or may not be opened. ${error.message}`, {
    hint: "Check the name, or ask the cluster's administrator for a permission on it or on its namespace.",
    cause: error,
  });
}

/** A short name is a topic's own name, after as many levels of its namespace as it takes to be unambiguous. */
export async function resolveTopicName(connection: CatalogSource, name: string, signal: AbortSignal): Promise<string> {
  if (connection.adapter.isFullName(name)) return name;
  const named = ({ namespace, shortName }: TopicSummary): boolean => `/${namespace}/${shortName}`.endsWith(`/${name}`);

  const { adapter } = connection;
  const slash = name.lastIndexOf('/');
  // A grant on one topic gives no right to list its namespace.
  const listOrFind = (namespace: string): Promise<TopicSummary[]> =>
    adapter.listTopics(namespace, signal).catch(async (error: unknown) => {
      if (!hasCode(error, 'NOT_ALLOWED')) throw error;
      const found = (await adapter.findTopics?.(namespace, name.slice(slash + 1), signal))?.filter(named);
      if (found?.length) return found;
      throw error;
    });

  let matches: TopicSummary[] = [];
  let searched = false;
  if (slash >= 0) {
    // What precedes the last slash may be a whole namespace, which needs no right to list the others.
    const namespace = name.slice(0, slash);
    const listed = await listOrFind(namespace).catch((error: unknown) => {
      // The namespace was named whole, so no other can have the topic.
      if (adapter.findTopics && hasCode(error, 'NOT_ALLOWED', 'UNSUPPORTED')) throw unreachableByName(name, error);
      log.dropped('Could not list a namespace, so all are searched', error);
    });
    searched = listed !== undefined;
    matches = listed?.filter(named) ?? [];
  }
  let incomplete: string[] = [];
  let unlisted: Failure | null = null;
  if (matches.length === 0) {
    const everything = await listByNamespace(connection, undefined, signal, listOrFind);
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
