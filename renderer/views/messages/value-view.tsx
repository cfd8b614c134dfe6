import { Copy } from 'lucide-react';
import { useMemo, useState } from 'react';
import type { ReactNode } from 'react';
import type { Bytes, Message } from '../../../shared/model/message.ts';
import { copyText } from '../../state/settings.ts';
import { IconButton } from '../../ui/button.tsx';
import { toBytes } from '../../ui/bytes.ts';
import { HexView, JsonView, TextView } from '../../ui/code-views.tsx';
import { Section } from '../../ui/facts.tsx';
import { Segmented } from '../../ui/inputs.tsx';
import { isJson } from '../../ui/json.ts';
import { StoredBytes } from '../../ui/stored.tsx';

type ValueFormat = 'json' | 'text' | 'hex';

function Hex({ value }: { value: NonNullable<Bytes> }): ReactNode {
  return <HexView bytes={useMemo(() => toBytes(value), [value])} />;
}

export function ValueView({ message }: { message: Pick<Message, 'value' | 'decodedValue' | 'position'> }): ReactNode {
  const { value, decodedValue, position } = message;
  const [preferred, setPreferred] = useState<ValueFormat>('json');
  const text = value !== null && 'text' in value ? value.text : undefined;
  const json = useMemo(
    () => decodedValue ?? (text !== undefined && isJson(text) ? text : undefined),
    [decodedValue, text],
  );
  if (value === null || (text === '' && json === undefined)) {
    return (
      <Section title="Value">
        <StoredBytes bytes={value} limit={0} />
      </Section>
    );
  }

  const formats: [ValueFormat, string][] = [];
  if (json !== undefined) formats.push(['json', decodedValue === undefined ? 'JSON' : 'Decoded']);
  if (text !== undefined) formats.push(['text', 'Text']);
  formats.push(['hex', 'Hex']);
  const [format = 'hex'] = formats.find(([each]) => each === preferred) ?? formats[0] ?? [];
  // What is copied is the stored or decoded text, never the layout made for reading.
  const copy = (): void => {
    if (format === 'json' && json !== undefined) copyText(json, 'value');
    else if (format === 'text' && text !== undefined) copyText(text, 'value');
    else copyText(toBytes(value).toHex(), 'value as hex');
  };
  const controls = (
    <>
      <Segmented label="Show the value as" value={format} options={formats} onChange={setPreferred} />
      <IconButton icon={Copy} label="Copy the value" onClick={copy} />
    </>
  );
  return (
    <Section title="Value" aside={controls}>
      {format === 'json' && <JsonView key={position} json={json ?? ''} />}
      {format === 'text' && <TextView key={position} text={text ?? ''} />}
      {format === 'hex' && <Hex key={position} value={value} />}
    </Section>
  );
}
