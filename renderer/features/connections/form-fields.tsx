import { ChevronRight, FolderOpen } from 'lucide-react';
import type { ReactNode } from 'react';
import type { SecretSlot } from '../../../shared/model/secrets.ts';
import { shell } from '../../state/engine.ts';
import { useCall } from '../../state/tasks.ts';
import { IconButton } from '../../ui/button.tsx';
import { Field, Select, TextField, TextInput } from '../../ui/inputs.tsx';
import type { Options } from '../../ui/inputs.tsx';
import { reportError } from '../../ui/toast.tsx';
import type { ConnectionFields, TextName } from './draft.ts';

export interface ConnectionFormState {
  fields: ConnectionFields;
  change: (changes: Partial<ConnectionFields>) => void;
}

interface TextProps {
  form: ConnectionFormState;
  name: TextName;
  label: string;
  placeholder?: string | undefined;
  hint?: string;
}

const SOURCES = [
  ['held', 'Typed'],
  ['env', 'Variable'],
  ['file', 'File'],
  ['command', 'Command'],
] as const;
const SOURCE_PLACEHOLDERS = { env: 'Its name', file: 'Its path', command: 'One that prints it', imported: 'Its path' };

function Browse({ label, onChosen }: { label: string; onChosen: (path: string) => void }): ReactNode {
  const choose = async (): Promise<void> => {
    const path = await shell('choosePath', { title: label, extensions: [] });
    if (path !== null) onChosen(path);
  };
  return <IconButton icon={FolderOpen} label="Choose a file" onClick={() => void choose().catch(reportError)} />;
}

export function Text({ form, name, plain, file, ...rest }: TextProps & { plain?: boolean; file?: boolean }): ReactNode {
  const onChange = (value: string): void => form.change({ [name]: value });
  const suffix = file && <Browse label={rest.label} onChosen={onChange} />;
  return <TextField mono={!plain} value={form.fields[name]} onChange={onChange} suffix={suffix} {...rest} />;
}

type ChoiceName =
  | 'login'
  | 'mechanism'
  | 'issuerKind'
  | 'awsSource'
  | 'verify'
  | 'registryLogin'
  | 'registryVerify'
  | 'tunnel'
  | 'sshLogin'
  | 'colour';

export function Choice<Name extends ChoiceName>(props: {
  form: ConnectionFormState;
  name: Name;
  label: string;
  options: Options<ConnectionFields[Name]>;
}): ReactNode {
  const { form, name, label, options } = props;
  return (
    <Field label={label}>
      <Select
        label={label}
        value={form.fields[name]}
        options={options}
        onChange={(value) => form.change({ [name]: value })}
      />
    </Field>
  );
}

/** The secret itself, or where to get it. */
export function Secret(props: {
  form: ConnectionFormState;
  slot: SecretSlot;
  label: string;
  optional?: boolean;
}): ReactNode {
  const { form, slot, label, optional } = props;
  const field = form.fields[slot];
  const { kind, text, kept } = field;
  const keychain = useCall('secrets.keychain', kind === 'held' && text !== '' ? {} : null).value;
  const lasting = keychain?.available ? 'Kept in the system keychain.' : 'No keychain here: it lasts until Weir exits.';
  const setText = (typed: string): void => form.change({ [slot]: { ...field, text: typed } });
  const untyped = kept ? 'Unchanged' : optional ? 'None' : undefined;
  return (
    <Field label={label} hint={keychain && lasting}>
      <div className="secret-field">
        <Select
          label={`${label} from`}
          value={kind}
          options={kind === 'imported' ? [...SOURCES, ['imported', 'Imported']] : SOURCES}
          onChange={(chosen) => form.change({ [slot]: { kind: chosen, text: '', kept } })}
        />
        <TextInput
          mono
          label={label}
          type={kind === 'held' ? 'password' : 'text'}
          placeholder={kind === 'held' ? untyped : SOURCE_PLACEHOLDERS[kind]}
          suffix={kind === 'file' && <Browse label={label} onChosen={setText} />}
          value={text}
          onChange={setText}
        />
      </div>
    </Field>
  );
}

export function Pair({ children }: { children: ReactNode }): ReactNode {
  return <div className="field-pair">{children}</div>;
}

/** Settings that most connections leave alone. Folded, it says what they are. */
export function Folded({
  title,
  summary,
  children,
}: {
  title: string;
  summary: string;
  children: ReactNode;
}): ReactNode {
  return (
    <details className="folded" name="connection">
      <summary className="row">
        <ChevronRight size={14} className="muted" />
        <strong>{title}</strong>
        <span className="muted ellipsis">{summary}</span>
      </summary>
      <div className="stack">{children}</div>
    </details>
  );
}
