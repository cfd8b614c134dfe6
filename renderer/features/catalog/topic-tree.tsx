import './catalog.css';
import { ChevronDown, ChevronRight, FolderPlus, Plus } from 'lucide-react';
import { useDeferredValue, useEffect, useMemo, useRef, useState } from 'react';
import type { ComponentType, KeyboardEvent, ReactNode } from 'react';
import { useActions } from '../../state/actions.ts';
import { useCatalog, useHasNamespaces, watchCatalog } from '../../state/catalog.ts';
import { useConnections } from '../../state/connections.ts';
import { openTopic } from '../../state/navigation.ts';
import { useAttempt } from '../../state/tasks.ts';
import { useTopic } from '../../state/topic.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { IconButton, Link } from '../../ui/button.tsx';
import { showDialog } from '../../ui/dialog.tsx';
import { Badge } from '../../ui/facts.tsx';
import { formatCount } from '../../ui/format.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { TextInput } from '../../ui/inputs.tsx';
import { FailureNotice, Notice } from '../../ui/states.tsx';
import { VirtualList } from '../../ui/virtual-list.tsx';
import type { RowProps } from '../../ui/virtual-list.tsx';
import { NamespaceDialog } from './namespace-dialog.tsx';
import { flattenTree } from './tree.ts';
import type { TreeRow } from './tree.ts';

/** With more namespaces than this, they start closed. */
const FEW_NAMESPACES = 6;

/** What stands beside a topic's name, and beside that of a closed folder. */
interface TreeMarks {
  TopicMark: ComponentType<{ topic: string }>;
  FolderMark: ComponentType<{ path: string }>;
}

interface TopicTreeProps {
  connection: string;
  marks: TreeMarks;
  onCreateTopic: () => void;
}

function TreeItem({
  row,
  selected,
  marks: { TopicMark, FolderMark },
  style,
  ...rest
}: RowProps & { row: TreeRow; selected: boolean; marks: TreeMarks; onClick: () => void }): ReactNode {
  const Chevron = row.type === 'folder' && row.open ? ChevronDown : ChevronRight;
  return (
    <div
      {...rest}
      role="treeitem"
      className={`item ${row.type}`}
      style={{ ...style, paddingLeft: 4 + row.depth * 12 + (row.type === 'folder' ? 0 : 8) }}
      title={row.type === 'topic' ? row.id : row.label}
      aria-level={row.depth + 1}
      aria-selected={selected}
      aria-expanded={row.type === 'folder' ? row.open : undefined}
    >
      {row.type === 'folder' && <Chevron size={14} className="muted" />}
      <span className={`grow ellipsis ${row.type === 'note' && row.failed ? 'danger-text' : ''}`}>{row.label}</span>
      {row.type === 'topic' && <TopicMark topic={row.id} />}
      {row.type === 'folder' && !row.open && <FolderMark path={row.id} />}
      <span className="muted aside">
        {row.type === 'topic' && row.topic.kind}
        {row.type === 'folder' && row.count !== null && formatCount(row.count)}
      </span>
    </div>
  );
}

