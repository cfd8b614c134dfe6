import { Bookmark, Trash2 } from 'lucide-react';
import { useState } from 'react';
import type { ReactNode } from 'react';
import { Button as AriaButton, GridList, GridListItem } from 'react-aria-components';
import type { SavedSearch } from '../../../shared/model/search.ts';
import type { TopicSummary } from '../../../shared/model/topic.ts';
import { useActions } from '../../state/actions.ts';
import { allTopics, useCatalog } from '../../state/catalog.ts';
import { useDraft } from '../../state/drafts.ts';
import { engine } from '../../state/engine.ts';
import { useCall, useSubmit } from '../../state/tasks.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { Button, Link } from '../../ui/button.tsx';
import { closeDialog, Dialog, showDialog } from '../../ui/dialog.tsx';
import { formatCount } from '../../ui/format.ts';
import { Unseen } from '../../ui/heading.tsx';
import { TextField } from '../../ui/inputs.tsx';
import { Popover, useCloseThen } from '../../ui/popover.tsx';
import { FailureNotice, Notice } from '../../ui/states.tsx';
import { reportError, toast } from '../../ui/toast.tsx';
import { toSearch } from './form.ts';
import { runSavedSearch, useSearch } from './store.ts';

const MAX_UNDOABLE = 3;

function shortName(topic: string): string {
  return topic.slice(topic.lastIndexOf('/') + 1);
}

/** A search that names no connection belongs wherever its topics are. It may give them by their short names. */
function belongsTo(connection: string, topics: TopicSummary[], saved: SavedSearch): boolean {
  if (saved.connection !== undefined) return saved.connection === connection;
  return saved.search.topics.every((wanted) => topics.some(({ name }) => `/${name}`.endsWith(`/${wanted}`)));
}

function SaveDialog({ connection }: { connection: string }): ReactNode {
  const words = useVocabulary();
  const [name, setName] = useState('');
  const { busy, failure, submit } = useSubmit(name);
  const taken = useCall('searches.list', {}).value?.find((saved) => saved.name === name.trim());
  const save = async (): Promise<void> => {
    const search = await toSearch(connection, useSearch.getState().form);
    await engine.call('searches.save', { name, search, connection });
    closeDialog();
    toast('Saved the search');
  };
  const footer = (
    <>
      <Button onClick={closeDialog}>Cancel</Button>
      <Button look="primary" type="submit" disabled={busy || name.trim() === ''}>
        {taken ? 'Replace' : 'Save'}
      </Button>
    </>
  );
  return (
    <Dialog title="Save this search" footer={footer} onSubmit={() => submit(save)}>
      <TextField
        label="Name"
        value={name}
        onChange={setName}
        hint={`Its ${words.topic}s, criteria, options and columns are kept. A time such as 2h stays relative.`}
      />
      {taken && (
        <Notice tone="warning">
          This replaces the search of that name in {taken.search.topics.map(shortName).join(', ')}
          {taken.connection !== undefined && ` on ${taken.connection}`}.
        </Notice>
      )}
      {failure && <FailureNotice failure={failure} />}
    </Dialog>
  );
}

function without({ name }: SavedSearch, searches: SavedSearch[]): SavedSearch[] {
  return searches.filter((other) => other.name !== name);
}

function SavedList({ connection }: { connection: string }): ReactNode {
  const { value, failure, retry } = useCall('searches.list', {});
  const topics = allTopics(useCatalog((state) => state.namespaces));
  const [showsAll, setShowsAll] = useState(false);
  const [removed, setRemoved] = useDraft<SavedSearch[]>(['removed searches', connection], []);
  const closeThen = useCloseThen();
  if (failure) return <FailureNotice failure={failure} />;
  if (!value) return null;

  const remove = (saved: SavedSearch): void =>
    void engine.call('searches.remove', { name: saved.name }).then(() => {
      setRemoved((earlier) => [...without(saved, earlier), saved].slice(-MAX_UNDOABLE));
      retry();
    }, reportError);
  const restore = (saved: SavedSearch): void =>
    void engine.call('searches.save', saved).then(() => {
      setRemoved((earlier) => without(saved, earlier));
      retry();
    }, reportError);
  const own = value.filter((saved) => belongsTo(connection, topics, saved));
  const shown = showsAll ? value : own;
  // Undoing must not overwrite a search that has been saved under the name since.
  const undoable = removed.filter(({ name }) => !value.some((saved) => saved.name === name));
  return (
    <>
      {shown.length === 0 && <p className="muted saved-none">No saved searches for this connection.</p>}
      {shown.length > 0 && (
        <GridList aria-label="Saved searches" autoFocus="first">
          {shown.map((saved) => (
            <GridListItem
              key={saved.name}
              id={saved.name}
              className="item saved-search"
              textValue={saved.name}
              onAction={() => closeThen(() => runSavedSearch(connection, saved.search))}
            >
              <span className="grow ellipsis">{saved.name}</span>
              <span className="muted small ellipsis">
                {saved.search.topics.map(shortName).join(', ')}
                {!own.includes(saved) && saved.connection !== undefined && ` on ${saved.connection}`}
              </span>
              <AriaButton
                className="button quiet icon"
                aria-label={`Remove ${saved.name}`}
                onPress={() => remove(saved)}
              >
                <Trash2 size={14} />
              </AriaButton>
            </GridListItem>
          ))}
        </GridList>
      )}
      {undoable.map((saved) => (
        <p key={saved.name} className="row saved-none" role="status">
          <span className="grow ellipsis muted">Removed {saved.name}</span>
          <Link onClick={() => restore(saved)}>Undo</Link>
        </p>
      ))}
      {shown.length < value.length && (
        <button type="button" className="item muted" onClick={() => setShowsAll(true)}>
          Show {formatCount(value.length - shown.length)} of other connections
        </button>
      )}
    </>
  );
}

function SaveItem({ save }: { save: () => void }): ReactNode {
  const closeThen = useCloseThen();
  return (
    <button type="button" className="item" onClick={() => closeThen(save)}>
      <Bookmark size={14} className="muted" /> Save this search…
    </button>
  );
}

export function SavedSearches({ connection }: { connection: string }): ReactNode {
  const save = (): void => showDialog(<SaveDialog connection={connection} />);
  useActions([{ id: 'search.save', label: 'Save the search…', menu: 'File', shortcut: 'Mod+S', run: save }]);
  return (
    <Popover
      label="Saved searches"
      trigger={
        <>
          Saved<Unseen>searches</Unseen>
        </>
      }
    >
      <SavedList connection={connection} />
      <hr />
      <SaveItem save={save} />
    </Popover>
  );
}
