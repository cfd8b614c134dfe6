import { Fragment } from 'react';
import type { ReactNode } from 'react';

const BETWEEN_DOTTED_WORDS = /(?<=[a-z]\.)(?=[a-z])/i;

/** Why a figure is missing, for a narrow pane. A broker's class names are long, so they may wrap at their dots. */
export function Reason({ text, className }: { text: string; className: string }): ReactNode {
  return (
    <p className={`reason small ${className}`}>
      {text.split(BETWEEN_DOTTED_WORDS).map((piece, index) => (
        <Fragment key={index}>
          {piece}
          <wbr />
        </Fragment>
      ))}
    </p>
  );
}
