import { create } from 'zustand';
import type { Failure } from '../../shared/model/errors.ts';
import type { CatalogEvent, NamespaceTopics, TopicSummary } from '../../shared/model/topic.ts';
import { engine } from './engine.ts';
import { startTask } from './tasks.ts';

interface Catalog {
  /** In order of name, and so are their topics; null until the broker has answered. */
  namespaces: NamespaceTopics[] | null;
  unlisted: Failure | null;
  stale: Failure | null;
  failure: Failure | null;
}

const EMPTY: Catalog = { namespaces: null, unlisted: null, stale: null, failure: null };
/** A large cluster answers namespace by namespace; drawing them together keeps the filter responsive. */
const GATHER_MS = 40;
const { compare } = new Intl.Collator('en', { numeric: true });

export const useCatalog = create<Catalog>(() => EMPTY);

export function allTopics(namespaces: NamespaceTopics[] | null): TopicSummary[] {
  return namespaces?.flatMap(({ topics }) => topics ?? []) ?? [];
}

export function watchCatalog(connection: string): () => void {
  let known = new Map<string, NamespaceTopics>();
  let timer: number | undefined;
  const publish = (): void => {
    timer = undefined;
    useCatalog.setState({ namespaces: [...known.values()].sort((a, b) => compare(a.namespace, b.namespace)) });
  };
  const apply = (event: CatalogEvent): void => {
    if ('stale' in event) return useCatalog.setState({ stale: event.stale });
    if ('namespaces' in event) {
      known = new Map(
        event.namespaces.map((namespace) => [
          namespace,
          known.get(namespace) ?? { namespace, topics: null, failure: null },
        ]),
      );
      useCatalog.setState({ unlisted: event.unlisted });
    } else {
      event.topics?.sort((a, b) => compare(a.shortName, b.shortName));
      known.set(event.namespace, event);
    }
    timer ??= setTimeout(publish, GATHER_MS);
  };
  const stop = startTask(
    async (signal) => {
      for await (const event of engine.stream('topics.watch', { connection }, signal)) apply(event);
    },
    (failure) => useCatalog.setState({ failure }),
  );
  return () => {
    stop();
    clearTimeout(timer);
    useCatalog.setState(EMPTY);
  };
}

/** False for a broker that keeps all its topics in the one namespace without a name. */
export function useHasNamespaces(): boolean {
  return useCatalog(({ namespaces }) => !namespaces?.some(({ namespace }) => namespace === ''));
}