export function TopicTree({ connection, marks, onCreateTopic }: TopicTreeProps): ReactNode {
  const words = useVocabulary();
  const [attempt, retry] = useAttempt();
  useEffect(() => watchCatalog(connection), [connection, attempt]);
  const { namespaces, unlisted, stale, failure } = useCatalog();
  const isOffline = useConnections(({ status }) => status?.state === 'offline');
  const current = useTopic((state) => state.description);
  const [typed, setTyped] = useState('');
  const filter = useDeferredValue(typed);
  const [toggled, setToggled] = useState<ReadonlyMap<string, boolean>>(new Map());
  const [activeId, setActiveId] = useState<string>();
  const filterInput = useRef<HTMLInputElement>(null);

  // The open topic is revealed once; after that the tree is the operator's.
  const [revealed, setRevealed] = useState<string>();
  if (current && current.name !== revealed) {
    setRevealed(current.name);
    setActiveId(current.name);
    setToggled(new Map(toggled).set(current.namespace, true));
  }

  const rows = useMemo(() => {
    const isFew = (namespaces?.length ?? 0) <= FEW_NAMESPACES;
    const isOpen = (path: string, isNamespace: boolean): boolean => toggled.get(path) ?? (isFew || !isNamespace);
    return flattenTree(namespaces ?? [], { filter, isOpen });
  }, [namespaces, filter, toggled]);
  const active = rows.findIndex(({ id }) => id === activeId);

  const hasNamespaces = useHasNamespaces();
  const addNamespace = (): void => showDialog(<NamespaceDialog connection={connection} />);
  useActions([
    {
      id: 'topics.filter',
      label: `Filter ${words.topic}s`,
      menu: 'Go',
      shortcut: '/',
      run: () => filterInput.current?.select(),
    },
    { id: 'topics.create', label: `Create a ${words.topic}…`, menu: 'File', run: onCreateTopic },
    ...(hasNamespaces
      ? [{ id: 'topics.namespace', label: 'Add a namespace by name…', menu: 'File' as const, run: addNamespace }]
      : []),
  ]);

  const choose = (row: TreeRow | undefined): void => {
    setActiveId(row?.id);
    if (row?.type === 'topic') openTopic(row.id);
    if (row?.type === 'folder') setToggled(new Map(toggled).set(row.id, !row.open));
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const row = rows[active];
    if (!row || event.altKey) return;
    const togglingKey = row.type === 'folder' && (row.open ? 'ArrowLeft' : 'ArrowRight');
    if (event.key === 'Enter' || event.key === togglingKey) choose(row);
    else if (event.key === 'ArrowLeft')
      setActiveId(rows.slice(0, active).findLast(({ depth }) => depth < row.depth)?.id ?? row.id);
  };
  // What cannot be listed can still be opened, by a user whose permission is on the one topic.
  const isPartlyListed = unlisted !== null || namespaces?.some((namespace) => namespace.failure !== null);
  const openMatch = (): void => {
    const all = flattenTree(namespaces ?? [], { filter: typed, isOpen: () => true });
    const match = all.find(({ type }) => type === 'topic');
    if (match) choose(match);
    else if (isPartlyListed && typed.trim()) openTopic(typed.trim());
  };
  const emptyText = namespaces
    ? filter
      ? `No ${isPartlyListed ? 'listed ' : ''}${words.topic} matches.`
      : hasNamespaces
        ? 'No namespaces.'
        : `No ${words.topic}s.`
    : `Loading ${words.topic}s…`;

  return (
    <>
      <div className="catalog-head">
        <div className="row">
          <h2 className="caption grow">{capitalised(words.topic)}s</h2>
          {stale && namespaces && <Badge tone="warning">stale</Badge>}
          {hasNamespaces && <IconButton icon={FolderPlus} label="Add a namespace by name" onClick={addNamespace} />}
          <IconButton icon={Plus} label={`Create a ${words.topic}`} onClick={onCreateTopic} />
        </div>
        <TextInput
          ref={filterInput}
          label={`Filter ${words.topic}s`}
          placeholder="Filter"
          suffix={<kbd>/</kbd>}
          value={typed}
          onChange={setTyped}
          onEnter={openMatch}
        />
        {failure && !isOffline && <FailureNotice failure={failure} onRetry={retry} />}
        {unlisted && (
          <Notice tone="info">
            Namespaces cannot be listed: {unlisted.message} <Link onClick={addNamespace}>Type one</Link>
          </Notice>
        )}
        {rows.length === 0 && (
          <p className="muted">{isOffline || failure ? `No ${words.topic}s to show.` : emptyText}</p>
        )}
        {isPartlyListed && filter.trim() && !rows.some(({ type }) => type === 'topic') && (
          <p>
            <Link onClick={openMatch}>Open the {words.topic} of this name</Link>
          </p>
        )}
      </div>
      <VirtualList
        key={filter}
        role="tree"
        label={`${capitalised(words.topic)}s`}
        className="catalog"
        count={rows.length}
        rowHeight={26}
        active={active}
        activeKey={activeId}
        onActiveChange={(index) => setActiveId(rows[index]?.id)}
        onKeyDown={onKeyDown}
        renderRow={(index, props) => {
          const row = rows[index];
          return (
            row && (
              <TreeItem
                key={row.id}
                {...props}
                row={row}
                marks={marks}
                selected={row.id === current?.name}
                onClick={() => choose(row)}
              />
            )
          );
        }}
      />
    </>
  );
}
