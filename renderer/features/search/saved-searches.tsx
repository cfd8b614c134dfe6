import { Bookmark, Trash2 } from 'lucide-react';
import { useState } from 'react';
import type { ReactNode } from 'react';
import { Button as AriaButton, GridList, GridListItem } from 'react-aria-components';
import { useActions } from '../../state/actions.ts';
import { engine } from '../../state/engine.ts';
import { useCall, useSubmit } from '../../state/tasks.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { Button } from '../../ui/button.tsx';
import { closeDialog, Dialog, showDialog } from '../../ui/dialog.tsx';
import { Unseen } from '../../ui/heading.tsx';
import { TextField } from '../../ui/inputs.tsx';
import { Popover, useCloseThen } from '../../ui/popover.tsx';
import { FailureNotice } from '../../ui/states.tsx';
import { reportError, toast } from '../../ui/toast.tsx';
import { toForm, toSearch } from './form.ts';
import { runSearch, useSearch } from './store.ts';

function SaveDialog({ connection }: { connection: string }): ReactNode {
  const words = useVocabulary();
  const [name, setName] = useState('');
  const { busy, failure, submit } = useSubmit();
  const isTaken = useCall('searches.list', {}).value?.some((saved) => saved.name === name.trim());
  const save = async (): Promise<void> => {
    await engine.call('searches.save', { name, search: await toSearch(connection, useSearch.getState().form) });
    closeDialog();
    toast('Saved the search');
  };
  const footer = (
    <Button look="primary" type="submit" disabled={busy || name.trim() === ''}>
      {isTaken ? 'Replace' : 'Save'}
    </Button>
  );
  return (
    <Dialog title="Save this search" footer={footer} onSubmit={() => submit(save)}>
      <TextField
        label="Name"
        value={name}
        onChange={setName}
        hint={`Its ${words.topic}s, criteria, options and columns are kept. A time such as 2h stays relative.`}
      />
      {failure && <FailureNotice failure={failure} />}
    </Dialog>
  );
}

function SavedList({ connection }: { connection: string }): ReactNode {
  const { value, failure, retry } = useCall('searches.list', {});
  const closeThen = useCloseThen();
  const remove = (name: string): void => void engine.call('searches.remove', { name }).then(retry, reportError);
  if (failure) return <FailureNotice failure={failure} />;
  if (value?.length === 0) return <p className="muted saved-none">No saved searches.</p>;
  return (
    value && (
      <GridList aria-label="Saved searches" autoFocus="first">
        {value.map(({ name, search }) => (
          <GridListItem
            key={name}
            id={name}
            className="item saved-search"
            textValue={name}
            onAction={() => closeThen(() => runSearch(connection, toForm(search)))}
          >
            <span className="grow ellipsis">{name}</span>
            <AriaButton className="button quiet icon" aria-label={`Remove ${name}`} onPress={() => remove(name)}>
              <Trash2 size={14} />
            </AriaButton>
          </GridListItem>
        ))}
      </GridList>
    )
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
