import { useState } from 'react';
import type { ReactNode } from 'react';
import type { ReplayPreview } from '../../../shared/model/dead-letter.ts';
import type { Bytes, Message } from '../../../shared/model/message.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { useTimeZone } from '../../state/settings.ts';
import { Section } from '../../ui/facts.tsx';
import { counted } from '../../ui/format.ts';
import { Segmented } from '../../ui/inputs.tsx';
import { isJson, layOutJson } from '../../ui/json.ts';
import { VisibleText } from '../../ui/stored.tsx';
import { formatSecond } from '../../ui/time.ts';
import { diffLines } from '../../views/diff/diff.ts';

const CONTEXT_LINES = 8;
const MAX_LINES = 400;
const SIGNS = { same: ' ', added: '+', removed: '−' };

function textOf(bytes: Bytes): string {
  return bytes === null ? '(null)' : 'text' in bytes ? bytes.text : `(base64) ${bytes.base64}`;
}

export function laidOut(json: string): string {
  return layOutJson(json)
    .map(({ text }) => text)
    .join('');
}

function contentOf({ key, value, decodedValue }: Message): string {
  const content = decodedValue ?? textOf(value);
  return `key: ${textOf(key)}\n${isJson(content) ? laidOut(content) : content}`;
}

function headersOf({ headers }: Message): string {
  return headers.map(([name, bytes]) => `${name}: ${textOf(bytes)}`).join('\n');
}

function Diff({ before, after }: ReplayPreview['samples'][number]): ReactNode {
  // Compared apart, or a removed stack trace would stand between the old value and the new.
  const lines = [
    ...diffLines(contentOf(before), contentOf(after)),
    ...diffLines(headersOf(before), headersOf(after)).filter(({ text }) => text !== ''),
  ];
  const isNearChange = (index: number): boolean =>
    lines.slice(Math.max(0, index - CONTEXT_LINES), index + CONTEXT_LINES + 1).some(({ change }) => change !== 'same');
  const shown = lines.flatMap((line, index) => {
    if (isNearChange(index)) return [line];
    return isNearChange(index - 1) ? [{ change: 'same' as const, text: '…' }] : [];
  });
  return (
    <div className="replay-diff mono" role="group" aria-label="Before and after" tabIndex={0}>
      {shown.slice(0, MAX_LINES).map(({ change, text }, index) => (
        <div key={index} className={change}>
          {SIGNS[change]} <VisibleText text={text} limit={1000} />
        </div>
      ))}
      {shown.length > MAX_LINES && <div className="muted">And {counted(shown.length - MAX_LINES, 'more lines')}.</div>}
    </div>
  );
}

function Overtaking({ count, first, noun }: ReplayPreview['overtaking'] & { noun: string }): ReactNode {
  return (
    <details className="superseded">
      <summary>{counted(count, `${noun}s`)} that would overtake an earlier one</summary>
      <table className="plain-table">
        <thead>
          <tr>
            <th>{capitalised(noun)}</th>
            <th>Key</th>
            <th>Goes ahead of</th>
          </tr>
        </thead>
        <tbody className="mono">
          {first.map(({ position, key, earlier }, index) => (
            <tr key={index}>
              <td>{position}</td>
              <td>
                <VisibleText text={key} limit={80} />
              </td>
              <td>{earlier}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </details>
  );
}

export function Preview({ preview, noun }: { preview: ReplayPreview; noun: string }): ReactNode {
  const { samples, superseded, overtaking, counts } = preview;
  const zone = useTimeZone();
  const [chosen, choose] = useState('0');
  const sample = samples[Number(chosen)] ?? samples[0];
  const options = samples.map((_, index) => [String(index), String(index + 1)] as const);
  return (
    <>
      {sample && (
        <Section
          title="Before and after"
          aside={samples.length > 1 && <Segmented label="Sample" value={chosen} options={options} onChange={choose} />}
        >
          <Diff {...sample} />
        </Section>
      )}
      {overtaking.count > 0 && <Overtaking {...overtaking} noun={noun} />}
      {superseded.length > 0 && (
        <details className="superseded">
          <summary>{counted(counts.superseded, `${noun}s`)} whose key has had a newer message</summary>
          <table className="plain-table">
            <thead>
              <tr>
                <th>{capitalised(noun)}</th>
                <th>Key</th>
                <th>Newer message ({zone})</th>
              </tr>
            </thead>
            <tbody className="mono">
              {superseded.map(({ position, key, newer }) => (
                <tr key={position}>
                  <td>{position}</td>
                  <td>
                    <VisibleText text={key} limit={80} />
                  </td>
                  <td title={newer.position}>{formatSecond(newer.publishedAt, zone)}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </details>
      )}
    </>
  );
}
