import type { KeyboardEvent, ReactNode } from 'react';
import type { Options } from './inputs.tsx';

interface TabsProps {
  label: string;
  tabs: Options<string>;
  selected: string;
  onSelect: (id: string) => void;
}

function moveFocus({ key, altKey, currentTarget }: KeyboardEvent<HTMLElement>): void {
  const next = { ArrowLeft: currentTarget.previousElementSibling, ArrowRight: currentTarget.nextElementSibling }[key];
  if (!altKey && next instanceof HTMLElement) next.focus();
}

export function Tabs({ label, tabs, selected, onSelect }: TabsProps): ReactNode {
  return (
    <div className="tabs" role="tablist" aria-label={label}>
      {tabs.map(([id, text]) => (
        <button
          key={id}
          type="button"
          role="tab"
          aria-selected={id === selected}
          tabIndex={id === selected ? 0 : -1}
          onClick={() => onSelect(id)}
          onKeyDown={moveFocus}
        >
          {text}
        </button>
      ))}
    </div>
  );
}
