import type { ReactNode } from 'react';
import {
  chainOf,
  formatNamed,
  formatNameOf,
  needsFile,
  partsOf,
  standaloneNamed,
} from '../../../shared/model/chain.ts';
import type { DecodedSide, DecodingChoice, Wrapping } from '../../../shared/model/chain.ts';
import { COMPRESSIONS, FRAME_TYPES } from '../../../shared/model/schema.ts';
import type { FrameSpec } from '../../../shared/model/schema.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { useCall, useSubmit } from '../../state/tasks.ts';
import { Button } from '../../ui/button.tsx';
import { Section } from '../../ui/facts.tsx';
import { Field, Select, TextField } from '../../ui/inputs.tsx';
import { FailureNotice } from '../../ui/states.tsx';
import { useState } from 'react';
import { chooseSchemaFile, COMPRESSION_LABELS, FORMAT_LABELS, FRAME_LABELS, INTERNAL_LABELS } from './choices.ts';

const NONE = ['', 'None'] as const;
const FORMATS = [
  ['schema', 'By its schema'],
  ['bytes', 'As stored, not decoded'],
  ...Object.entries(FORMAT_LABELS).map(
    ([name, label]) => [name, needsFile(name) ? `${label}, from a file…` : label] as const,
  ),
  ...Object.entries(INTERNAL_LABELS),
] as const;

function SchemaId({
  side,
  frame,
  isAvro,
  save,
}: {
  side: DecodedSide;
  frame: FrameSpec;
  isAvro: boolean;
  save: (frame: FrameSpec) => void;
}): ReactNode {
  const [typed, setTyped] = useState(frame.id ?? '');
  const commit = (): void => {
    const id = typed.trim() || undefined;
    if (id !== frame.id) save({ type: frame.type, id });
  };
  return (
    <TextField
      label={`Schema id of the ${side}`}
      placeholder={isAvro ? "The Avro file's id: needed" : 'Needed to write'}
      mono
      value={typed}
      onChange={setTyped}
      onBlur={commit}
      onEnter={commit}
    />
  );
}

interface ChainChooserProps {
  side: DecodedSide;
  choice: DecodingChoice | undefined;
  save: (choice: DecodingChoice | undefined) => Promise<void>;
}

export function ChainChooser({ side, choice, save }: ChainChooserProps): ReactNode {
  const { failure, submit } = useSubmit(choice);
  const { data, frame, compression } = partsOf(choice);
  // Without the chosen type, so that choosing another does not ask again.
  const types = useCall('decoding.types', data?.format === 'protobuf' ? { spec: { ...data, messageType: '' } } : null);
  const format: string = choice ? formatNameOf(choice) : 'schema';
  const chooseFormat = async (name: string): Promise<void> => {
    const next = needsFile(name) ? await chooseSchemaFile(name) : formatNamed(name);
    if (next) await save(chainOf({ frame, compression }, next));
    else if (!needsFile(name)) await save(standaloneNamed(name, side));
  };
  // A frame or compression needs a format to end in, and JSON is the commonest.
  const rewrap = (changes: Wrapping): void =>
    submit(() => save(chainOf({ frame, compression, ...changes }, data ?? { format: 'json' })));
  return (
    <Section title={capitalised(side)}>
      <div className="chain-steps">
        <div className="field-pair">
          <Field label="Frame">
            <Select
              label={`Frame of the ${side}`}
              value={frame?.type ?? ''}
              options={[NONE, ...Object.entries(FRAME_LABELS)]}
              onChange={(name) => {
                const type = FRAME_TYPES.find((known) => known === name);
                rewrap({ frame: type && { type } });
              }}
            />
          </Field>
          <Field label="Compression">
            <Select
              label={`Compression of the ${side}`}
              value={compression ?? ''}
              options={[NONE, ...Object.entries(COMPRESSION_LABELS)]}
              onChange={(name) => rewrap({ compression: COMPRESSIONS.find((known) => known === name) })}
            />
          </Field>
        </div>
        {frame && (
          <SchemaId
            key={`${frame.type} ${frame.id}`}
            side={side}
            frame={frame}
            isAvro={format === 'avro'}
            save={(next) => rewrap({ frame: next })}
          />
        )}
        <Field label="Format">
          <Select
            label={`Decode the ${side}`}
            value={format}
            options={FORMATS}
            onChange={(name) => submit(() => chooseFormat(name))}
          />
          {data?.format === 'protobuf' && (
            <Select
              label={`Message type of the ${side}`}
              value={data.messageType}
              options={[...new Set([...(types.value ?? []), data.messageType])].map((type) => [type, type])}
              onChange={(messageType) => submit(() => save(chainOf({ frame, compression }, { ...data, messageType })))}
            />
          )}
          {needsFile(format) && (
            <Button onClick={() => submit(() => chooseFormat(format))}>Choose another file…</Button>
          )}
        </Field>
        {failure && <FailureNotice failure={failure} />}
        {types.failure && <FailureNotice failure={types.failure} onRetry={types.retry} />}
      </div>
    </Section>
  );
}
