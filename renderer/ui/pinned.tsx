import { createContext, use, useState } from 'react';
import type { ReactNode } from 'react';
import { createPortal } from 'react-dom';

/** Warnings come first, and give up their room to the outcome: a refusal, an error, a question, progress or a result. */
type PinnedKind = 'warnings' | 'outcome';

const PinnedAreas = createContext<Record<PinnedKind, HTMLElement | null> | null>(null);

/** Shows its children above the buttons of the enclosing `ButtonPanel`. Outside one, they stay where they are. */
export function Pinned({ kind = 'outcome', children }: { kind?: PinnedKind; children: ReactNode }): ReactNode {
  const areas = use(PinnedAreas);
  if (!areas) return children;
  return areas[kind] && createPortal(<PinnedAreas value={null}>{children}</PinnedAreas>, areas[kind]);
}

/** A body that scrolls, above buttons that do not. What the body pins stays in view beside the buttons. */
export function ButtonPanel({ buttons, children }: { buttons?: ReactNode; children: ReactNode }): ReactNode {
  const [warnings, setWarnings] = useState<HTMLElement | null>(null);
  const [outcome, setOutcome] = useState<HTMLElement | null>(null);
  return (
    <PinnedAreas value={{ warnings, outcome }}>
      <div className="panel-body stack">{children}</div>
      <footer className="panel-foot">
        <div ref={setWarnings} className="pinned" data-kind="warnings" />
        <div ref={setOutcome} className="pinned" data-kind="outcome" />
        {buttons && <div className="row end panel-buttons">{buttons}</div>}
      </footer>
    </PinnedAreas>
  );
}
