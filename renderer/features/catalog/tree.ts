import type { NamespaceTopics, TopicSummary } from '../../../shared/model/topic.ts';
import { matchesWords } from '../../ui/match.ts';

export type TreeRow = { id: string; depth: number; label: string } & (
  | { type: 'folder'; open: boolean; count: number | null }
  | { type: 'topic'; topic: TopicSummary }
  | { type: 'note'; failed: boolean }
);

interface TreeOptions {
  filter: string;
  /** Whether a folder that is not filtered shows what it holds. */
  isOpen: (path: string, isNamespace: boolean) => boolean;
}

function contentsOf({ namespace, topics, failure }: NamespaceTopics, depth: number): TreeRow[] {
  const rows: TreeRow[] = (topics ?? []).map((topic) => ({
    type: 'topic',
    id: topic.name,
    depth,
    label: topic.shortName,
    topic,
  }));
  if (rows.length > 0 && !failure) return rows;
  const label = failure?.message ?? (topics ? 'Empty' : 'Loading…');
  return [...rows, { type: 'note', id: `${namespace} note`, depth, label, failed: failure !== null }];
}

function narrow(namespaces: NamespaceTopics[], filter: string): NamespaceTopics[] {
  const matches = matchesWords(filter);
  return namespaces
    .map((each) => ({
      ...each,
      topics: each.topics?.filter((topic) => matches(`${each.namespace}/${topic.shortName}`)) ?? [],
    }))
    .filter(({ topics }) => topics.length > 0);
}

/** The visible lines of the tree, from the top. A filter opens every folder that holds a match. */
export function flattenTree(namespaces: NamespaceTopics[], { filter, isOpen }: TreeOptions): TreeRow[] {
  const isFiltered = filter.trim() !== '';
  const rowsAt = (group: NamespaceTopics[], depth: number): TreeRow[] =>
    [...Map.groupBy(group, ({ namespace }) => namespace.split('/', depth + 1).join('/'))].flatMap(([path, members]) => {
      const own = members.find(({ namespace }) => namespace === path);
      // A broker without namespaces has all its topics in the one without a name.
      if (own && path === '') return contentsOf(own, depth);
      const open = isFiltered || isOpen(path, own !== undefined);
      const label = path.slice(path.lastIndexOf('/') + 1);
      const folder: TreeRow = { type: 'folder', id: path, depth, label, open, count: own?.topics?.length ?? null };
      if (!open) return [folder];
      const below = members.filter((member) => member !== own);
      return [folder, ...rowsAt(below, depth + 1), ...(own ? contentsOf(own, depth + 1) : [])];
    });
  return rowsAt(isFiltered ? narrow(namespaces, filter) : namespaces, 0);
}
