import { useId, useState } from 'react';
import type { KeyboardEvent, ReactNode } from 'react';
import { closeDialog, Modal } from './dialog.tsx';
import { VirtualList } from './virtual-list.tsx';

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

function choose(choice: Choice | undefined): void {
  if (!choice) return;
  closeDialog();
  choice.run();
}

/** A dialog in which typing narrows a list, and Enter takes the marked line. */
export function Picker({
  title,
  placeholder,
  choicesFor,
  onType,
  whenEmpty = 'Nothing matches.',
}: PickerProps): ReactNode {
  const listId = useId();
  const [{ query, active }, setState] = useState({ query: '', active: 0 });
  const choices = choicesFor(query.trim());

  const onKeyDown = (event: KeyboardEvent): void => {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || choices.length === 0 || event.nativeEvent.isComposing) return;
    event.preventDefault();
    if (step === 0) choose(choices[active]);
    else setState({ query, active: (active + step + choices.length) % choices.length });
  };

  return (
    <Modal title={title} className="picker" light>
      <input
        role="combobox"
        aria-label={title}
        aria-expanded
        aria-controls={listId}
        aria-activedescendant={`${listId}-${active}`}
        placeholder={placeholder}
        value={query}
        onChange={(event) => setState({ query: event.target.value, active: 0 })}
        onInput={onType}
        onKeyDown={onKeyDown}
      />
      {choices.length === 0 ? (
        <p className="state muted">{whenEmpty}</p>
      ) : (
        <VirtualList
          id={listId}
          role="listbox"
          label="Choices"
          count={choices.length}
          rowHeight={32}
          active={active}
          renderRow={(index, row) => {
            const choice = choices[index];
            return (
              <div
                key={index}
                {...row}
                className="item"
                role="option"
                aria-selected={index === active}
                onClick={() => choose(choice)}
              >
                {choice?.kind && <span className="kind muted small">{choice.kind}</span>}
                <span className="grow ellipsis">{choice?.label}</span>
                <span className="muted small">{choice?.detail}</span>
              </div>
            );
          }}
        />
      )}
    </Modal>
  );
}
