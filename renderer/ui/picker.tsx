import { useState } from 'react';
import type { ReactNode } from 'react';
import { Autocomplete, Input, ListBox, ListBoxItem, ListBoxLoadMoreItem, TextField } from 'react-aria-components';
import { closeDialog, Modal } from './dialog.tsx';

/**
 * React Aria builds a node for every item that it is given, even under a Virtualizer. Giving it a page at a time keeps
 * a keystroke as quick among 10,000 topics as among ten.
 */
const PAGE_SIZE = 40;

export interface Choice {
  kind?: string;
  label: string;
  detail?: string;
  run: () => void;
}

interface PickerProps {
  title: string;
  placeholder: string;
  choicesFor: (query: string) => Choice[];
  whenEmpty?: string;
  onType?: () => void;
}

function choose(choice: Choice): void {
  closeDialog();
  choice.run();
}

function Choices({ choices, whenEmpty }: { choices: Choice[]; whenEmpty: string }): ReactNode {
  const [shown, setShown] = useState(PAGE_SIZE);
  return (
    <ListBox
      className="choices"
      aria-label="Choices"
      autoFocus="first"
      shouldFocusWrap
      renderEmptyState={() => <p className="state muted">{whenEmpty}</p>}
    >
      {choices.slice(0, shown).map((choice, index) => (
        <ListBoxItem key={index} id={index} className="item" textValue={choice.label} onAction={() => choose(choice)}>
          {choice.kind && <span className="kind muted small">{choice.kind}</span>}
          <span className="grow ellipsis">{choice.label}</span>
          <span className="muted small">{choice.detail}</span>
        </ListBoxItem>
      ))}
      {shown < choices.length && <ListBoxLoadMoreItem onLoadMore={() => setShown(shown + PAGE_SIZE)} />}
    </ListBox>
  );
}

/** A dialog in which typing narrows a list, and Enter takes the marked line. */
export function Picker({
  title,
  placeholder,
  choicesFor,
  onType,
  whenEmpty = 'Nothing matches.',
}: PickerProps): ReactNode {
  const [query, setQuery] = useState('');
  return (
    <Modal title={title} className="picker" light>
      <Autocomplete inputValue={query} onInputChange={setQuery} disableAutoFocusFirst>
        <TextField aria-label={title}>
          <Input role="combobox" aria-expanded placeholder={placeholder} onInput={onType} />
        </TextField>
        {/* A new list for each query marks its first line, also after a paste or a deletion. */}
        <Choices key={query} choices={choicesFor(query.trim())} whenEmpty={whenEmpty} />
      </Autocomplete>
    </Modal>
  );
}
