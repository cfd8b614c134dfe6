import './message-editor.css';
import { Plus, X } from 'lucide-react';
import type { ReactNode } from 'react';
import type { OwnField, TopicDescription } from '../../../shared/model/topic.ts';
import { useTimeZone } from '../../state/settings.ts';
import { Button, IconButton } from '../../ui/button.tsx';
import { Field, Select, TextField, TextInput } from '../../ui/inputs.tsx';
import type { Options } from '../../ui/inputs.tsx';
import { PlaceInput } from '../place-input.tsx';
import { readEventTime } from './editor-fields.ts';
import type { EditorFields, MessageFormState, Typed } from './editor-fields.ts';

const STORED_FORMS: Options<MessageFormState> = [
  ['text', 'Text'],
  ['base64', 'Base64'],
  ['null', 'Null'],
];
const ALL_FORMS: Options<MessageFormState> = [['decoded', 'JSON, by schema'], ...STORED_FORMS];

interface TypedProps {
  label: string;
  typed: Typed;
  forms: Options<MessageFormState>;
  onChange: (typed: Typed) => void;
}

function FormSelect({ label, typed, forms, onChange }: TypedProps): ReactNode {
  const choose = (form: MessageFormState): void => onChange({ form, text: form === 'null' ? '' : typed.text });
  return <Select label={`${label} as`} value={typed.form} options={forms} onChange={choose} />;
}

/** Typing into a null field makes it text. */
function edited({ form }: Typed, text: string): Typed {
  return { form: form === 'null' ? 'text' : form, text };
}

function placeholderOf({ form }: Typed): string {
  return form === 'null' ? 'null' : 'empty';
}

function TypedLine(props: TypedProps): ReactNode {
  const { label, typed, onChange } = props;
  return (
    <div className="row grow">
      <TextInput
        mono
        className="grow"
        label={label}
        placeholder={placeholderOf(typed)}
        value={typed.text}
        onChange={(text) => onChange(edited(typed, text))}
      />
      <FormSelect {...props} />
    </div>
  );
}

const OWN_FIELD_LABELS: Record<OwnField, string> = {
  subject: 'Subject',
  rank: 'Rank',
  schemaVersion: 'Schema version',
};

interface EditorProps {
  fields: EditorFields;
  hasSchema: boolean;
  /** The topic's keys are shown decoded, so one that is typed is taken as such. */
  decodesKeys?: boolean;
  ownFields?: OwnField[] | undefined;
  onChange: (fields: EditorFields) => void;
}

function formsOf({ form }: Typed, hasSchema: boolean): Options<MessageFormState> {
  return hasSchema || form === 'decoded' ? ALL_FORMS : STORED_FORMS;
}

export function MessageEditor({ topic, ...props }: EditorProps & { topic: TopicDescription | undefined }): ReactNode {
  const { fields, hasSchema, ownFields } = props;
  const { key, eventAt, kept } = fields;
  const keyNoun = topic?.keyNoun ?? 'Key';
  const isAddressed = topic?.absent.subjects === null;
  const zone = useTimeZone();
  const change = (changes: Partial<EditorFields>): void => props.onChange({ ...fields, ...changes });
  // Where the key names the subject, an original's subject must not overrule a new key.
  const changeKey = (next: Typed): void => {
    const isBegun = key.form === 'null' && next.text !== '';
    const form = isBegun && props.decodesKeys ? 'decoded' : next.form;
    change({ key: { ...next, form }, kept: isAddressed ? { ...kept, subject: undefined } : kept });
  };
  return (
    <>
      <div className="key-and-time">
        <Field label={keyNoun}>
          <TypedLine label={keyNoun} typed={key} forms={formsOf(key, hasSchema)} onChange={changeKey} />
        </Field>
        {((!ownFields && !isAddressed) || eventAt.text !== '') && (
          <Field label={`Event time (${zone})`}>
            <PlaceInput
              label={`Event time (${zone})`}
              placeholder="None"
              value={eventAt}
              read={readEventTime(eventAt)}
              onChange={(next) => change({ eventAt: next })}
            />
          </Field>
        )}
      </div>
      {ownFields && (
        <div className="row">
          {ownFields.map((name) => (
            <TextField
              key={name}
              mono
              label={OWN_FIELD_LABELS[name]}
              placeholder="None"
              value={fields.kept[name] ?? ''}
              onChange={(text) => change({ kept: { ...fields.kept, [name]: text || undefined } })}
            />
          ))}
        </div>
      )}
      <ContentEditor {...props} />
    </>
  );
}

/** The value and the headers. */
export function ContentEditor({ fields, hasSchema, ownFields, onChange }: EditorProps): ReactNode {
  const { value, headers } = fields;
  const change = (changes: Partial<EditorFields>): void => onChange({ ...fields, ...changes });
  return (
    <>
      <div className="field">
        <div className="row">
          <span className="field-label grow">Value</span>
          <FormSelect
            label="Value"
            typed={value}
            forms={formsOf(value, hasSchema)}
            onChange={(next) => change({ value: next })}
          />
        </div>
        <textarea
          className="mono value-editor"
          aria-label="Value"
          spellCheck={false}
          placeholder={value.form === 'decoded' ? 'JSON, as Weir shows a decoded message' : placeholderOf(value)}
          value={value.text}
          onChange={(event) => change({ value: edited(value, event.target.value) })}
        />
      </div>
      {headers.map((header, index) => (
        <div key={index} className="row">
          <TextInput
            mono
            width={190}
            label={`Header ${index + 1} name`}
            placeholder="Header"
            value={header.name}
            onChange={(name) => change({ headers: headers.with(index, { ...header, name }) })}
          />
          <TypedLine
            label={`Header ${index + 1} value`}
            typed={header.value}
            forms={STORED_FORMS}
            onChange={(next) => change({ headers: headers.with(index, { ...header, value: next }) })}
          />
          <IconButton
            icon={X}
            label={`Remove header ${index + 1}`}
            onClick={() => change({ headers: headers.toSpliced(index, 1) })}
          />
        </div>
      ))}
      <div hidden={ownFields !== undefined}>
        <Button
          icon={Plus}
          onClick={() => change({ headers: [...headers, { name: '', value: { form: 'text', text: '' } }] })}
        >
          Add a header
        </Button>
      </div>
    </>
  );
}
