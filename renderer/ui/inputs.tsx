import { useId } from 'react';
import type { ComponentProps, ReactNode } from 'react';

interface TextInputProps extends Omit<ComponentProps<'input'>, 'onChange' | 'prefix' | 'width'> {
  label: string;
  value: string;
  onChange: (value: string) => void;
  /** Shown inside the box, before the text. */
  prefix?: ReactNode;
  suffix?: ReactNode;
  mono?: boolean;
  width?: number;
  onEnter?: () => void;
}

export function TextInput(props: TextInputProps): ReactNode {
  const { label, onChange, prefix, suffix, mono, width, onEnter, className = '', ...rest } = props;
  return (
    <label className={`input ${className}`} style={{ width, maxWidth: width }}>
      {prefix && <span className="row muted prefix">{prefix}</span>}
      <input
        aria-label={label}
        className={mono ? 'mono' : undefined}
        autoComplete="off"
        onChange={(event) => onChange(event.target.value)}
        onKeyDown={(event) => {
          if (event.key !== 'Enter' || !onEnter || event.nativeEvent.isComposing) return;
          event.preventDefault();
          onEnter();
        }}
        {...rest}
      />
      {suffix}
    </label>
  );
}

/** Puts a visible label and a hint around a control that names itself. */
export function Field({ label, hint, children }: { label: string; hint?: ReactNode; children: ReactNode }): ReactNode {
  return (
    <div className="field grow">
      <span className="field-label" aria-hidden>
        {label}
      </span>
      {children}
      {hint && <span className="muted small">{hint}</span>}
    </div>
  );
}

export function TextField({ hint, ...input }: TextInputProps & { hint?: ReactNode }): ReactNode {
  return (
    <Field label={input.label} hint={hint}>
      <TextInput {...input} />
    </Field>
  );
}

export type Options<Value extends string> = readonly (readonly [value: Value, label: string])[];

interface ChoiceProps<Value extends string> {
  label: string;
  value: Value;
  options: Options<Value>;
  onChange: (value: Value) => void;
}

export function Select<Value extends string>(props: ChoiceProps<Value> & { prefix?: string }): ReactNode {
  const { label, value, options, onChange, prefix } = props;
  return (
    <label className="select">
      {prefix && <span className="muted">{prefix}</span>}
      <select aria-label={label} value={value} onChange={(event) => onChange(event.target.value as Value)}>
        {options.map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Segmented<Value extends string>({ label, value, options, onChange }: ChoiceProps<Value>): ReactNode {
  const name = useId();
  return (
    <div className="segmented" role="radiogroup" aria-label={label}>
      {options.map(([option, text]) => (
        <label key={option}>
          <input type="radio" name={name} checked={option === value} onChange={() => onChange(option)} />
          {text}
        </label>
      ))}
    </div>
  );
}

export function Checkbox(props: { label: string; checked: boolean; onChange: (checked: boolean) => void }): ReactNode {
  return (
    <label className="checkbox">
      <input type="checkbox" checked={props.checked} onChange={(event) => props.onChange(event.target.checked)} />
      {props.label}
    </label>
  );
}
