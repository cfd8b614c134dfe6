import './code-views.css';
import { useMemo, useState } from 'react';
import type { ReactNode } from 'react';
import { Link } from './button.tsx';
import { spacedHex } from './bytes.ts';
import { formatCount } from './format.ts';
import { layOutJson } from './json.ts';
import { VisibleText } from './stored.tsx';
import { VirtualList } from './virtual-list.tsx';

/** How many characters are drawn at first, and with each request for more. */
const PORTION = 10_000;
const HEX_COLUMNS = 8;
const HEX_ROW_HEIGHT = 18;

function Portioned({ text, children }: { text: string; children: (shown: string) => ReactNode }): ReactNode {
  const [limit, setLimit] = useState(PORTION);
  return (
    <>
      <pre className="code" tabIndex={0}>
        {children(text.slice(0, limit))}
      </pre>
      {text.length > limit && (
        <p className="muted small code-foot">
          The first {formatCount(limit)} of {formatCount(text.length)} characters.{' '}
          <Link onClick={() => setLimit(limit + PORTION * 2)}>Show more</Link>
        </p>
      )}
    </>
  );
}

function Tokens({ json }: { json: string }): ReactNode {
  return useMemo(
    () =>
      layOutJson(json).map(({ kind, text }, index) =>
        kind === 'layout' ? (
          text
        ) : (
          <span key={index} className={kind}>
            <VisibleText text={text} />
          </span>
        ),
      ),
    [json],
  );
}

export function JsonView({ json }: { json: string }): ReactNode {
  return <Portioned text={json}>{(shown) => <Tokens json={shown} />}</Portioned>;
}

export function TextView({ text }: { text: string }): ReactNode {
  return <Portioned text={text}>{(shown) => <VisibleText text={shown} multiline />}</Portioned>;
}

export function HexView({ bytes }: { bytes: Uint8Array }): ReactNode {
  const count = Math.ceil(bytes.length / HEX_COLUMNS);
  const digits = Math.max(4, bytes.length.toString(16).length);
  return (
    <div className="code hex mono" style={{ height: Math.min(count, 20) * HEX_ROW_HEIGHT + 18 }}>
      <VirtualList
        role="grid"
        label="Bytes"
        count={count}
        rowHeight={HEX_ROW_HEIGHT}
        renderRow={(index, row) => {
          const line = bytes.subarray(index * HEX_COLUMNS, (index + 1) * HEX_COLUMNS);
          return (
            <div key={index} {...row} role="row">
              <span role="rowheader" className="muted">
                {(index * HEX_COLUMNS).toString(16).padStart(digits, '0')}
              </span>
              <span role="gridcell">{spacedHex(line).padEnd(HEX_COLUMNS * 3 - 1)}</span>
              <span role="gridcell" className="muted">
                {String.fromCharCode(...line).replace(/[^ -~]/g, '·')}
              </span>
            </div>
          );
        }}
      />
    </div>
  );
}
