import type { ReactNode } from 'react';
import type { GrantedFile } from '../../../shared/model/granted-file.ts';
import type { FileFormat, FileReading } from '../../../shared/model/produce.ts';
import { shell } from '../../state/engine.ts';
import { Button } from '../../ui/button.tsx';
import { Select, TextInput } from '../../ui/inputs.tsx';
import type { Options } from '../../ui/inputs.tsx';
import { reportError } from '../../ui/toast.tsx';

const FORMATS: Options<FileFormat> = [
  ['weir', 'Weir export'],
  ['text', 'Text'],
  ['json', 'JSON'],
  ['csv', 'CSV'],
  ['kcat', 'kcat JSON'],
];

const EXPECTED: Record<FileFormat, string> = {
  weir: 'JSON Lines, as an export writes them',
  text: 'A value on each line',
  json: 'A value on each line, or one array',
  csv: 'Names of columns, then an object for each row',
  kcat: 'What kcat -J prints',
};

/** `granted` is null while the path has only been typed. */
export interface ChosenFile {
  path: string;
  granted: GrantedFile | null;
  format: FileFormat;
  keyField: string;
  valueField: string;
  jsonColumns: string;
  subject: string;
}

export const NO_FILE: ChosenFile = {
  path: '',
  granted: null,
  format: 'weir',
  keyField: '',
  valueField: '',
  jsonColumns: '',
  subject: '',
};

function hasFields(format: FileFormat): boolean {
  return format === 'json' || format === 'csv';
}

/** What is typed for one format is kept, and left out, while another is chosen. */
export function readingOf({ format, keyField, valueField, jsonColumns, subject }: ChosenFile): FileReading {
  const common = { format, subject: subject.trim() || undefined };
  if (!hasFields(format)) return common;
  const columns = format === 'csv' ? jsonColumns.split(',').filter((name) => name.trim() !== '') : [];
  return {
    ...common,
    keyField: keyField.trim() || undefined,
    valueField: valueField.trim() || undefined,
    jsonColumns: columns.length > 0 ? columns : undefined,
  };
}

interface FileChooserProps {
  file: ChosenFile;
  takesSubject: boolean;
  onChange: (file: ChosenFile) => void;
}

/** The page cannot open a path by itself, so a typed one is offered in the system's dialog. */
export function FileChooser({ file, takesSubject, onChange }: FileChooserProps): ReactNode {
  const suggested = file.path.trim();
  const isTyped = suggested !== '' && !file.granted;
  const choose = (): void =>
    void shell('chooseFile', { title: 'Messages to produce', extensions: [], suggested }).then((granted) => {
      if (granted) onChange({ ...file, path: granted.label, granted });
    }, reportError);
  return (
    <>
      <div className="row">
        <TextInput
          mono
          className="grow"
          label="File"
          placeholder={EXPECTED[file.format]}
          value={file.path}
          onChange={(path) => onChange({ ...file, path, granted: null })}
          onEnter={isTyped ? choose : undefined}
        />
        <Button onClick={choose}>{isTyped ? 'Open…' : 'Choose…'}</Button>
        <Select
          label="Format"
          prefix="Format"
          value={file.format}
          options={FORMATS}
          onChange={(format) => onChange({ ...file, format })}
        />
      </div>
      {isTyped && <span className="muted small">Press Enter to confirm this file. Weir reads it only after that.</span>}
      {hasFields(file.format) && (
        <div className="row file-fields">
          <TextInput
            mono
            label="Key field"
            prefix="Key field"
            placeholder="no key"
            value={file.keyField}
            onChange={(keyField) => onChange({ ...file, keyField })}
          />
          <TextInput
            mono
            label="Value field"
            prefix="Value field"
            placeholder={file.format === 'csv' ? 'whole row' : 'whole record'}
            value={file.valueField}
            onChange={(valueField) => onChange({ ...file, valueField })}
          />
          {file.format === 'csv' && (
            <TextInput
              mono
              label="JSON columns"
              prefix="JSON columns"
              placeholder="none"
              value={file.jsonColumns}
              onChange={(jsonColumns) => onChange({ ...file, jsonColumns })}
            />
          )}
        </div>
      )}
      {takesSubject && (
        <TextInput
          mono
          label="Subject"
          prefix="Subject"
          placeholder="each message's own"
          value={file.subject}
          onChange={(subject) => onChange({ ...file, subject })}
        />
      )}
    </>
  );
}
