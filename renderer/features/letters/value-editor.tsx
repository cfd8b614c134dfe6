import type { ReactNode } from 'react';
import type { Message } from '../../../shared/model/message.ts';
import { useSubmit } from '../../state/tasks.ts';
import { Button, Link } from '../../ui/button.tsx';
import { Field } from '../../ui/inputs.tsx';
import { FailureNotice } from '../../ui/states.tsx';
import { laidOut } from './replay-preview.tsx';

/** Text is edited as it is stored, and a binary format as the JSON that it decodes to. */
export function editableText({ value, decodedValue }: Message): string | undefined {
  const text = value && 'text' in value ? value.text : undefined;
  const isStoredAsText =
    decodedValue === undefined || JSON.stringify(text) === decodedValue || /^\s*[[{]/.test(text ?? '');
  return isStoredAsText ? text : laidOut(decodedValue);
}

/** A text area turns every line ending into a line feed. */
function withLineEndingsOf(original: string, typed: string): string {
  return original.includes('\r\n') && !/(?<!\r)\n/.test(original) ? typed.replaceAll('\n', '\r\n') : typed;
}

interface ValueEditorProps {
  original: string;
  text: string;
  onChange: (text: string) => void;
  /** Stores the edit for a later replay, where that is possible. */
  keep: (() => Promise<void>) | undefined;
}

export function ValueEditor({ original, text, onChange, keep }: ValueEditorProps): ReactNode {
  const { busy, failure, submit } = useSubmit(text);
  const isEdited = text !== original;
  return (
    <Field label="Value">
      <textarea
        className="mono replay-edit"
        aria-label="Value"
        spellCheck={false}
        value={text}
        onChange={({ target }) => onChange(withLineEndingsOf(original, target.value))}
      />
      <div className="row">
        {keep && (
          <Button disabled={!isEdited || busy} onClick={() => submit(keep)}>
            Keep for the group's replay
          </Button>
        )}
        {isEdited && <Link onClick={() => onChange(original)}>Back to the stored value</Link>}
      </div>
      {failure && <FailureNotice failure={failure} />}
    </Field>
  );
}
